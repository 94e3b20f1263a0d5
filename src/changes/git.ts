/** What change sets have to know about the git repositories in an output folder. */
import { readFileSync } from 'node:fs';
import { join, posix, relative, resolve } from 'node:path';
import { ancestorsOf, parentOf } from '../broker/files/entries.ts';
import { foldName, isWithin } from '../paths.ts';
import type { Change } from './change-set.ts';
import type { HostFolder } from './host-folder.ts';

/** Git's own test. A folder of any name that passes it is a repository, and git obeys the `config` in it. */
function isGitDirectory(folder: string, exists: (path: string) => boolean): boolean {
  const has = (name: string) => exists(posix.join(folder, name));
  return has('HEAD') && (has('commondir') || (has('objects') && has('refs')));
}

/** The folders on the way to the changed paths that are git directories, or that the changes turn into one. */
export function findGitDirectories(host: HostFolder, changes: Change[]): Map<string, 'existing' | 'new'> {
  const written = new Set(changes.flatMap(({ path, after }) => (after ? foldName(path) : [])));
  const exists = (path: string) => host.kindOf(path) !== undefined;
  const found = new Map<string, 'existing' | 'new'>();
  for (const folder of new Set(changes.flatMap(({ path }) => ancestorsOf(path)))) {
    if (isGitDirectory(folder, exists)) found.set(folder, 'existing');
    else if (isGitDirectory(folder, (path) => written.has(foldName(path)) || exists(path))) found.set(folder, 'new');
  }
  return found;
}

/** The paths in the work tree that the repository in `folder` uses as hooks, or includes in its configuration. */
export function configuredPaths(host: HostFolder, folder: string): string[] {
  const config = posix.join(folder, '.git/config');
  if (host.kindOf(config) !== 'file') return [];
  const settings = readFileSync(join(host.root, config), 'utf8').matchAll(
    /^\s*(hookspath|path)\s*=\s*"?([^"\r\n]+)/gim,
  );
  return Array.from(settings, ([, key = '', value = '']) =>
    resolve(host.root, key.toLowerCase() === 'path' ? parentOf(config) : folder, value.trim()),
  ).flatMap((path) => (isWithin(host.root, path) && path !== host.root ? relative(host.root, path) : []));
}

/**
 * The new git objects that must survive an undo. A branch, tag or stash that was made since `appliedAt` may point to
 * them, and without them the repository would be corrupt.
 */
export function objectsStillNeeded(host: HostFolder, changes: Change[], appliedAt: number): Change[] {
  const own = new Set(changes.map(({ path }) => path));
  const isNewer = (path: string): boolean =>
    host.kindOf(path) === 'directory'
      ? host.list(path).some(isNewer)
      : !own.has(path) && Number(host.stats(path)?.mtimeMs) >= appliedAt;
  return [...findGitDirectories(host, changes).keys()].flatMap((folder) => {
    const references = ['HEAD', 'packed-refs', 'refs', 'reftable', 'logs', 'worktrees'];
    if (!references.some((name) => isNewer(posix.join(folder, name)))) return [];
    return changes.filter(({ path, before }) => !before && path.startsWith(posix.join(folder, 'objects/')));
  });
}
