/** Locates the product's own files, and compares and formats paths on the host. */
import { realpathSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { tryOrUndefined } from './errors.ts';

/** This file, and every bundle that contains it, is one directory below the package's root. */
export const PACKAGE_ROOT = resolve(import.meta.dirname, '..');

/** Loads one of the launcher's files, which must run unbuilt and so are in no bundle. */
export const requireFromBin = <Exports>(name: string): Exports =>
  createRequire(import.meta.filename)(join(PACKAGE_ROOT, 'bin', name));

export function conventionalStateDir(): string {
  const conventional = process.platform === 'darwin' ? 'Library/Application Support' : '.local/state';
  return resolve(process.env.XDG_STATE_HOME || join(homedir(), conventional), 'skill-sandbox');
}

export const defaultStateDir = (): string => resolve(process.env.SANDBOX_STATE || conventionalStateDir());

/** Lists the host's PATH, without the entries that a project or a skill in the working directory could have filled. */
export const listSearchPath = (): string[] =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .filter((dir) => isAbsolute(dir) && !dir.split(sep).includes('node_modules'));

/** Whether `path` is `dir` or is inside it. Symbolic links are not resolved. */
export function isWithin(dir: string, path: string): boolean {
  const relativePath = relative(dir, path);
  return relativePath !== '..' && !relativePath.startsWith(`..${sep}`) && !isAbsolute(relativePath);
}

/** Like `isWithin`, but compares the paths as text, so both must be normalized. Either both are absolute, or neither. */
export const isAtOrBelow = (dir: string, path: string): boolean => path === dir || path.startsWith(`${dir}/`);

/** As on Linux. */
export const MAX_LINK_HOPS = 40;

/** Returns undefined for a path that does not exist or cannot be reached. */
export const findRealPath = (path: string): string | undefined => tryOrUndefined(() => realpathSync.native(path));

/** Like `realpath`, but the last parts of the path need not exist. */
export async function resolveRealPath(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveRealPath(dirname(path)), basename(path)));
}

/** Normalizes a name for comparison. Some file systems ignore case, Unicode form and invisible characters. */
export const foldFileName = (path: string): string =>
  /^[ -~]*$/.test(path)
    ? path.toLowerCase()
    : path
        .normalize('NFKC')
        .replace(/\p{Cf}/gu, '')
        .toUpperCase()
        .toLowerCase();

/** The name prefix of the directory in which a change set's files are staged before they are renamed into place. */
export const STAGING_PREFIX = '.sandbox-staging-';
export const isStagingName = (name: string): boolean => foldFileName(name).startsWith(STAGING_PREFIX);

const MAX_LISTED_PATHS = 10;

/** Formats the first few paths in quotes, for a message. */
export function formatPathList(paths: string[], maxListed = MAX_LISTED_PATHS): string {
  const listed = paths.slice(0, maxListed).map((path) => JSON.stringify(path));
  return listed.join(', ') + (paths.length > listed.length ? ` and ${paths.length - listed.length} more` : '');
}
