import type { FileStat } from '../../../../../src/backends/isolate/protocol.ts';
import { notProvided } from '../../core/api.ts';
import { constants } from './options.ts';

/** What the host knows of, and the devices that exist only here. */
export type Kind = FileStat['kind'] | 'pipe' | 'device';
export type Status = Omit<FileStat, 'kind'> & { kind: Kind };

const { S_IFREG, S_IFDIR, S_IFIFO, S_IFCHR } = constants;
const TYPE_BITS: Record<Kind, number> = { file: S_IFREG, directory: S_IFDIR, pipe: S_IFIFO, device: S_IFCHR };

class Typed {
  readonly #kind: Kind;

  constructor(kind: Kind) {
    this.#kind = kind;
  }

  isFile(): boolean {
    return this.#kind === 'file';
  }

  isDirectory(): boolean {
    return this.#kind === 'directory';
  }

  isFIFO(): boolean {
    return this.#kind === 'pipe';
  }

  isCharacterDevice(): boolean {
    return this.#kind === 'device';
  }

  isSymbolicLink(): boolean {
    return false;
  }

  isBlockDevice(): boolean {
    return false;
  }

  isSocket(): boolean {
    return false;
  }
}

export class Dirent extends Typed {
  name: string | Buffer;
  parentPath: string;

  constructor(name: string | Buffer, kind: Kind, parentPath: string) {
    super(kind);
    this.name = name;
    this.parentPath = parentPath;
  }
}

export class Stats extends Typed {
  constructor({ kind, inode, size, mode, mtimeMs, birthtimeMs }: Status, options?: { bigint?: boolean }) {
    if (options?.bigint) throw notProvided('The "bigint" option of fs.stat');
    super(kind);
    const owner = { nlink: 1, uid: 1000, gid: 1000, rdev: 0 };
    const blocks = Math.ceil(size / 4096) * 8;
    Object.assign(this, { dev: 1, mode: TYPE_BITS[kind] | mode, ...owner, blksize: 4096, ino: inode, size, blocks });
    const times = Object.entries({ atime: mtimeMs, mtime: mtimeMs, ctime: mtimeMs, birthtime: birthtimeMs });
    for (const [name, ms] of times) Object.assign(this, { [`${name}Ms`]: ms, [name]: new Date(Math.round(ms)) });
  }
}
