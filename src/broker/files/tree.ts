/**
 * The file system of one call, with its quota. A path is looked up in a tree of objects, never on the host, so there
 * is nowhere outside for one to lead.
 */
import { posix } from 'node:path';
import { CEILINGS } from '../../ceilings.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import type { Journal } from '../journal.ts';
import { type FileNode, type FolderNode, newFile, newFolder, newRoot, type TreeNode, touch } from './nodes.ts';
import { ContentStore } from './store.ts';

const LONGEST_NAME = 255;

export const WORKDIR = '/scratch';
export const HOME = '/home/skill';
/** A folder that can last from call to call. */
export type Root = typeof WORKDIR | typeof HOME;

export const isTooLong = (absolute: string): boolean =>
  Buffer.byteLength(absolute) > CEILINGS.pathBytes + `${WORKDIR}/`.length;

/** A refusal that a skill sees as an errno. */
export class FileError extends Error {
  readonly code: string;

  constructor(code: string) {
    super(code);
    this.code = code;
  }
}

/** A name in a folder, and what is there now. */
export interface Place {
  path: string;
  parent: FolderNode;
  name: string;
  node: TreeNode | undefined;
}

export class FileTree {
  /** What `copyIn` takes of a host's file. A tree without contents serves only to examine a call's files. */
  takesIn: 'contents' | 'hashes' | 'sizes' = 'contents';
  /** The files that are in a container or with a fleet's worker, and not here, by absolute path. */
  readonly lent = new Map<string, FileNode>();
  /** The folders that will outlast the call. */
  readonly kept = new Set<Root>();
  readonly store = new ContentStore();
  readonly #snapshot: Snapshot;
  readonly #limits: Limits;
  readonly #journal: Journal;
  #root: FolderNode | undefined;
  #used = { disk: 0, files: 0 };

  constructor(snapshot: Snapshot, limits: Limits, journal: Journal) {
    this.#snapshot = snapshot;
    this.#limits = limits;
    this.#journal = journal;
  }

  /** Undefined if the call never touched a file. */
  folder(root: Root): FolderNode | undefined {
    return this.#root && (this.find(root) as FolderNode);
  }

  place(written: string): Place {
    if (written.includes('\0')) throw new FileError('EINVAL');
    const path = posix.resolve(WORKDIR, written.toWellFormed());
    const names = path.split('/').slice(1);
    if (isTooLong(path) || names.some((name) => Buffer.byteLength(name) > LONGEST_NAME))
      throw new FileError('ENAMETOOLONG');
    this.#root ??= newRoot(this.#snapshot);
    const name = String(names.pop());
    const parent = names.reduce((folder, step) => {
      const next = folder.children.get(step);
      if (next?.kind !== 'directory') throw new FileError(next ? 'ENOTDIR' : 'ENOENT');
      return next;
    }, this.#root);
    const node = name === '' ? parent : parent.children.get(name);
    if (node?.kind === 'file' && written.endsWith('/')) throw new FileError('ENOTDIR');
    return { path, parent, name, node };
  }

  find(path: string): TreeNode {
    const { node } = this.place(path);
    if (!node) throw new FileError('ENOENT');
    return node;
  }

  create<Kind extends TreeNode['kind']>(place: Place, kind: Kind, mode: number): Extract<TreeNode, { kind: Kind }> {
    if (place.node) throw new FileError('EEXIST');
    this.requireWritable(place.parent, place.path);
    this.#charge('files', 1, place.path);
    const node = kind === 'file' ? newFile(mode & 0o777) : newFolder(mode & 0o777);
    place.parent.children.set(place.name, node);
    touch(place.parent);
    return node as Extract<TreeNode, { kind: Kind }>;
  }

  remove({ path, parent, name, node }: Place, kind: TreeNode['kind']): void {
    if (!node) throw new FileError('ENOENT');
    this.requireWritable(parent, path);
    if (node.kind !== kind) throw new FileError(kind === 'file' ? 'EISDIR' : 'ENOTDIR');
    if (node.kind === 'directory' && node.children.size > 0) throw new FileError('ENOTEMPTY');
    parent.children.delete(name);
    touch(parent);
    if (node.kind === 'file') this.release(node);
    else this.#used.files--;
  }

  /** The other side has the file now, and counts it. Its content stays only where it may yet have to be kept. */
  lend({ path, parent, name }: Place, file: FileNode): void {
    parent.children.delete(name);
    this.lent.set(path, file);
    this.#refund(file);
    if (!this.kept.has(path.startsWith(`${HOME}/`) ? HOME : WORKDIR)) this.store.free(file.inode);
  }

  rename(from: Place, to: Place): void {
    if (!from.node) throw new FileError('ENOENT');
    this.requireWritable(from.parent, from.path);
    this.requireWritable(to.parent, to.path);
    if (from.node === to.node) return;
    if (to.path.startsWith(`${from.path}/`)) throw new FileError('EINVAL');
    if (to.node) this.remove(to, from.node.kind);
    from.parent.children.delete(from.name);
    to.parent.children.set(to.name, from.node);
    touch(from.parent);
    touch(to.parent);
  }

  read(file: FileNode, position: number, length: number): Buffer {
    const count = Math.min(length, file.size - position);
    if (count <= 0) return Buffer.alloc(0);
    return file.bytes?.subarray(position, position + count) ?? this.store.read(file.inode, position, count);
  }

  write(file: FileNode, path: string, position: number, bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.setSize(file, path, Math.max(file.size, position + bytes.length));
    this.store.write(file.inode, position, bytes);
  }

  truncate(file: FileNode, path: string, length: number): void {
    if (length === file.size) return void touch(file);
    this.setSize(file, path, length);
    this.store.truncate(file.inode, length);
  }

  /** Charges for a file's length, holes included, before any of it is written. */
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
    this.store.free(file.inode);
  }

  requireWritable(node: TreeNode, path: string): void {
    if (!node.readOnly) return;
    this.#journal.deny({
      kind: 'file',
      target: path,
      reason: 'only the working directory, HOME and TMPDIR are writable',
    });
    throw new FileError('EROFS');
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
    const error = limitError(
      limit,
      this.#limits,
      limit === 'disk' ? "The call's files would be larger than" : 'The call would have more files and folders than',
    );
    this.#journal.deny({ kind: 'limit', target: path, reason: error.message }, error);
    throw new FileError('ENOSPC');
  }
}
