/** Builds the agent's job: the skill's command line and environment, and the files that it starts with. */
import type { Broker } from '../../broker/broker.ts';
import type { InputListing } from '../../broker/files/transfer.ts';
import { SandboxError } from '../../errors.ts';
import { SKILL_DIR } from '../../sandbox-paths.ts';
import { listInstallPlaces } from '../../skill/folder-variables.ts';
import type { Invocation, Program, RunSpec } from '../backend.ts';
import { detectLanguage, parseShebang } from '../language.ts';
import { listTempDirs } from '../temp-dirs.ts';
import type { LoadedFile } from './driver.ts';
import { CA_CERTIFICATE_PATH, CALL_DIR, PROXY, PYTHON_PACKAGES_DIR, RUNTIME_DIR, TYPESCRIPT_FLAGS } from './layout.ts';
import type { AgentJob } from './protocol.ts';
import { addTraceHooks, STRACE } from './trace.ts';

/** Gives every variable in a space-separated list the same value. */
const setAll = (names: string, value: string) => Object.fromEntries(names.split(' ').map((name) => [name, value]));

/** wget reads none of the variables that name a certificate authority. */
export const WGET_CONFIG = {
  path: `${CALL_DIR}/wgetrc`,
  bytes: Buffer.from(`ca_certificate = ${CA_CERTIFICATE_PATH}\n`),
  mode: 0o444,
} satisfies LoadedFile;

const ENVIRONMENT = {
  ...setAll('HTTP_PROXY HTTPS_PROXY http_proxy https_proxy ws_proxy wss_proxy', `http://${PROXY.host}:${PROXY.port}`),
  ...setAll('NO_PROXY no_proxy', ''),
  ...setAll('SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO', CA_CERTIFICATE_PATH),
  ...setAll('NODE_EXTRA_CA_CERTS AWS_CA_BUNDLE HTTPLIB2_CA_CERTS', CA_CERTIFICATE_PATH),
  ...setAll('NODE_USE_ENV_PROXY PYTHONUNBUFFERED PIP_BREAK_SYSTEM_PACKAGES PIP_DISABLE_PIP_VERSION_CHECK', '1'),
  // By default these libraries start a thread for each core of the machine, and threads count as processes.
  ...setAll('OPENBLAS_NUM_THREADS OMP_NUM_THREADS', '1'),
  ...setAll('npm_config_update_notifier npm_config_audit npm_config_fund', 'false'),
  NODE_OPTIONS: '--disable-warning=UNDICI-EHPA',
  PYTHONPATH: PYTHON_PACKAGES_DIR,
  SYSTEM_WGETRC: WGET_CONFIG.path,
  USER: 'skill',
};
const NODE = ['node', '--disable-warning=MODULE_TYPELESS_PACKAGE_JSON'];

function buildCommandLine(
  skill: RunSpec['skill'],
  { script, command }: Program,
  form: Invocation['form'],
): Pick<AgentJob, 'argv' | 'hasRunner'> {
  if (script === undefined) return { argv: ['bash', '-c', command, 'bash'], hasRunner: false };
  const path = `${SKILL_DIR}/${script}`;
  const language = detectLanguage(skill, script);
  if (language === 'JavaScript') {
    const flags = /ts$/i.test(script) ? TYPESCRIPT_FLAGS : [];
    return { argv: [...NODE, ...flags, `${RUNTIME_DIR}/run-script.js`, form, path], hasRunner: true };
  }
  if (form === 'function') {
    if (language === 'Python') return { argv: ['python3', `${RUNTIME_DIR}/run_function.py`, path], hasRunner: true };
    const message = `${script} cannot be a function: only JavaScript and Python can.`;
    throw new SandboxError('INVALID_SKILL', message, 'Remove "form" from the manifest.');
  }
  if (language === 'Python') return { argv: ['python3', path], hasRunner: false };
  const [interpreter = language && 'bash', ...flags] = parseShebang(skill, script);
  if (!interpreter) return { argv: [path], hasRunner: false };
  // Scripts that say `sh` are often written on systems where that is bash.
  return { argv: [interpreter === 'sh' ? 'bash' : interpreter, ...flags, path], hasRunner: false };
}

export function createAgentJob(
  spec: RunSpec,
  program: Program,
  broker: Broker,
  invocation: Invocation,
  inputs: InputListing,
): AgentJob {
  const { argv, hasRunner } = buildCommandLine(spec.skill, program, invocation.form);
  const args = invocation.inputAsArgument ? [String(invocation.input)] : invocation.args;
  const { workspace } = spec;
  const env = {
    ...ENVIRONMENT,
    SANDBOX_EXECUTION_ID: broker.eventLog.executionId,
    // With no host to reach, the sandbox's pip and npm need not try a registry.
    ...(spec.policy.network.allow.length > 0 && { SANDBOX_HAS_NETWORK: '1' }),
    // Python would otherwise leave a cache beside each of the project's modules that it imports.
    ...(workspace && { PWD: workspace.cwd, PYTHONDONTWRITEBYTECODE: '1' }),
    ...broker.env,
  };
  return {
    argv: [...(broker.tracing ? STRACE : []), ...argv, ...args],
    env: broker.tracing ? addTraceHooks(env) : env,
    hasRunner,
    hasSignals: invocation.signals !== undefined,
    limits: spec.policy.limits,
    workspace: workspace && { roots: workspace.roots, cwd: workspace.cwd },
    hasInputs: workspace !== undefined || Object.values(inputs).some((entries) => entries.length > 0),
    homeFiles: broker.homeFiles,
    skillCopies: listInstallPlaces(spec.skill),
    savedDirs: broker.files.savedRoots.filter((root) => !broker.files.workRoots.includes(root)),
    tempDirs: listTempDirs(broker),
    isTraced: broker.tracing,
  };
}
