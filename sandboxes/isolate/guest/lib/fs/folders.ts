/** The functions that make, list, copy and remove folders. The host does one entry at a time. */
import { builtin, notProvided, request, service } from '../../core/api.ts';
import { codedError } from '../support/errors.ts';
import { copyFile } from './contents.ts';
import { statusIfAny, statusOf, unlink, utimes } from './entries.ts';
import { attempt, codeOf } from './errors.ts';
import { creationMode, type Options, parseOptions } from './options.ts';
import { absolute, childOf, onPath, pathText } from './paths.ts';
import { Dirent } from './stats.ts';

const NAME_CHARACTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

const list = (folder: string) =>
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

export function readdir(folder: unknown, options?: unknown): (string | Dirent)[] {
  const { recursive, withFileTypes, encoding } = parseOptions(options);
  if (encoding === 'buffer') throw notProvided('The "buffer" encoding of fs.readdir');
  const found: (string | Dirent)[] = [];
  const queue = [{ path: pathText(folder), prefix: '' }];
  for (const { path, prefix } of queue) {
    for (const [name, kind] of list(path)) {
      found.push(withFileTypes ? new Dirent(name, kind, path) : prefix + name);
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

const misuse = (code: string, syscall: string, path: string, message: string) =>
  Object.assign(codedError(Error, code, message), { syscall, path });

export function rm(given: unknown, options?: { recursive?: boolean; force?: boolean }): void {
  const path = pathText(given);
  const status = (options?.force ? statusIfAny : statusOf)('lstat', path);
  if (!status) return;
  if (status.kind !== 'directory') unlink(path);
  else if (options?.recursive) removeAll(path);
  else throw misuse('ERR_FS_EISDIR', 'rm', path, `Path is a directory: rm returned EISDIR (is a directory) ${path}`);
}

export interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  preserveTimestamps?: boolean;
  filter?: (from: string, to: string) => unknown;
}

function copyAll(from: string, to: string, options: CopyOptions): void {
  const wanted = options.filter ? options.filter(from, to) : true;
  if (wanted instanceof Promise) throw notProvided('An asynchronous "filter" for fs.cp');
  if (!wanted) return;
  const { kind, mtimeMs } = statusOf('lstat', from);
  if (kind === 'directory') {
    if (!options.recursive)
      throw misuse('ERR_FS_EISDIR', 'cp', from, `Recursive option not enabled, cannot copy a directory: ${from}`);
    mkdir(to, { recursive: true });
    for (const [name] of list(from)) copyAll(childOf(from, name), childOf(to, name), options);
  } else if (options.force !== false || !statusIfAny('lstat', to)) {
    mkdir(childOf(to, '..'), { recursive: true });
    copyFile(from, to);
    if (options.preserveTimestamps) utimes(to, undefined, new Date(mtimeMs));
  } else if (options.errorOnExist) throw misuse('ERR_FS_CP_EEXIST', 'cp', to, `Target already exists: ${to}`);
}

export function cp(source: unknown, destination: unknown, options: CopyOptions = {}): void {
  const [from, to] = [pathText(source, 'src'), pathText(destination, 'dest')];
  if (`${absolute(to)}/`.startsWith(childOf(absolute(from), ''))) {
    throw misuse('ERR_FS_CP_EINVAL', 'cp', to, `Cannot copy ${from} to itself or to a folder inside it: ${to}`);
  }
  copyAll(from, to, options);
}
