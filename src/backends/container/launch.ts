/** The command line and the environment that a skill starts with. */
import { HOME } from '../../broker/files/tree.ts';
import { SandboxError } from '../../errors.ts';
import type { Run } from '../backend.ts';
import { languageOf, shebangOf } from '../language.ts';
import { RUNTIME } from './confinement.ts';
import { linksFor } from './links.ts';
import type { Job } from './protocol.ts';
import { STRACE, withHooks } from './trace.ts';

export const CERTIFICATE = '/run/sandbox/ca.pem';
const PROXY = 'http://127.0.0.1:3128';
const each = (names: string, value: string) => Object.fromEntries(names.split(' ').map((name) => [name, value]));

const ENVIRONMENT = {
  ...each('HTTP_PROXY HTTPS_PROXY http_proxy https_proxy', PROXY),
  ...each('NO_PROXY no_proxy', ''),
  ...each('SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS', CERTIFICATE),
  ...each('AWS_CA_BUNDLE HTTPLIB2_CA_CERTS', CERTIFICATE),
  ...each('NODE_USE_ENV_PROXY PYTHONUNBUFFERED PIP_BREAK_SYSTEM_PACKAGES PIP_DISABLE_PIP_VERSION_CHECK', '1'),
  // Left alone, these start a thread for each of the engine's cores, and threads count as processes.
  ...each('OPENBLAS_NUM_THREADS OMP_NUM_THREADS', '1'),
  ...each('npm_config_update_notifier npm_config_audit npm_config_fund', 'false'),
  NODE_OPTIONS: '--disable-warning=UNDICI-EHPA',
  PYTHONPATH: '/run/sandbox/deps/python/site',
  USER: 'skill',
  SKILL_DIR: '/skill',
};
const NODE = ['node', '--disable-warning=MODULE_TYPELESS_PACKAGE_JSON'];
const TYPESCRIPT = ['--experimental-transform-types', '--disable-warning=ExperimentalWarning'];

function commandLine({ skill, script, command, form }: Run): Pick<Job, 'argv' | 'hasRunner'> {
  if (script === undefined)
    return { argv: ['bash', '-c', command.replaceAll('{baseDir}', '/skill'), 'bash'], hasRunner: false };
  const path = `/skill/${script}`;
  const language = languageOf(skill, script);
  if (language === 'JavaScript')
    return {
      argv: [...NODE, ...(/ts$/i.test(script) ? TYPESCRIPT : []), `${RUNTIME}/run-script.js`, form, path],
      hasRunner: true,
    };
  if (language === 'Python' && form === 'function')
    return { argv: ['python3', `${RUNTIME}/run_function.py`, path], hasRunner: true };
  if (form === 'function')
    throw new SandboxError(
      'INVALID_SKILL',
      `${script} cannot be a function: only JavaScript and Python can.`,
      'Remove "form" from the manifest.',
    );
  if (language === 'Python') return { argv: ['python3', path], hasRunner: false };
  const [interpreter, ...flags] = shebangOf(skill, script);
  // Scripts that say `sh` are often written on systems where that is bash.
  const program =
    interpreter === undefined ? (language ? ['bash'] : []) : [interpreter === 'sh' ? 'bash' : interpreter];
  return { argv: [...program, ...flags, path], hasRunner: false };
}

/** `taken` is what the call brings into the working directory. */
export function launchOf(run: Run, taken: string[]): Omit<Job, 'limits' | 'folders' | 'files' | 'symlinks'> {
  const { broker, command, input, inputAsArgument, args } = run;
  const { argv, hasRunner } = commandLine(run);
  const env = { ...ENVIRONMENT, SANDBOX_EXECUTION_ID: broker.journal.executionId, ...broker.env };
  const isWatched = broker.study !== undefined;
  const keepsHome = broker.files.kept.has(HOME);
  const links = command === undefined ? [] : linksFor(command, run.skill.snapshot, taken);
  // `git add -A` must not commit the links to the user's repository. A kept HOME is the skill's own, and is left alone.
  const hidesLinks = links.length > 0 && taken.includes('.git') && !keepsHome;
  const ignored = links.map((name) => `/${name.replace(/[\\*?[]/g, '\\$&')}\n`).join('');
  return {
    argv: [...(isWatched ? STRACE : []), ...argv, ...(inputAsArgument ? [String(input)] : args)],
    env: isWatched ? withHooks(env) : env,
    home: { ...(hidesLinks && { '.config/git/ignore': ignored }), ...broker.study?.simulation?.home },
    keepsHome,
    isWatched,
    hasRunner,
    links,
  };
}
