/** What change sets have to know about the git repositories in an output folder. */
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { foldersAround } from '../broker/files/entries.ts';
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
  for (const folder of foldersAround(changes.map(({ path }) => path))) {
    if (isGitDirectory(folder, exists)) found.set(folder, 'existing');
    else if (isGitDirectory(folder, (path) => written.has(foldName(path)) || exists(path))) found.set(folder, 'new');
  }
  return found;
}

const PATH_SETTING = /(?:^|\])[ \t]*(hookspath|path)[ \t]*=[ \t]*(?:"([^"\r\n]+)|([^#;\r\n]+))/gim;

/** The absolute paths that the repository in `folder` uses as hooks, or includes in its configuration. */
export function configuredPaths(host: HostFolder, folder: string): string[] {
  const configs = new Set([join(host.root, folder, '.git/config')]);
  const hooks: string[] = [];
  for (const config of configs) {
    if (!isWithin(host.root, config) || host.kindOf(relative(host.root, config)) !== 'file') continue;
    for (const [, key = '', quoted, plain = ''] of readFileSync(config, 'utf8').matchAll(PATH_SETTING)) {
      const value = (quoted ?? plain.trim()).replace(/^~(?=\/)/, homedir);
      if (key.toLowerCase() === 'path') configs.add(resolve(dirname(config), value));
      else hooks.push(resolve(host.root, folder, value));
    }
  }
  return [...hooks, ...[...configs].slice(1)];
}

/** The parts of a git directory that name objects. `objects/info` has the commit graph. */
const OBJECT_USERS = 'HEAD packed-refs refs reftable logs worktrees index objects/info objects/pack'.split(' ');

/**
 * The new git objects that must survive an undo. A branch, a stash or a staged file that is newer than the call may
 * point to them, and without them the repository would be corrupt.
 */
export function objectsStillNeeded(host: HostFolder, changes: Change[], calledAt: number): Change[] {
  const own = new Set(changes.map(({ path }) => path));
  const isNewer = (path: string): boolean =>
    host.kindOf(path) === 'directory'
      ? host.list(path).some(isNewer)
      : !own.has(path) && Number(host.stats(path)?.mtimeMs) >= calledAt;
  return [...findGitDirectories(host, changes).keys()].flatMap((folder) => {
    if (!OBJECT_USERS.some((name) => isNewer(posix.join(folder, name)))) return [];
    return changes.filter(({ path, before }) => !before && path.startsWith(posix.join(folder, 'objects/')));
  });
}

/** The refs that the changes created, and that `git gc` has since moved into `packed-refs`, where an undo would leave them. */
export function refsPackedSince(host: HostFolder, changes: Change[]): string[] {
  const gone = new Set(
    changes.flatMap(({ path, before, after }) => (!before && after?.kind === 'file' && !host.kindOf(path) ? path : [])),
  );
  return [...findGitDirectories(host, changes).keys()].flatMap((folder) => {
    const packed = posix.join(folder, 'packed-refs');
    if (gone.size === 0 || host.kindOf(packed) !== 'file') return [];
    const refs = readFileSync(join(host.root, packed), 'utf8').matchAll(/^[\da-f]+ (.+)$/gm);
    return Array.from(refs, ([, name = '']) => posix.join(folder, name)).filter((path) => gone.has(path));
  });
}
