/** The functions that make, list and remove folders. The host does one entry at a time. */
import { builtin, request, service } from '../../core/api.ts';
import { encode, toBuffer } from '../support/bytes.ts';
import { codedError } from '../support/errors.ts';
import { statusIfAny, statusOf, unlink } from './entries.ts';
import { attempt, codeOf } from './errors.ts';
import { creationMode, type Options, parseOptions } from './options.ts';
import { childOf, onPath, pathText } from './paths.ts';
import { Dirent } from './stats.ts';

const NAME_CHARACTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

export const list = (folder: string) =>
  onPath('scandir', folder, (path) => request({ op: 'list', path }).value).sort(([a], [b]) => (a < b ? -1 : 1));

/** Returns the first folder that had to be made. */
function makeAll(path: string, mode: number): string | undefined {
  try {
    request({ op: 'mkdir', path, mode });
    return path;
  } catch (error) {
    const parent = path.slice(0, path.lastIndexOf('/'));
    if (codeOf(error) === 'ENOENT' && parent) {
      const first = makeAll(parent, mode);
      request({ op: 'mkdir', path, mode });
      return first ?? path;
    }
    if (statusIfAny('mkdir', path)?.kind === 'directory') return undefined;
    throw error;
  }
}

export function mkdir(folder: unknown, given?: Options | string | number | null): string | undefined {
  const options = typeof given === 'object' ? given : { mode: given };
  const mode = creationMode(options?.mode ?? 0o777);
  return onPath('mkdir', folder, (path) =>
    options?.recursive ? makeAll(path, mode) : void request({ op: 'mkdir', path, mode }),
  );
}

export function mkdtemp(prefix: unknown): string {
  const start = pathText(prefix, 'prefix');
  const suffix = Array.from(service('random', 6).bytes, (byte) => NAME_CHARACTERS[byte % NAME_CHARACTERS.length]);
  const path = start + suffix.join('');
  attempt(() => mkdir(path, 0o700), 'mkdtemp', `${start}XXXXXX`);
  return path;
}

export function readdir(folder: unknown, options?: unknown): (string | Buffer | Dirent)[] {
  const { recursive, withFileTypes, encoding } = parseOptions(options);
  const named = (name: string) => (encoding === 'buffer' ? toBuffer(encode(name)) : name);
  const found: (string | Buffer | Dirent)[] = [];
  const queue = [{ path: pathText(folder), prefix: '' }];
  for (const { path, prefix } of queue) {
    for (const [name, kind] of list(path)) {
      found.push(withFileTypes ? new Dirent(named(name), kind, path) : named(prefix + name));
      if (recursive && kind === 'directory') {
        queue.push({
          path: (builtin('path') as typeof import('node:path')).join(path, name),
          prefix: `${prefix}${name}/`,
        });
      }
    }
  }
  return found;
}

function removeAll(folder: string): void {
  for (const [name, kind] of list(folder)) (kind === 'directory' ? removeAll : unlink)(childOf(folder, name));
  rmdir(folder);
}

export function rmdir(folder: unknown, options?: Options): void {
  if (options?.recursive) removeAll(pathText(folder));
  else onPath('rmdir', folder, (path) => request({ op: 'rmdir', path }));
}

export const misuse = (code: string, syscall: string, path: string, message: string) =>
  Object.assign(codedError(Error, code, message), { name: 'SystemError', syscall, path });

export function rm(given: unknown, options?: { recursive?: boolean; force?: boolean }): void {
  const path = pathText(given);
  const status = (options?.force ? statusIfAny : statusOf)('lstat', path);
  if (!status) return;
  if (status.kind !== 'directory') unlink(path);
  else if (options?.recursive) removeAll(path);
  else throw misuse('ERR_FS_EISDIR', 'rm', path, `Path is a directory: rm returned EISDIR (is a directory) ${path}`);
}
