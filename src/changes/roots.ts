/**
 * Says where a change set may write: in its folder, and for a worktree or a submodule in the git directory outside it.
 * Every path is relative to the folder, so one in that git directory starts with `../`. No other path may leave.
 */
import { relative } from 'node:path';
import { isAtOrBelow } from '../paths.ts';

export interface Roots {
  /** The real path of the output folder. */
  folder: string;
  /** The real path of a workspace's git directory, if that is outside the folder. */
  gitDir?: string;
}

/** Returns the git directory's path relative to the folder, such as `../main/.git`. */
export const findGitRoot = ({ folder, gitDir }: Roots): string | undefined => gitDir && relative(folder, gitDir);

/** Returns the root that holds `path`, which is '' or `gitRoot`. Returns undefined for a path that is in neither. */
export function findRootOf(path: string, gitRoot: string | undefined): string | undefined {
  const root = gitRoot !== undefined && isAtOrBelow(gitRoot, path) ? gitRoot : '';
  return /(^|\/)\.\.(\/|$)/.test(path.slice(root.length)) ? undefined : root;
}

/** Returns the path that a file of the outside git directory would have in an ordinary repository, under `name`. */
export const toInsidePath = (path: string, gitRoot: string | undefined, name = '.git'): string =>
  gitRoot !== undefined && isAtOrBelow(gitRoot, path) ? name + path.slice(gitRoot.length) : path;

/** Returns a function that renames the outside git directory's paths among `items`, for saving them in another folder. */
export function createInsideMover(items: { path: string }[], gitRoot: string | undefined): (path: string) => string {
  const name = items.some(({ path }) => isAtOrBelow('.git', path)) ? '.git-outside' : '.git';
  return (path) => toInsidePath(path, gitRoot, name);
}
