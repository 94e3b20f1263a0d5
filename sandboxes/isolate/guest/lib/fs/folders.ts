/** The functions that make, list and remove folders. The host does one entry at a time. */
import { builtin, request, service } from '../../core/api.ts';
import { checkBooleans } from '../support/options.ts';
import { statusIfAny, statusOf, unlink } from './entries.ts';
import { attempt, codeOf, misuse } from './errors.ts';
import { creationMode } from './modes.ts';
import { type Options, parseOptions } from './options.ts';
import { absolute, childOf, encoded, onPath, pathText } from './paths.ts';
import { Dirent, direntType } from './stats.ts';

const NAME_CHARACTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

export const list = (folder: string) =>
  onPath('scandir', folder, (path) => request({ op: 'list', path }).value).sort(([a], [b]) => (a < b ? -1 : 1));

/** Returns the first folder that had to be made, as the skill wrote it. */
function makeAll(path: string, mode: number): string | undefined {
  if (/.\/\.$/s.test(path)) return makeAll(path.slice(0, -2), mode);
  try {
    request({ op: 'mkdir', path: absolute(path), mode });
    return path;
  } catch (error) {
    const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
    if (codeOf(error) === 'ENOENT' && parent) {
      const first = makeAll(parent, mode);
      // The path may only add a slash to its parent.
      if (!statusIfAny('mkdir', path)) request({ op: 'mkdir', path: absolute(path), mode });
      return first ?? path;
    }
    if (statusIfAny('mkdir', path)?.kind === 'directory') return undefined;
    throw error;
  }
}

export function mkdir(folder: unknown, given?: Options | string | number | null): string | undefined {
  const options = typeof given === 'object' ? given : { mode: given };
  checkBooleans(options, 'recursive');
  const mode = creationMode(options?.mode ?? 0o777);
  return onPath('mkdir', folder, (path) =>
    options?.recursive ? makeAll(pathText(folder), mode) : void request({ op: 'mkdir', path, mode }),
  );
}

export function mkdtemp(prefix: unknown, options?: unknown): string | Buffer {
  const start = pathText(prefix, 'prefix');
  const suffix = Array.from(service('random', 6).bytes, (byte) => NAME_CHARACTERS[byte % NAME_CHARACTERS.length]);
  const path = start + suffix.join('');
  attempt(() => mkdir(path, 0o700), 'mkdtemp', `${start}XXXXXX`);
  return encoded(path, parseOptions(options).encoding);
}

export function mkdtempDisposable(prefix: unknown) {
  const path = String(mkdtemp(prefix));
  // The working directory may change before it is removed.
  const fixed = absolute(path);
  const remove = () => rm(fixed, { recursive: true, force: true });
  return { path, remove, [Symbol.dispose]: remove };
}

export function readdir(folder: unknown, options?: unknown): (string | Buffer | Dirent)[] {
  const { recursive, withFileTypes, encoding } = parseOptions(options);
  const named = (name: string) => encoded(name, encoding);
  const found: (string | Buffer | Dirent)[] = [];
  const queue = [{ path: pathText(folder), prefix: '' }];
  for (const { path, prefix } of queue) {
    for (const [name, kind] of list(path)) {
      found.push(withFileTypes ? new Dirent(named(name), direntType(kind), path) : named(prefix + name));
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
  if (options?.recursive && statusOf('lstat', folder).kind === 'directory') removeAll(pathText(folder));
  else onPath('rmdir', folder, (path) => request({ op: 'rmdir', path }));
}

export function rm(given: unknown, options?: { recursive?: boolean; force?: boolean }): void {
  const path = pathText(given);
  checkBooleans(options, 'recursive', 'force');
  const status = options?.force ? statusIfAny('lstat', path, ['ENOENT']) : statusOf('lstat', path);
  if (!status) return;
  if (status.kind !== 'directory') unlink(path);
  else if (options?.recursive) removeAll(path);
  else
    throw misuse('ERR_FS_EISDIR', 'Path is a directory', {
      code: 'EISDIR',
      message: 'is a directory',
      path,
      syscall: 'rm',
    });
}
