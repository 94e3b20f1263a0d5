/**
 * Makes an overlay behave as an ordinary folder does, by handling two kinds of the skill's system calls: renaming a folder,
 * and touching a git pack. This is a convenience and guards nothing. Whatever it cannot read is left to the kernel.
 */
import { closeSync, openSync, readSync, realpathSync, statfsSync } from 'node:fs';
import { constants } from 'node:os';
import { basename, dirname } from 'node:path';
import { AT_FDCWD, type Kernel } from '../../../../src/backends/kernel.ts';
import type { UnmovableFolder } from '../../../../src/backends/process/protocol.ts';
import { allow, byArgument, notify, type Syscall, type Verdict } from '../../../../src/backends/seccomp.ts';
import { type InterceptedCall, SyscallListener } from '../../../overlay/syscall-listener.ts';
import { fromText, lstat, toBytes } from './byte-paths.ts';
import { copyUpFolder, findExceededLimit } from './copy-up.ts';

const { EIO, ENOSPC, EPERM, EXDEV } = constants.errno;
const [PATH_MAX, RENAME_EXCHANGE] = [4096, 2];
/** `renameat2` has five arguments. With this value as a sixth, the filter lets the agent's own call pass. */
const OWN_CALL = { argument: 5, values: [0x5ca1ab1e] };
const ifNull = (argument: number, ifSo: Verdict, otherwise: Verdict) =>
  byArgument({ argument, values: [0] }, ifSo, otherwise);

const RULES: [Syscall, Verdict][] = [
  ['rename', notify],
  ['renameat', notify],
  ['renameat2', byArgument(OWN_CALL, allow, notify)],
  // Only the forms that have a path and no times.
  ['utime', ifNull(1, notify, allow)],
  ['utimensat', ifNull(1, allow, ifNull(2, notify, allow))],
];

/** Returns the real path, but for its last part, of a call's first or second path. */
function readPath(call: InterceptedCall, position: 0 | 1): string {
  const hasDirs = call.name !== 'rename' && call.name !== 'utime';
  const proc = `/proc/${call.threadId}`;
  const bytes = Buffer.allocUnsafe(PATH_MAX);
  const memory = openSync(`${proc}/mem`, 'r');
  let given: string;
  try {
    const length = readSync(memory, bytes, 0, PATH_MAX, call.pointer(hasDirs ? 2 * position + 1 : position));
    given = bytes.toString('latin1', 0, bytes.subarray(0, length).indexOf(0));
  } finally {
    closeSync(memory);
  }
  if (['', '.', '..'].includes(basename(given))) throw new Error('The path names no entry.');
  const dir = hasDirs ? call.integer(2 * position) : AT_FDCWD;
  const path = given.startsWith('/')
    ? given.replace(/^\/(proc\/(thread-)?self|dev(?=\/fd))\//, `${proc}/`)
    : `${proc}/${dir === AT_FDCWD ? 'cwd' : `fd/${dir}`}/${given}`;
  return `${realpathSync.native(toBytes(dirname(path)), 'latin1')}/${basename(path)}`;
}

export class Interceptor {
  /** The first folder that was too large to rename. */
  unmovable: UnmovableFolder | undefined;
  readonly #kernel: Kernel;
  readonly #upperDirs: [root: string, upperDir: string][];
  readonly #countFreeEntries: () => number;

  /** From now on, the agent's main thread must not call `renameSync`, which would wait for itself. */
  constructor(kernel: Kernel, upperDirs: Map<string, string>, countFreeEntries: () => number) {
    this.#kernel = kernel;
    this.#upperDirs = Array.from(upperDirs, ([root, upperDir]) => [fromText(root), upperDir]);
    this.#countFreeEntries = countFreeEntries;
    new SyscallListener(kernel, RULES).serve((call) => {
      try {
        return call.name.startsWith('rename') ? this.#handleRename(call) : this.#handleTouch(call);
      } catch {
        return undefined;
      }
    });
  }

  #findLayer = (path: string) => this.#upperDirs.find(([root]) => path.startsWith(`${root}/`));

  /**
   * When git writes an object that a pack has, it sets the pack's time instead, which would copy all of the pack up.
   * If that fails, git writes the object.
   */
  #handleTouch(call: InterceptedCall): number | undefined {
    const path = readPath(call, 0);
    return /\/objects\/pack\/[^/]+\.pack$/.test(path) && this.#findLayer(path) ? -EPERM : undefined;
  }

  #handleRename(call: InterceptedCall): number | undefined {
    const from = readPath(call, 0);
    const flags = call.name === 'renameat2' ? call.integer(4) : 0;
    const layer = this.#findLayer(from);
    if (!layer || !(flags & RENAME_EXCHANGE || lstat(from)?.isDirectory())) return undefined;
    const to = readPath(call, 1);
    const moved = flags & RENAME_EXCHANGE ? [from, to] : [from];
    const folders = moved.filter((path) => lstat(path)?.isDirectory());
    if (folders.length === 0 || this.#findLayer(to) !== layer) return undefined;
    const result = this.#rename(from, to, flags);
    if (result !== -EXDEV) return result;
    try {
      for (const folder of folders) {
        if (!this.#hasRoomFor(folder, ...layer)) return -ENOSPC;
        copyUpFolder(folder, this.#rename);
      }
    } catch (error) {
      return Object(error).errno ?? -EIO;
    }
    return this.#rename(from, to, flags);
  }

  #hasRoomFor(folder: string, root: string, upperDir: string): boolean {
    const { bavail, bsize } = statfsSync(upperDir);
    const room = { blocks: bavail, blockBytes: bsize, entries: this.#countFreeEntries() };
    const limit = findExceededLimit(folder, upperDir + folder.slice(root.length), room);
    if (limit) this.unmovable ??= { path: String(toBytes(folder.slice(root.length + 1))).slice(0, 200), limit };
    return !limit;
  }

  #rename = (from: string, to: string, flags = 0): number => {
    const [source, target] = [toBytes(`${from}\0`), toBytes(`${to}\0`)];
    return this.#kernel.call('renameat2', AT_FDCWD, source, AT_FDCWD, target, flags, ...OWN_CALL.values);
  };
}
