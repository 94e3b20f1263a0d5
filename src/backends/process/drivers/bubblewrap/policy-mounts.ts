/** Checks the paths of `native.mounts`, and finds what must be hidden inside anything that is mounted. */
import { readFileSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeCause, SandboxError } from '../../../../errors.ts';
import { findRealPath, isAtOrBelow, isWithin, resolveRealPath } from '../../../../paths.ts';
import { LOADED_DIRS, RUNTIME_DIR, WRITABLE_DIRS } from '../../layout.ts';

export interface Mount {
  source: string;
  target: string;
}

/** The sandbox has its own version of each of these. */
const OWN_DIRS = ['/etc', '/run', RUNTIME_DIR, ...LOADED_DIRS, ...WRITABLE_DIRS];
/** These give access to the kernel, devices, and the host's processes and services. */
const KERNEL_DIRS = ['/proc', '/sys', '/dev', '/run'];

function mountError(path: string, problem: string): SandboxError {
  const hint = 'List only the folders that hold the programs and data that the skill needs.';
  return new SandboxError('INVALID_POLICY', `native.mounts has ${JSON.stringify(path)}, which ${problem}.`, hint);
}

export const expandHome = (path: string): string => join(path.replace(/^~(?=\/|$)/, homedir()), '.');

/** A path in the workspace is covered by it. Under another name, it would show the hidden files. */
export async function resolvePolicyMount(path: string, stateDir: string, workspaceRoots: string[]): Promise<Mount> {
  const target = expandHome(path);
  const source = await realpath(target).catch((error) => {
    throw mountError(path, `cannot be opened: ${describeCause(error)}`);
  });
  const [home, temp, state] = await Promise.all([homedir(), tmpdir(), stateDir].map(resolveRealPath));
  const contained = [home, temp, ...OWN_DIRS].find((dir) => dir && (isWithin(source, dir) || isWithin(target, dir)));
  if (contained) throw mountError(path, `would put the host's ${contained} in the sandbox`);
  const container = [state, ...KERNEL_DIRS].find((dir) => dir && isWithin(dir, source));
  if (container) throw mountError(path, `is in ${container}`);
  const isInWorkspace = (each: string) => workspaceRoots.some((root) => isWithin(root, each));
  if (isInWorkspace(source) && !isInWorkspace(target))
    throw mountError(path, 'leads into the workspace, and would show its hidden files');
  const stats = await stat(source);
  if (!stats.isFile() && !stats.isDirectory()) throw mountError(path, 'is neither a file nor a folder');
  return { source, target };
}

/** Returns the paths at which the sandbox would see the host's `path`. */
export const findMountedPaths = (mounts: Mount[], path: string): string[] =>
  mounts.flatMap(({ source, target }) => (isAtOrBelow(source, path) ? target + path.slice(source.length) : []));

/**
 * A read-only mount does not stop a process from using a socket or a pipe in it. The directories of programs are too
 * large to search for each call, so their sockets are found in the kernel's list.
 */
export async function findSockets(mounts: Mount[], mountsToSearch: Mount[]): Promise<string[]> {
  const listed = readFileSync('/proc/net/unix', 'utf8').matchAll(/^\w+:(?: +\w+){6} (\/.*)$/gm);
  const paths = new Set(listed.map(([, path = '']) => path));
  for (const { source } of mountsToSearch) {
    const dirs = [source];
    for (const dir of dirs) {
      for (const entry of await readdir(dir, { withFileTypes: true }).catch(() => [])) {
        if (entry.isDirectory()) dirs.push(join(dir, entry.name));
        else if (entry.isSocket() || entry.isFIFO()) paths.add(join(dir, entry.name));
      }
    }
  }
  const existing = new Set(paths.values().flatMap((path) => [findRealPath(path) ?? []].flat()));
  return [...existing].flatMap((path) => findMountedPaths(mounts, path));
}
