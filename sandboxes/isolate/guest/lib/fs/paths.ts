/** Converts the paths that a skill passes into absolute paths for the host, which enforces what can be accessed. */
import { call } from '../../core/api.ts';
import { decode, encode, isUtf8, toStringOrBuffer } from '../support/bytes.ts';
import { invalidTypeError, invalidValueError } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';
import { systemError, withSystemErrors } from './errors.ts';

const PATH_MAX = 4096;

export function toPathString(path: unknown, name = 'path'): string {
  let text = path;
  if (path instanceof Uint8Array) text = decode(path);
  else if (typeof path === 'object' && path instanceof lazy.url().URL) text = lazy.url().fileURLToPath(path);
  if (typeof text !== 'string') throw invalidTypeError(name, 'of type string or an instance of Buffer or URL', path);
  if (text.includes('\0'))
    throw invalidValueError(name, text, 'must be a string, Uint8Array, or URL without null bytes');
  return text;
}

/** Resolves `..` textually, before any link is followed. This is a known difference from Node. */
export function toAbsolute(path: string): string {
  if (path === '') throw systemError('ENOENT', 'open', path);
  const names: string[] = [];
  for (const name of (path.startsWith('/') ? path : `${call.cwd}/${path}`).split('/')) {
    if (name === '..') names.pop();
    else if (name && name !== '.') names.push(name);
  }
  const resolved = `/${names.join('/')}`.toWellFormed();
  if (resolved.length >= PATH_MAX) throw systemError('ENAMETOOLONG', 'open', path);
  return resolved;
}

/** Calls `fn` with the absolute path. `isFolder` means that the path ended in a slash, so it must be a directory. */
export function withPath<Result>(
  syscall: string,
  path: unknown,
  fn: (absolutePath: string, isFolder: boolean) => Result,
): Result {
  const text = toPathString(path);
  return withSystemErrors(() => fn(toAbsolute(text), text.endsWith('/')), syscall, text);
}

/** Returns a name or path in the encoding that the skill asked for. */
export const encodeName = (name: string, encoding?: string | null): string | Buffer =>
  !encoding || isUtf8(encoding) ? name : toStringOrBuffer(encode(name), encoding);

export const joinPath = (dir: string, name: string): string => (dir.endsWith('/') ? dir : `${dir}/`) + name;
