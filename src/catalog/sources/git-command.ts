/** Runs git on a bare repository of our own. The operator's credential helpers, proxy and ssh settings apply. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describeCause, SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { KB } from '../../units.ts';
import { PROTOCOLS } from './git-url.ts';

const GIT_CONFIG = [
  'core.hooksPath=/dev/null',
  // One pack grows as it arrives, where loose objects could be millions of files.
  'fetch.unpackLimit=1',
  // Nothing may go on in the background once git has ended.
  'maintenance.auto=false',
  'gc.auto=0',
];
/** Those that say how to connect. Others, which git sets for a hook, would point it at the operator's repository. */
const INHERITED_VARIABLES = /^(?!GIT_)|^GIT_(SSH|SSL_|ASKPASS$|PROXY_|HTTP_|CONFIG_|EXEC_PATH$)/;
const MAX_STDERR_BYTES = 16 * KB;

/** Its message is the end of what git wrote. That may hold credentials, and text from the server. */
export class GitError extends Error {}

export interface GitOptions {
  signal: AbortSignal;
  stdin?: string;
  /** Git is stopped with this error once it has written more than so many bytes. */
  stdoutLimit?: { bytes: number; error: Error };
}

const gitEnvironment = (): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED_VARIABLES.test(name))),
  // This outranks any configuration, and holds for a URL that was rewritten or redirected too.
  GIT_ALLOW_PROTOCOL: PROTOCOLS.join(':'),
  GIT_TERMINAL_PROMPT: '0',
  // A small download can stand for an object of any size.
  GIT_ALLOC_LIMIT: String(HARD_LIMITS.sourceBytes),
  // Failures are told apart by their words.
  LC_ALL: 'C',
});

export async function runGit(
  repository: string,
  args: string[],
  { signal, stdin, stdoutLimit }: GitOptions,
): Promise<Buffer> {
  signal.throwIfAborted();
  // A session of its own has no terminal for ssh to ask on, and can be ended with all of its children.
  const child = spawn(
    'git',
    [`--git-dir=${repository}`, ...GIT_CONFIG.flatMap((setting) => ['-c', setting]), ...args],
    {
      cwd: repository,
      env: gitEnvironment(),
      detached: true,
    },
  );
  await once(child, 'spawn').catch((error) => {
    const hint = 'Install git, or download the skill as an archive and add that.';
    throw new SandboxError('MISSING_DEPENDENCY', `The git program cannot be started: ${describeCause(error)}.`, hint);
  });
  const kill = () => {
    try {
      process.kill(-Number(child.pid), 'SIGKILL');
    } catch {
      // All of them have ended already.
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
