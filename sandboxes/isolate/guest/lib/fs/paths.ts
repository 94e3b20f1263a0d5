/** From a path as a skill writes it to one that the protocol can carry. The host decides what it may reach. */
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

/** There are no links, so `..` can be resolved in the text. */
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

/** `isFolder` says that the path ends in a slash, which only a folder's may. */
export function withPath<Result>(
  syscall: string,
  path: unknown,
  act: (absolutePath: string, isFolder: boolean) => Result,
): Result {
  const text = toPathString(path);
  return withSystemErrors(() => act(toAbsolute(text), text.endsWith('/')), syscall, text);
}

/** A name or a path, in the encoding that the skill asked for. */
export const encodeName = (name: string, encoding?: string | null): string | Buffer =>
  !encoding || isUtf8(encoding) ? name : toStringOrBuffer(encode(name), encoding);

export const joinPath = (folder: string, name: string): string => (folder.endsWith('/') ? folder : `${folder}/`) + name;
