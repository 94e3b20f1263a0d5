/** Runs the host's npm or pip to read its configuration. */
import { execFile } from 'node:child_process';
import { SandboxError } from '../../errors.ts';

const TIMEOUT_MS = 30_000;
/** The exit code of a version manager's shim that has no program behind it. */
const EXIT_NOT_FOUND = 127;

/** The program's output is left out, because it may quote a line that holds a credential. */
export function configUnreadableError(program: string, cause: string): SandboxError {
  return new SandboxError(
    'BACKEND_UNAVAILABLE',
    `The host's ${program} cannot be asked which registry to install from: ${cause}.`,
    `Put ${program} on the host's PATH, and make \`${program} config list\` work there.`,
  );
}

/** Returns the program's stdout, or undefined if the program is not installed. */
export function runPackageManager(
  program: string,
  args: string[],
  env: Record<string, string> = {},
): Promise<string | undefined> {
  // The current directory may be a skill's, whose configuration files must not apply.
  const options = { cwd: '/', env: { ...process.env, ...env }, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout) => {
      if (!error) resolve(stdout);
      else if (error.code === 'ENOENT' || error.code === EXIT_NOT_FOUND) resolve(undefined);
      else if (error.killed) reject(configUnreadableError(program, 'it did not answer'));
      else reject(configUnreadableError(program, `it failed (${error.code ?? error.signal})`));
    }).stdin?.end();
  });
}
