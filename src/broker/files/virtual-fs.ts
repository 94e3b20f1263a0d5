/**
 * The file system that one call sees, with its quota. Paths are resolved in a tree of objects in memory and never on
 * the host, so no path can lead outside.
 */
import { posix } from 'node:path';
import type { SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import { HOME_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import type { SymbolicLink } from '../../skill/folder-variables.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import type { DenialSink } from '../events.ts';
import type { FsEntry } from './fs-entry.ts';
import {
  createDirNode,
  createFileNode,
  createLinkNode,
  createRootNode,
  type DirNode,
  type FileNode,
  type FsNode,
  touch,
} from './nodes.ts';
import { TempFiles } from './temp-files.ts';

const MAX_NAME_BYTES = 255;
/** As on Linux. */
export const MAX_LINK_HOPS = 40;

/** A directory that the policy can make persistent across calls. */
export type PersistentRoot = typeof WORK_DIR | typeof HOME_DIR;

export const isPathTooLong = (absolute: string): boolean =>
  Buffer.byteLength(absolute) > HARD_LIMITS.pathBytes + `${WORK_DIR}/`.length;

/** An error that the skill sees as an errno, such as ENOENT. */
export class FileError extends Error {
  readonly code: string;

  constructor(code: string) {
    super(code);
    this.code = code;
  }
}

/** The call's files would exceed `limits.disk` or `limits.files`. The skill sees ENOSPC. */
export class QuotaError extends FileError {
  /** The same failure, for the caller. */
  readonly limitError: SandboxError;

  constructor(limitError: SandboxError) {
    super('ENOSPC');
    this.limitError = limitError;
  }
}

/** A resolved path: a name in a directory, and the node that has that name, if any. */
export interface PathLocation {
  /** Absolute, with the links among its parents resolved. */
  path: string;
  parent: DirNode;
  name: string;
  node: FsNode | undefined;
}

/** How much of a host file `importFile` reads. 'hashes' and 'sizes' serve to examine input files without copying. */
type ImportMode = 'contents' | 'hashes' | 'sizes';

export class VirtualFs {
  readonly importMode: ImportMode;
  /** The files that were sent to a container or a fleet worker and have left the tree, by absolute path. */
  readonly transferred = new Map<string, FileNode>();
  /** What the run starts with, by absolute path. For an input file, `source` is its real path on the host. */
  readonly originals = new Map<string, { entry: FsEntry; source?: string }>();
  /** The absolute paths whose new content was withheld after the run. They count as unchanged. */
  readonly withheld = new Set<string>();
  /** Paths that the run wrote but that cannot be saved, because they are too long or are not UTF-8. */
  readonly invalidPaths: string[] = [];
  /** The directories that are saved for later calls. */
  readonly persistentRoots = new Set<PersistentRoot>();
  readonly tempFiles = new TempFiles();
  /** Links outside the writable directories. It is called when the tree is built, which most calls never need. */
  listReadOnlyLinks = (): SymbolicLink[] => [];
  readonly #snapshot: Snapshot;
  readonly #limits: Limits;
  readonly #denials: DenialSink;
  #root: DirNode | undefined;
  #used = { disk: 0, files: 0 };

  constructor(snapshot: Snapshot, limits: Limits, denials: DenialSink, importMode: ImportMode = 'contents') {
    this.importMode = importMode;
    this.#snapshot = snapshot;
    this.#limits = limits;
    this.#denials = denials;
  }

  /** Returns undefined if the call never touched a file. The tree is built on first use. */
  getDir(root: PersistentRoot): DirNode | undefined {
    return this.#root && (this.find(root) as DirNode);
  }

  /** Resolves a path. Links among its parents are always followed, and a final link only if `followsLast` is set. */
  locate(givenPath: string, followsLast = false, hops = 0): PathLocation {
    if (givenPath.includes('\0')) throw new FileError('EINVAL');
    if (hops > MAX_LINK_HOPS) throw new FileError('ELOOP');
    const path = posix.resolve(WORK_DIR, givenPath.toWellFormed());
    const names = path.split('/').slice(1);
    if (isPathTooLong(path) || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES))
      throw new FileError('ENAMETOOLONG');
    this.#root ??= createRootNode(this.#snapshot, this.listReadOnlyLinks());
    for (let [parent, depth] = [this.#root, 0]; ; depth++) {
      const [name = '', isLast] = [names[depth], depth === names.length - 1];
      const node = name === '' ? parent : parent.children.get(name);
      if (node?.kind === 'link' && (!isLast || followsLast)) {
        const target = posix.resolve('/', ...names.slice(0, depth), node.target, ...names.slice(depth + 1));
        return this.locate(givenPath.endsWith('/') ? `${target}/` : target, followsLast, hops + 1);
      }
      if (isLast && node && node.kind !== 'directory' && givenPath.endsWith('/')) throw new FileError('ENOTDIR');
      if (isLast) return { path, parent, name, node };
      if (node?.kind !== 'directory') throw new FileError(node ? 'ENOTDIR' : 'ENOENT');
      parent = node;
    }
  }

  find(path: string, followsLast = true): FsNode {
    const { node } = this.locate(path, followsLast);
    if (!node) throw new FileError('ENOENT');
    return node;
  }

  create<Kind extends 'file' | 'directory'>(
    location: PathLocation,
    kind: Kind,
    mode: number,
  ): Extract<FsNode, { kind: Kind }> {
    const node = kind === 'file' ? createFileNode(mode & 0o777) : createDirNode(mode & 0o777);
    this.#add(location, node);
    return node as Extract<FsNode, { kind: Kind }>;
  }

  link(location: PathLocation, target: string): void {
    if (target === '') throw new FileError('ENOENT');
    if (target.includes('\0')) throw new FileError('EINVAL');
    if (isPathTooLong(target)) throw new FileError('ENAMETOOLONG');
    this.#add(location, createLinkNode(target.toWellFormed()));
  }

  /** A link counts as a file here, as it does for `unlink`. */
  remove({ path, parent, name, node }: PathLocation, kind: 'file' | 'directory'): void {
    if (!node) throw new FileError('ENOENT');
    this.requireWritable(parent, path);
    if ((node.kind === 'directory') !== (kind === 'directory'))
      throw new FileError(kind === 'file' ? 'EISDIR' : 'ENOTDIR');
    if (node.kind === 'directory' && node.children.size > 0) throw new FileError('ENOTEMPTY');
    parent.children.delete(name);
    touch(parent);
    if (node.kind === 'file') this.release(node);
    else this.#used.files--;
  }

  /** The receiver now enforces the quota for the file. Its content is kept only for a persistent directory. */
  markTransferred({ path, parent, name }: PathLocation, file: FileNode): void {
    parent.children.delete(name);
    this.transferred.set(path, file);
    this.#refund(file);
    if (!this.persistentRoots.has(path.startsWith(`${HOME_DIR}/`) ? HOME_DIR : WORK_DIR))
      this.tempFiles.free(file.inode);
  }

  rename(from: PathLocation, to: PathLocation): void {
    if (!from.node) throw new FileError('ENOENT');
    this.requireWritable(from.parent, from.path);
    this.requireWritable(to.parent, to.path);
    if (from.node === to.node) return;
    if (to.path.startsWith(`${from.path}/`)) throw new FileError('EINVAL');
    if (to.node) this.remove(to, from.node.kind === 'directory' ? 'directory' : 'file');
    from.parent.children.delete(from.name);
    to.parent.children.set(to.name, from.node);
    touch(from.parent);
    touch(to.parent);
  }

  read(file: FileNode, position: number, length: number): Buffer {
    const count = Math.min(length, file.size - position);
    if (count <= 0) return Buffer.alloc(0);
    return file.bytes?.subarray(position, position + count) ?? this.tempFiles.read(file.inode, position, count);
  }

  write(file: FileNode, path: string, position: number, bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.setSize(file, path, Math.max(file.size, position + bytes.length));
    this.tempFiles.write(file.inode, position, bytes);
  }

  truncate(file: FileNode, path: string, length: number): void {
    if (length === file.size) return void touch(file);
    this.setSize(file, path, length);
    this.tempFiles.truncate(file.inode, length);
  }

  /** Charges the quota for the file's new length, holes included, before any data is written. */
  setSize(file: FileNode, path: string, size: number): void {
    this.requireWritable(file, path);
    this.#charge('disk', size - file.size, path);
    file.size = size;
    file.sha256 = undefined;
    touch(file);
  }

  release(file: FileNode): void {
    if (file.readOnly || --file.references > 0) return;
    this.#refund(file);
    this.tempFiles.free(file.inode);
  }

  requireWritable(node: FsNode, path: string): void {
    if (!node.readOnly) return;
    const reason = 'only the working directory, HOME and TMPDIR are writable';
    this.#denials.deny({ kind: 'file', target: path, reason });
    throw new FileError('EROFS');
  }

  #add({ path, parent, name, node: existing }: PathLocation, node: FsNode): void {
    if (existing) throw new FileError('EEXIST');
    this.requireWritable(parent, path);
    this.#charge('files', 1, path);
    parent.children.set(name, node);
    touch(parent);
  }

  #refund({ size }: FileNode): void {
    this.#used.disk -= size;
    this.#used.files--;
  }

  #charge(limit: 'disk' | 'files', amount: number, path: string): void {
    if (this.#used[limit] + amount <= this.#limits[limit]) {
      this.#used[limit] += amount;
      return;
    }
    const error = limitError(limit, this.#limits);
    this.#denials.deny({ kind: 'limit', target: path, reason: error.message }, error);
    throw new QuotaError(error);
  }
}
