/** Paths and addresses inside a process sandbox, beyond those in `sandbox-paths.ts`. The agent imports them too. */
import { HOME_DIR, SKILL_DIR, TMP_DIR, WORK_DIR } from '../../sandbox-paths.ts';

/** The agent and the other programs of `sandboxes/process`. */
export const RUNTIME_DIR = '/opt/skill-sandbox';
/** With these, every release of Node runs TypeScript. */
export const TYPESCRIPT_FLAGS = [`--require=${RUNTIME_DIR}/typescript.js`, '--disable-warning=ExperimentalWarning'];
/** What the host loads for one call, apart from the skill. */
export const CALL_DIR = '/run/sandbox';
export const CA_CERTIFICATE_PATH = `${CALL_DIR}/ca.pem`;
export const PACKAGES_DIR = `${CALL_DIR}/deps`;
export const PYTHON_PACKAGES_DIR = `${PACKAGES_DIR}/python/site`;

/** Each is a tmpfs. */
export const WRITABLE_DIRS = [WORK_DIR, TMP_DIR, HOME_DIR];
/** The skill can read these, and cannot change them. */
export const LOADED_DIRS = [SKILL_DIR, CALL_DIR];

/** A tmpfs that the skill can write to. It starts with `bytes` and `entries`, which do not count against the limits. */
export interface WritableMount {
  path: string;
  bytes: number;
  entries: number;
}

/** Returns `WRITABLE_DIRS`, and then the workspace's mounts. One below `/tmp` needs folders there as its mount point. */
export function listWritableMounts(workspace: WritableMount[] = []): WritableMount[] {
  const listMountPoints = (dir: string, { path }: WritableMount) =>
    path.startsWith(`${dir}/`) ? Array.from(`${path}/`.matchAll(/\//g), ({ index }) => path.slice(0, index)) : [];
  const countFolders = (dir: string) =>
    new Set(workspace.flatMap((mount) => listMountPoints(dir, mount)).filter(({ length }) => length > dir.length)).size;
  return [...WRITABLE_DIRS.map((path) => ({ path, bytes: 0, entries: countFolders(path) })), ...workspace];
}

/** Where the agent accepts connections for the host's HTTP proxy. */
export const PROXY = { host: '127.0.0.1', port: 3128 };
