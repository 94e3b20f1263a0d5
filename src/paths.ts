/** Where the product's own files are, and how host paths relate. */
import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';

/** This file and the bundles that hold it are all one folder below the package. */
export const PACKAGE_ROOT = resolve(import.meta.dirname, '..');

export function stateDir(): string {
  const { SANDBOX_STATE, XDG_STATE_HOME } = process.env;
  if (SANDBOX_STATE) return resolve(SANDBOX_STATE);
  const conventional = process.platform === 'darwin' ? 'Library/Application Support' : '.local/state';
  return resolve(XDG_STATE_HOME || join(homedir(), conventional), 'skill-sandbox');
}

/** Whether `path` is `folder` or lies below it. Links are not looked at. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}
