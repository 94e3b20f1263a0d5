/** Reads the configuration of the host's package managers. No error quotes it, because it may hold credentials. */
import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { splitCertificates } from '../../broker/transport/trusted-certificates.ts';
import { describeCause, getErrorCode, SandboxError } from '../../errors.ts';
import { listSearchPath } from '../../paths.ts';

const TIMEOUT_MS = 30_000;
/** The exit code of a version manager's shim that has no program behind it. */
const EXIT_NOT_FOUND = 127;

export function configUnreadableError(program: string, cause: string): SandboxError {
  return new SandboxError(
    'BACKEND_UNAVAILABLE',
    `The host's settings for ${program} do not say which registry to install from: ${cause}.`,
    `Correct them, so that ${program} itself would accept them.`,
  );
}

export function listConfigDirs(): { system: string[]; user: string } {
  const { XDG_CONFIG_DIRS, XDG_CONFIG_HOME } = process.env;
  return {
    system: (XDG_CONFIG_DIRS || '/etc/xdg').split(delimiter),
    user: XDG_CONFIG_HOME || join(homedir(), '.config'),
  };
}

/** A file that does not exist is empty. */
export async function readConfigFile(program: string, path: string): Promise<string> {
  try {
    return new TextDecoder().decode(await readFile(path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(getErrorCode(error) ?? '')) return '';
    throw configUnreadableError(program, `${path} cannot be read (${describeCause(error)})`);
  }
}

/** Reads the certificates of a PEM file, or of a folder of them. As for npm, a path that does not exist has none. */
export async function readCertificates(program: string, path: string | undefined): Promise<string[]> {
  if (!path) return [];
  const absolute = path.startsWith('~/') ? join(homedir(), path.slice(2)) : path;
  const entries = await readdir(absolute, { withFileTypes: true }).catch(() => undefined);
  const files = entries?.filter((entry) => !entry.isDirectory()).map(({ name }) => join(absolute, name)) ?? [absolute];
  return (await Promise.all(files.map((file) => readConfigFile(program, file)))).flatMap(splitCertificates);
}

/** Returns the program's stdout, or undefined if the program is not installed. */
export function runHostProgram(program: string, args: string[]): Promise<string | undefined> {
  // The current directory may be a skill's, whose programs and configuration files must not apply.
  const env = { ...process.env, PATH: listSearchPath().join(delimiter) };
  const options = { cwd: '/', env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout) => {
      if (!error) resolve(stdout);
      else if (error.code === 'ENOENT' || error.code === EXIT_NOT_FOUND) resolve(undefined);
      else if (error.killed) reject(configUnreadableError(program, `${program} did not answer`));
      else reject(configUnreadableError(program, `${program} failed (${error.code ?? error.signal})`));
    }).stdin?.end();
  });
}
