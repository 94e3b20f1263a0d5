/** Finds a program that a backend needs on the host. Where it is missing or unfit, it is downloaded from conda-forge. */
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../errors.ts';
import { type CondaPackage, loadCondaForge } from '../packages/conda-forge.ts';
import { describeInstall } from '../packages/system-packages.ts';
import { listSearchPath } from '../paths.ts';
import { describeProgram } from './program-cache.ts';

export interface RequiredProgram {
  /** The name of its package, on conda-forge and in Linux distributions. */
  name: string;
  command: string;
  /** Such as "0.8". */
  minVersion: string;
}

const SETUID = 0o4000;
const downloads = new Map<string, Promise<string>>();

const toCondaPackage = ({ name, command, minVersion }: RequiredProgram): CondaPackage => ({
  spec: `${name}>=${minVersion}`,
  folder: name,
  binary: `bin/${command}`,
});

export const findOnPath = ({ command }: RequiredProgram): string | undefined =>
  listSearchPath()
    .map((dir) => join(dir, command))
    .find(existsSync);

export const findDownloaded = (program: RequiredProgram): string | undefined =>
  loadCondaForge().findDownloaded(toCondaPackage(program));

/** `localeCompare` could do without this, but its first call takes 10 ms. */
const toSortable = (version: string) => version.replace(/\d+/g, (digits) => digits.padStart(9, '0'));

/** Returns why the installed program cannot be used, if it cannot. */
async function findDefect({ name, minVersion }: RequiredProgram, path: string): Promise<string | undefined> {
  // bubblewrap then refuses to limit the size of a tmpfs.
  if (statSync(path).mode & SETUID) return `${name} must not be setuid, and ${path} is.`;
  // A program that tells no version is tried anyway, and then its own error is reported.
  const stdout = await describeProgram(path, ['--version'], {}).catch(() => '');
  const [version] = /\d+(\.\d+)+/.exec(stdout) ?? [];
  const isOld = version && toSortable(version) < toSortable(minVersion);
  return isOld ? `${name} ${minVersion} or later is needed, and ${path} is ${version}.` : undefined;
}

async function download(program: RequiredProgram, defect: string | undefined): Promise<string> {
  const { name, command, minVersion } = program;
  const reason = defect ?? `${name} is not installed.`;
  const result = await loadCondaForge().download(toCondaPackage(program), reason);
  if ('path' in result) return result.path;
  const replace = `Put a ${command} of version ${minVersion} or later, not setuid, first on PATH. conda-forge's package "${name}" has one.`;
  throw new SandboxError(
    'BACKEND_UNAVAILABLE',
    `${reason} ${result.failure}`,
    defect ? replace : describeInstall(name),
  );
}

/** Returns the program's path. Calls that arrive during a download share it, and the event loop is never blocked. */
export async function requireProgram(program: RequiredProgram): Promise<string> {
  const installed = findOnPath(program);
  const defect = installed && (await findDefect(program, installed));
  const usable = installed && !defect ? installed : findDownloaded(program);
  if (usable) return usable;
  const { name } = program;
  const pending = downloads.get(name) ?? download(program, defect).finally(() => downloads.delete(name));
  downloads.set(name, pending);
  return pending;
}
