/** The command line and the environment that a skill starts with. */
import { HOME_DIR } from '../../broker/files/virtual-fs.ts';
import { SandboxError } from '../../errors.ts';
import type { Run } from '../backend.ts';
import { detectLanguage, parseShebang } from '../language.ts';
import { RUNTIME_DIR } from './drivers/docker/container-options.ts';
import type { AgentJob } from './protocol.ts';
import { findSkillLinks } from './skill-links.ts';
import { addTraceHooks, STRACE } from './trace.ts';

export const CA_CERTIFICATE_PATH = '/run/sandbox/ca.pem';
const PROXY_URL = 'http://127.0.0.1:3128';
const setAll = (names: string, value: string) => Object.fromEntries(names.split(' ').map((name) => [name, value]));

const ENVIRONMENT = {
  ...setAll('HTTP_PROXY HTTPS_PROXY http_proxy https_proxy', PROXY_URL),
  ...setAll('NO_PROXY no_proxy', ''),
  ...setAll(
    'SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS',
    CA_CERTIFICATE_PATH,
  ),
  ...setAll('AWS_CA_BUNDLE HTTPLIB2_CA_CERTS', CA_CERTIFICATE_PATH),
  ...setAll('NODE_USE_ENV_PROXY PYTHONUNBUFFERED PIP_BREAK_SYSTEM_PACKAGES PIP_DISABLE_PIP_VERSION_CHECK', '1'),
  // Left alone, these start a thread for each of the engine's cores, and threads count as processes.
  ...setAll('OPENBLAS_NUM_THREADS OMP_NUM_THREADS', '1'),
  ...setAll('npm_config_update_notifier npm_config_audit npm_config_fund', 'false'),
  NODE_OPTIONS: '--disable-warning=UNDICI-EHPA',
  PYTHONPATH: '/run/sandbox/deps/python/site',
  USER: 'skill',
  SKILL_DIR: '/skill',
};
const NODE = ['node', '--disable-warning=MODULE_TYPELESS_PACKAGE_JSON'];
const TYPESCRIPT_FLAGS = ['--experimental-transform-types', '--disable-warning=ExperimentalWarning'];

function buildCommandLine({ skill, script, command, form }: Run): Pick<AgentJob, 'argv' | 'hasRunner'> {
  if (script === undefined)
    return { argv: ['bash', '-c', command.replaceAll('{baseDir}', '/skill'), 'bash'], hasRunner: false };
  const path = `/skill/${script}`;
  const language = detectLanguage(skill, script);
  if (language === 'JavaScript')
    return {
      argv: [...NODE, ...(/ts$/i.test(script) ? TYPESCRIPT_FLAGS : []), `${RUNTIME_DIR}/run-script.js`, form, path],
      hasRunner: true,
    };
  if (language === 'Python' && form === 'function')
    return { argv: ['python3', `${RUNTIME_DIR}/run_function.py`, path], hasRunner: true };
  if (form === 'function')
    throw new SandboxError(
      'INVALID_SKILL',
      `${script} cannot be a function: only JavaScript and Python can.`,
      'Remove "form" from the manifest.',
    );
  if (language === 'Python') return { argv: ['python3', path], hasRunner: false };
  const [interpreter, ...flags] = parseShebang(skill, script);
  // Scripts that say `sh` are often written on systems where that is bash.
  const program =
    interpreter === undefined ? (language ? ['bash'] : []) : [interpreter === 'sh' ? 'bash' : interpreter];
  return { argv: [...program, ...flags, path], hasRunner: false };
}

/** `taken` is what the call brings into the working directory. */
export function buildLaunch(
  run: Run,
  inputPaths: string[],
): Omit<AgentJob, 'limits' | 'folders' | 'files' | 'symlinks'> {
  const { broker, command, input, inputAsArgument, args } = run;
  const { argv, hasRunner } = buildCommandLine(run);
  const env = { ...ENVIRONMENT, SANDBOX_EXECUTION_ID: broker.eventLog.executionId, ...broker.env };
  const isWatched = broker.tracing;
  const keepsHome = broker.files.persistentRoots.has(HOME_DIR);
  const links = command === undefined ? [] : findSkillLinks(command, run.skill.snapshot, inputPaths);
  // `git add -A` must not commit the links to the user's repository. A kept HOME is the skill's own, and is left alone.
  const hidesLinks = links.length > 0 && inputPaths.includes('.git') && !keepsHome;
  const ignored = links.map((name) => `/${name.replace(/[\\*?[]/g, '\\$&')}\n`).join('');
  return {
    argv: [...(isWatched ? STRACE : []), ...argv, ...(inputAsArgument ? [String(input)] : args)],
    env: isWatched ? addTraceHooks(env) : env,
    homeFiles: { ...(hidesLinks && { '.config/git/ignore': ignored }), ...broker.homeFiles },
    isHomePersistent: keepsHome,
    isTraced: isWatched,
    hasRunner,
    skillLinks: links,
  };
}
