/** Implements `fs.Stats` and `fs.Dirent`. */
import type { FileStat } from '../../../../../src/backends/isolate/protocol.ts';
import { defineValue } from '../support/objects.ts';
import { constants } from './constants.ts';

/** The host's entry types, plus the pipes and devices that exist only inside the isolate. */
export type Kind = FileStat['kind'] | 'pipe' | 'device';
export type Status = Omit<FileStat, 'kind'> & { kind: Kind };

export const OWNER_ID = 1000;
const { S_IFMT, S_IFREG, S_IFDIR, S_IFIFO, S_IFCHR, S_IFLNK, S_IFBLK, S_IFSOCK } = constants;
const TYPE_BITS = { file: S_IFREG, directory: S_IFDIR, link: S_IFLNK, pipe: S_IFIFO, device: S_IFCHR };
/** Indexed by the `UV_DIRENT_` constants. */
const DIRENT_TYPES = [0, S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK];
const TYPE = Symbol('type');
const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'] as const;

abstract class Typed {
  protected abstract typeBits(): number | undefined;

  isFile(): boolean {
    return this.typeBits() === S_IFREG;
  }

  isDirectory(): boolean {
    return this.typeBits() === S_IFDIR;
  }

  isFIFO(): boolean {
    return this.typeBits() === S_IFIFO;
  }

  isCharacterDevice(): boolean {
    return this.typeBits() === S_IFCHR;
  }

  isSymbolicLink(): boolean {
    return this.typeBits() === S_IFLNK;
  }

  isBlockDevice(): boolean {
    return this.typeBits() === S_IFBLK;
  }

  isSocket(): boolean {
    return this.typeBits() === S_IFSOCK;
  }
}

export class Dirent extends Typed {
  name: string | Buffer;
  parentPath: string;
  [TYPE]: number;

  constructor(name: string | Buffer, type: number, parentPath: string) {
    super();
    this.name = name;
    this.parentPath = parentPath;
    this[TYPE] = type;
  }

  protected typeBits(): number | undefined {
    return DIRENT_TYPES[this[TYPE]];
  }
}

export const direntType = (kind: Kind): number => DIRENT_TYPES.indexOf(TYPE_BITS[kind]);

abstract class Figures extends Typed {
  declare mode: number | bigint;

  protected typeBits(): number {
    return Number(this.mode) & S_IFMT;
  }
}

// As in Node, each Date is created on first access, so it is not among the properties that are printed.
for (const name of TIMES) {
  function set(this: Figures, value: unknown): unknown {
    defineValue(this, name, value);
    return value;
  }
  function get(this: Figures): unknown {
    return set.call(this, new Date(Math.round(Number(Reflect.get(this, `${name}Ms`)))));
  }
  Object.defineProperty(Figures.prototype, name, { get, set, enumerable: true, configurable: true });
}

export class Stats extends Figures {}
class BigIntStats extends Figures {}

export function toStats(status: Status, options?: { bigint?: boolean }): Stats {
  const { kind, inode: ino, size, atimeMs, mtimeMs, ctimeMs, birthtimeMs } = status;
  const fields = {
    ...{ dev: 1, mode: TYPE_BITS[kind] | status.mode, nlink: 1, uid: OWNER_ID, gid: OWNER_ID, rdev: 0 },
    ...{ blksize: 4096, ino, size, blocks: Math.ceil(size / 4096) * 8, atimeMs, mtimeMs, ctimeMs, birthtimeMs },
  };
  if (!options?.bigint) return Object.assign(new Stats(), fields);
  const bigints = Object.entries(fields).map(([name, value]) => [name, BigInt(Math.trunc(value))]);
  const nanoseconds = TIMES.map((name) => [`${name}Ns`, BigInt(Math.round(status[`${name}Ms`] * 1000)) * 1000n]);
  return Object.assign(new BigIntStats(), Object.fromEntries([...bigints, ...nanoseconds]));
}
