/** Recognises git directories, and finds that of a worktree or a submodule, which lies outside its folder. */
import { lstatSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { tryOrUndefined } from '../../../errors.ts';
import { findRealPath, isWithin } from '../../../paths.ts';
import { listValues, MAX_CONFIG_BYTES, parseConfig } from './config-syntax.ts';

export interface GitDirs {
  /** Holds the work tree's own HEAD and index. */
  own: string;
  /** Holds the objects and the refs. It is `own`, or for a linked worktree two levels above it. */
  common: string;
}

/** `unconfirmed`: the git directory does not name this folder as its work tree. `around`: the folder is inside it. */
export type OutsideGitDir = GitDirs | { problem: 'unconfirmed' | 'around'; path: string };

/** This is git's own test. git treats any folder that passes it as a repository, and obeys the `config` in it. */
export const isGitDir = (has: (name: string) => boolean): boolean =>
  has('HEAD') && (has('commondir') || (has('objects') && has('refs')));

/** Returns '' for anything but a small regular file. The text only serves to decide, and never reaches the skill. */
export function readText(path: string, encoding: BufferEncoding = 'utf8'): string {
  const stats = tryOrUndefined(() => statSync(path));
  return (
    (stats?.isFile() && stats.size <= MAX_CONFIG_BYTES && tryOrUndefined(() => readFileSync(path, encoding))) || ''
  );
}

/** Reads a file that holds one path, which may be relative to the file's folder. */
export function readPointer(file: string, prefix = ''): string | undefined {
  const text = readText(file).trimEnd();
  return text.length > prefix.length && text.startsWith(prefix)
    ? resolve(dirname(file), text.slice(prefix.length))
    : undefined;
}

/** Returns the real path of the git directory that `.git` in `dir` is, or points to. */
export function followDotGit(dir: string): string | undefined {
  return findRealPath(readPointer(`${dir}/.git`, 'gitdir: ') ?? `${dir}/.git`);
}

/** Returns the folder that has the configuration, the objects and the refs of the git directory. */
export const findCommonDir = (gitDir: string): string => readPointer(`${gitDir}/commondir`) ?? gitDir;

/** Returns the configuration files that the repository in `workTree` may have. */
export function listRepositoryConfigs(workTree: string): string[] {
  const gitDir = followDotGit(workTree);
  return gitDir ? [`${findCommonDir(gitDir)}/config`, `${gitDir}/config.worktree`] : [];
}

/** Returns the configuration files from outside `dir` that git may read in it: the user's, and an outer repository's. */
export function listOuterConfigs(dir: string): string[] {
  const { GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } = process.env;
  const users = [join(homedir(), '.gitconfig'), join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/config')];
  const configs = GIT_CONFIG_GLOBAL ? [resolve(GIT_CONFIG_GLOBAL), ...users] : users;
  for (let above = dir; above !== dirname(above); above = dirname(above)) configs.push(...listRepositoryConfigs(above));
  return configs;
}

/** Returns the real path of the folder that a git directory itself names as its work tree. */
export function findNamedWorkTree(gitDir: string): string | undefined {
  const dotGit = readPointer(`${gitDir}/gitdir`);
  if (dotGit) return basename(dotGit) === '.git' ? findRealPath(dirname(dotGit)) : undefined;
  const tokens = ['config', 'config.worktree'].flatMap((name) => parseConfig(readText(`${gitDir}/${name}`, 'latin1')));
  const workTree = listValues(tokens, 'core.worktree').at(-1);
  return workTree && findRealPath(resolve(gitDir, workTree));
}

/**
 * A `.git` file comes with the project, which is not trusted, and could name any repository of the user's. So it counts
 * only if that repository points back. Returns undefined if the project's git data is all inside it, or it has none.
 */
export function findOutsideGitDir(dir: string): OutsideGitDir | undefined {
  const own = followDotGit(dir);
  if (!own || isWithin(dir, own)) return undefined;
  const named = readPointer(`${own}/commondir`);
  const common = named ? dirname(dirname(own)) : own;
  // The project may have come with a neighbour that points back, and whose `commondir` names the real target.
  const isInPlace = !named || (findRealPath(named) === common && basename(dirname(own)) === 'worktrees');
  const has = (name: string) => tryOrUndefined(() => lstatSync(`${common}/${name}`)) !== undefined;
  if (!isInPlace || !['HEAD', 'objects', 'refs'].every(has) || findNamedWorkTree(own) !== dir)
    return { problem: 'unconfirmed', path: own };
  return isWithin(common, dir) ? { problem: 'around', path: common } : { own, common };
}
