/** Runs git on a temporary bare repository. The operator's credential helpers, proxy and ssh settings still apply. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describeCause, SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { KB } from '../../units.ts';
import { PROTOCOLS } from './git-url.ts';

const GIT_CONFIG = [
  'core.hooksPath=/dev/null',
  // Keep the download as one pack, whose size is easy to watch. Loose objects could be millions of files.
  'fetch.unpackLimit=1',
  // No background process may outlive the git command.
  'maintenance.auto=false',
  'gc.auto=0',
];
/** Only connection settings are inherited. Other GIT_ variables, as in a hook, would select the wrong repository. */
const INHERITED_VARIABLES = /^(?!GIT_)|^GIT_(SSH|SSL_|ASKPASS$|PROXY_|HTTP_|CONFIG_|EXEC_PATH$)/;
const MAX_STDERR_BYTES = 16 * KB;

/** The message is the end of git's stderr, which may contain credentials and text chosen by the server. */
export class GitError extends Error {}

interface GitOptions {
  signal: AbortSignal;
  stdin?: string;
  /** Git is killed, and `error` is thrown, if its stdout exceeds `bytes`. */
  stdoutLimit?: { bytes: number; error: Error };
}

const gitEnvironment = (): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED_VARIABLES.test(name))),
  // This overrides any git configuration, and also applies to rewritten and redirected URLs.
  GIT_ALLOW_PROTOCOL: PROTOCOLS.join(':'),
  GIT_TERMINAL_PROMPT: '0',
  // A small download can decompress to an object of any size.
  GIT_ALLOC_LIMIT: String(HARD_LIMITS.sourceBytes),
  // Git's exit code does not identify a failure, so its English messages have to be matched.
  LC_ALL: 'C',
});

/** Resolves with git's stdout. Throws a GitError if git exits with an error. */
export async function runGit(repository: string, args: string[], options: GitOptions): Promise<Buffer> {
  const { signal, stdin, stdoutLimit } = options;
  const allArgs = [`--git-dir=${repository}`, ...GIT_CONFIG.flatMap((setting) => ['-c', setting]), ...args];
  signal.throwIfAborted();
  // In a new session, ssh has no terminal to prompt on, and git can be killed together with its children.
  const child = spawn('git', allArgs, { cwd: repository, env: gitEnvironment(), detached: true });
  await once(child, 'spawn').catch((error) => {
    const hint = 'Install git, or download the skill as an archive and add that.';
    throw new SandboxError('MISSING_DEPENDENCY', `The git program cannot be started: ${describeCause(error)}.`, hint);
  });
  const kill = () => {
    try {
      process.kill(-Number(child.pid), 'SIGKILL');
    } catch {
      // The process group has already exited.
    }
    child.stdout.destroy();
    child.stderr.destroy();
  };

  const chunks: Buffer[] = [];
  let bytes = 0;
  let stderr = '';
  child.stdin.on('error', () => {}).end(stdin);
  child.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    bytes += chunk.length;
    if (stdoutLimit && bytes > stdoutLimit.bytes) kill();
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR_BYTES);
  });
  signal.addEventListener('abort', kill);
  if (signal.aborted) kill();
  const [code] = await once(child, 'close').finally(() => signal.removeEventListener('abort', kill));

  signal.throwIfAborted();
  if (stdoutLimit && bytes > stdoutLimit.bytes) throw stdoutLimit.error;
  if (code !== 0) throw new GitError(stderr);
  return Buffer.concat(chunks);
}
