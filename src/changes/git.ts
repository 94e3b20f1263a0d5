/** Inspects git repositories in an output folder, to find protected paths and to keep an undo from corrupting them. */
import { readFileSync } from 'node:fs';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { collectAncestors, parentOf } from '../broker/files/fs-entry.ts';
import {
  listIncludes,
  listValues,
  MAX_CONFIG_BYTES,
  parseConfig,
  resolveConfigPath,
} from '../broker/workspace/git/config-syntax.ts';
import { isGitDir, listRepositoryConfigs } from '../broker/workspace/git/git-dir.ts';
import { foldFileName } from '../paths.ts';
import type { Change } from './change-set.ts';
import type { HostDir } from './host-dir.ts';

/**
 * Finds the ancestors of the changed paths that are git directories before the changes, or after them. One that is so
 * only then, or no longer, is `changed`.
 */
export function findGitDirs(host: HostDir, changes: Change[]): Map<string, 'existing' | 'changed'> {
  const written = new Set(changes.flatMap(({ path, after }) => (after ? foldFileName(path) : [])));
  const deleted = new Set(changes.flatMap(({ path, after }) => (after ? [] : path)));
  const exists = (path: string) => host.kindOf(path) !== undefined;
  const willExist = (path: string) => written.has(foldFileName(path)) || (exists(path) && !deleted.has(path));
  const found = new Map<string, 'existing' | 'changed'>();
  for (const dir of collectAncestors(changes.map(({ path }) => path))) {
    const [is, willBe] = [exists, willExist].map((has) => isGitDir((name) => has(posix.join(dir, name))));
    if (is || willBe) found.set(dir, is && willBe ? 'existing' : 'changed');
  }
  return found;
}

/** Returns the absolute paths that the repository in `dir` uses for hooks, or includes in its configuration. */
export function findConfiguredPaths(host: HostDir, dir: string): string[] {
  const workTree = join(host.root, dir);
  const own = host.kindOf(posix.join(dir, '.git')) ? listRepositoryConfigs(workTree) : [];
  if (!own[0]) return [];
  const commonDir = dirname(own[0]);
  const configs = new Set(own);
  // The hooks of a worktree or a submodule are not in its folder, but can be links into it.
  const hookLinks = host.findLinks(relative(host.root, `${commonDir}/hooks`), 1);
  const hooks = hookLinks.map((link) => resolve(host.root, parentOf(link), host.readLink(link)));
  for (const config of configs) {
    const tokens = parseConfig(host.readSmallFile(relative(host.root, config), MAX_CONFIG_BYTES).toString('latin1'));
    for (const included of listIncludes(tokens, config)) configs.add(included);
    for (const value of listValues(tokens, 'core.hookspath')) hooks.push(resolveConfigPath(workTree, value));
  }
  return [...hooks, ...[...configs].slice(own.length)];
}

/** The parts of a git directory that refer to objects. `objects/info` holds the commit graph. */
const OBJECT_REFERRERS = 'HEAD packed-refs refs reftable logs worktrees index objects/info objects/pack'.split(' ');

/**
 * Returns the new git objects that an undo must keep. A branch, a stash or a staged file that is newer than the call
 * may refer to them, and the repository would be corrupt without them.
 */
export function findObjectsStillNeeded(host: HostDir, changes: Change[], calledAt: number): Change[] {
  const changedPaths = new Set(changes.map(({ path }) => path));
  const isNewer = (path: string): boolean =>
    host.kindOf(path) === 'directory'
      ? host.list(path).some(isNewer)
      : !changedPaths.has(path) && Number(host.stats(path)?.mtimeMs) >= calledAt;
  return [...findGitDirs(host, changes).keys()].flatMap((dir) => {
    if (!OBJECT_REFERRERS.some((name) => isNewer(posix.join(dir, name)))) return [];
    return changes.filter(({ path, before }) => !before && path.startsWith(posix.join(dir, 'objects/')));
  });
}

/** Finds the refs that the changes created and `git gc` has since moved to `packed-refs`, where an undo misses them. */
export function findPackedRefs(host: HostDir, changes: Change[]): string[] {
  const missingRefs = new Set(
    changes.flatMap(({ path, before, after }) => (!before && after?.kind === 'file' && !host.kindOf(path) ? path : [])),
  );
  return [...findGitDirs(host, changes).keys()].flatMap((dir) => {
    const packed = posix.join(dir, 'packed-refs');
    if (missingRefs.size === 0 || host.kindOf(packed) !== 'file') return [];
    const refs = readFileSync(join(host.root, packed), 'utf8').matchAll(/^[\da-f]+ (.+)$/gm);
    return Array.from(refs, ([, name = '']) => posix.join(dir, name)).filter((path) => missingRefs.has(path));
  });
}
