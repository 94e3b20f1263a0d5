/** The `fs` functions for directories. They do the recursion, because the host handles one entry at a time. */
import { callWorker, request } from '../../core/api.ts';
import { validateBooleanOptions } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';
import { findStatus, getStatus, unlink } from './entries.ts';
import { codeOf, nodeSystemError, withSystemErrors } from './errors.ts';
import { applyUmask } from './modes.ts';
import { type Options, parseOptions } from './options.ts';
import { encodeName, joinPath, toAbsolute, toPathString, withPath } from './paths.ts';
import { Dirent, direntType } from './stats.ts';

const NAME_CHARACTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

export const listDir = (dir: string) =>
  withPath('scandir', dir, (path) => request({ op: 'list', path }).value).sort(([a], [b]) => (a < b ? -1 : 1));

/** Returns the first directory that had to be created, in the form that the skill passed. */
function mkdirRecursive(path: string, mode: number): string | undefined {
  if (/.\/\.$/s.test(path)) return mkdirRecursive(path.slice(0, -2), mode);
  try {
    request({ op: 'mkdir', path: toAbsolute(path), mode });
    return path;
  } catch (error) {
    const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
    if (codeOf(error) === 'ENOENT' && parent) {
      const first = mkdirRecursive(parent, mode);
      // If `path` is just its parent plus a slash, it exists by now.
      if (!findStatus('mkdir', path)) request({ op: 'mkdir', path: toAbsolute(path), mode });
      return first ?? path;
    }
    if (findStatus('mkdir', path)?.kind === 'directory') return undefined;
    throw error;
  }
}

export function mkdir(dir: unknown, rawOptions?: Options | string | number | null): string | undefined {
  const options = typeof rawOptions === 'object' ? rawOptions : { mode: rawOptions };
  validateBooleanOptions(options, 'recursive');
  const mode = applyUmask(options?.mode ?? 0o777);
  return withPath('mkdir', dir, (path) =>
    options?.recursive ? mkdirRecursive(toPathString(dir), mode) : void request({ op: 'mkdir', path, mode }),
  );
}

export function mkdtemp(prefix: unknown, options?: unknown): string | Buffer {
  const start = toPathString(prefix, 'prefix');
  const suffix = Array.from(callWorker('random', 6).bytes, (byte) => NAME_CHARACTERS[byte % NAME_CHARACTERS.length]);
  const path = start + suffix.join('');
  withSystemErrors(() => mkdir(path, 0o700), 'mkdtemp', `${start}XXXXXX`);
  return encodeName(path, parseOptions(options).encoding);
}

export function mkdtempDisposable(prefix: unknown) {
  const path = String(mkdtemp(prefix));
  // Resolve the path now, because the working directory may change before `remove` is called.
  const fixed = toAbsolute(path);
  const remove = () => rm(fixed, { recursive: true, force: true });
  return { path, remove, [Symbol.dispose]: remove };
}

export function readdir(dir: unknown, options?: unknown): (string | Buffer | Dirent)[] {
  const { recursive, withFileTypes, encoding } = parseOptions(options);
  const named = (name: string) => encodeName(name, encoding);
  const found: (string | Buffer | Dirent)[] = [];
  const queue = [{ path: toPathString(dir), prefix: '' }];
  for (const { path, prefix } of queue) {
    for (const [name, kind] of listDir(path)) {
      found.push(withFileTypes ? new Dirent(named(name), direntType(kind), path) : named(prefix + name));
      if (recursive && kind === 'directory')
        queue.push({ path: lazy.path().join(path, name), prefix: `${prefix}${name}/` });
    }
  }
  return found;
}

function removeRecursive(dir: string): void {
  for (const [name, kind] of listDir(dir)) (kind === 'directory' ? removeRecursive : unlink)(joinPath(dir, name));
  rmdir(dir);
}

export function rmdir(dir: unknown, options?: Options): void {
  if (options?.recursive && getStatus('lstat', dir).kind === 'directory') removeRecursive(toPathString(dir));
  else withPath('rmdir', dir, (path) => request({ op: 'rmdir', path }));
}

export function rm(rawPath: unknown, options?: { recursive?: boolean; force?: boolean }): void {
  const path = toPathString(rawPath);
  validateBooleanOptions(options, 'recursive', 'force');
  const status = options?.force ? findStatus('lstat', path, ['ENOENT']) : getStatus('lstat', path);
  if (!status) return;
  if (status.kind !== 'directory') unlink(path);
  else if (options?.recursive) removeRecursive(path);
  else {
    const info = { code: 'EISDIR', message: 'is a directory', path, syscall: 'rm' };
    throw nodeSystemError('ERR_FS_EISDIR', 'Path is a directory', info);
  }
}
