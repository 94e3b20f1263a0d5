/** Paths and addresses inside a process sandbox, beyond those in `sandbox-paths.ts`. The agent imports them too. */
import { HOME_DIR, SKILL_DIR, TMP_DIR, WORK_DIR } from '../../sandbox-paths.ts';

/** The agent and the other programs of `sandboxes/process`. */
export const RUNTIME_DIR = '/opt/skill-sandbox';
/** What the host loads for one call, apart from the skill. */
export const CALL_DIR = '/run/sandbox';
export const CA_CERTIFICATE_PATH = `${CALL_DIR}/ca.pem`;
export const PACKAGES_DIR = `${CALL_DIR}/deps`;
export const PYTHON_PACKAGES_DIR = `${PACKAGES_DIR}/python/site`;

/** Each is a tmpfs. */
export const WRITABLE_DIRS = [WORK_DIR, TMP_DIR, HOME_DIR];
/** The skill can read these, and cannot change them. */
export const LOADED_DIRS = [SKILL_DIR, CALL_DIR];

/** Where the agent accepts connections for the host's HTTP proxy. */
export const PROXY = { host: '127.0.0.1', port: 3128 };
