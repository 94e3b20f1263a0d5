/** Reads an output folder on the host. Links are never followed: a path that passes through a link counts as absent. */
import { hash } from 'node:crypto';
import { type BigIntStats, lstatSync, opendirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { hashContent } from '../broker/files/content.ts';
import { type FsEntry, parentOf } from '../broker/files/fs-entry.ts';
import { hashStaged, MAX_INDEX_BYTES, mayBeGitIndex, parseIndex } from '../broker/files/git-index.ts';
import { getErrorCode } from '../errors.ts';
import { isStagingName } from '../paths.ts';
import { findGitRoot, findRootOf, type Roots } from './roots.ts';

export type PathKind = FsEntry['kind'] | 'special';

export interface HostEntry {
  /** Undefined for a socket, a pipe, a device, or a file that cannot be read. */
  entry: FsEntry | undefined;
  stats: BigIntStats;
  /** The content of a git index, which `git status` may replace at any moment. */
  index?: Buffer;
}

export const lstatIfExists = (path: string): BigIntStats | undefined =>
  lstatSync(path, { bigint: true, throwIfNoEntry: false });

/** A value that changes when the file does. It omits ctime, which also changes when any hard link is renamed. */
export const toStamp = ({ ino, size, mode, mtimeNs }: BigIntStats): string => `${ino} ${size} ${mode} ${mtimeNs}`;

/** A path that this user cannot read cannot be written either, so the write is left to report the error. */
function ignoreAccessDenied<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch (error) {
    if (getErrorCode(error) === 'EACCES') return fallback;
    throw error;
  }
}

/** Caches each path's `lstat`, so an instance gives a consistent view. Create a new one to see later changes. */
export class HostDir {
  /** A real path. The folder need not exist. */
  readonly root: string;
  /** The git directory outside the folder, as a relative path. Any other path that leaves the folder is absent. */
  readonly gitRoot: string | undefined;
  readonly #stats = new Map<string, BigIntStats | undefined>();

  constructor(roots: Roots) {
    this.root = roots.folder;
    this.gitRoot = findGitRoot(roots);
  }

  rootOf(path: string): string | undefined {
    return findRootOf(path, this.gitRoot);
  }

  stats(path: string): BigIntStats | undefined {
    if (!this.#stats.has(path)) {
      const root = this.rootOf(path);
      const isReachable = path === root || (root !== undefined && this.kindOf(parentOf(path)) === 'directory');
      this.#stats.set(
        path,
        isReachable ? ignoreAccessDenied(() => lstatIfExists(join(this.root, path)), undefined) : undefined,
      );
    }
    return this.#stats.get(path);
  }

  kindOf(path: string): PathKind | undefined {
    const stats = this.stats(path);
    if (!stats) return undefined;
    if (stats.isDirectory()) return 'directory';
    return stats.isFile() ? 'file' : stats.isSymbolicLink() ? 'link' : 'special';
  }

  readLink(link: string): string {
    return readlinkSync(join(this.root, link));
  }

  /** Returns no bytes for anything but a regular file of at most `maxBytes`. */
  readSmallFile(path: string, maxBytes: number): Buffer {
    const isSmallFile = this.kindOf(path) === 'file' && Number(this.stats(path)?.size) <= maxBytes;
    return isSmallFile ? readFileSync(join(this.root, path)) : Buffer.alloc(0);
  }

  /** Returns the paths of a directory's children. */
  list(dir: string): string[] {
    if (this.kindOf(dir) !== 'directory') return [];
    return ignoreAccessDenied(() => readdirSync(join(this.root, dir)), []).map((name) =>
      dir ? `${dir}/${name}` : name,
    );
  }

  /** Like `list`, without regular files. */
  listNonFiles(dir: string): string[] {
    if (this.kindOf(dir) !== 'directory') return [];
    return ignoreAccessDenied(() => readdirSync(join(this.root, dir), { withFileTypes: true }), [])
      .filter((entry) => !entry.isFile())
      .map(({ name }) => (dir ? `${dir}/${name}` : name));
  }

  /** Finds the links at `path`, or at most `depth` levels below it. */
  findLinks(path: string, depth: number): string[] {
    if (this.kindOf(path) === 'link') return [path];
    return depth === 0 ? [] : this.listNonFiles(path).flatMap((child) => this.findLinks(child, depth - 1));
  }

  isEmpty(): boolean {
    if (this.kindOf('') !== 'directory') return true;
    const dir = ignoreAccessDenied(() => opendirSync(this.root), undefined);
    // In Node 24.0, a `Dir` is not disposable.
    using _close = { [Symbol.dispose]: () => dir?.closeSync() };
    for (let entry = dir?.readSync(); entry; entry = dir?.readSync()) if (!isStagingName(entry.name)) return false;
    return true;
  }

  async read(path: string): Promise<HostEntry | undefined> {
    const [stats, kind, source] = [this.stats(path), this.kindOf(path), join(this.root, path)];
    if (!stats) return undefined;
    const [bytes, mode] = [Number(stats.size), Number(stats.mode) & 0o777];
    if (kind === 'directory') return { stats, entry: { kind, mode } };
    if (kind === 'link') return { stats, entry: { kind, target: this.readLink(path) } };
    if (kind !== 'file') return { stats, entry: undefined };
    try {
      const index = this.readGitIndex(path);
      if (!index) return { stats, entry: { kind, bytes, sha256: await hashContent(source), mode } };
      const { content, gitIndex } = index;
      const entry = { kind, bytes: content.length, sha256: hash('sha256', content), mode, gitIndex };
      return { stats, entry, index: content };
    } catch {
      return { stats, entry: undefined };
    }
  }

  /** Returns undefined unless the file is a git index. `gitIndex` is the hash of what it stages. */
  readGitIndex(path: string): { content: Buffer; gitIndex: string } | undefined {
    if (!mayBeGitIndex(path)) return undefined;
    const read = (name: string) => this.readSmallFile(posix.join(parentOf(path), name), MAX_INDEX_BYTES);
    const content = read('index');
    const index = parseIndex(content, read);
    return index && { content, gitIndex: hashStaged(index) };
  }
}
