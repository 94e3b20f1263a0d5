/** Where the product's own files are, and how host paths relate. */
import { realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** This file and the bundles that hold it are all one folder below the package. */
export const PACKAGE_ROOT = resolve(import.meta.dirname, '..');

export function defaultStateDir(): string {
  const { SANDBOX_STATE, XDG_STATE_HOME } = process.env;
  if (SANDBOX_STATE) return resolve(SANDBOX_STATE);
  const conventional = process.platform === 'darwin' ? 'Library/Application Support' : '.local/state';
  return resolve(XDG_STATE_HOME || join(homedir(), conventional), 'skill-sandbox');
}

/** Whether `path` is `folder` or lies below it. Links are not looked at. */
export function isWithin(dir: string, path: string): boolean {
  const relativePath = relative(dir, path);
  return relativePath !== '..' && !relativePath.startsWith(`..${sep}`) && !isAbsolute(relativePath);
}

/** The real path of something that may not exist yet. */
export async function resolveRealPath(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveRealPath(dirname(path)), basename(path)));
}

/** Some file systems take names for the same that differ in case, in Unicode form, or in invisible characters. */
export const foldFileName = (path: string): string =>
  path
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .toUpperCase()
    .toLowerCase();

/** A change set's files wait in a folder of this name, inside the output folder, until they are renamed into place. */
export const STAGING_PREFIX = '.sandbox-staging-';
export const isStagingName = (name: string): boolean => foldFileName(name).startsWith(STAGING_PREFIX);

const MAX_LISTED_PATHS = 10;

/** For a message: the first few, in quotes. */
export function formatPathList(paths: string[]): string {
  const listed = paths.slice(0, MAX_LISTED_PATHS).map((path) => JSON.stringify(path));
  return listed.join(', ') + (paths.length > listed.length ? ` and ${paths.length - listed.length} more` : '');
}
