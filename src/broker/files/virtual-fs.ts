/**
 * The file system that one call sees, with its quota. Paths are resolved in a tree of objects in memory and never on
 * the host, so no path can lead outside. A workspace's entries join the tree when they are first used.
 */
import { posix } from 'node:path';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { isAtOrBelow, MAX_LINK_HOPS } from '../../paths.ts';
import type { Limits } from '../../policy/limits.ts';
import { HOME_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import type { SymbolicLink } from '../../skill/folder-variables.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import { MB } from '../../units.ts';
import type { DenialSink } from '../events.ts';
import { WorkspaceLayer } from '../workspace/layer.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { FileError } from './errors.ts';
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
import { Quota } from './quota.ts';
import { TempFiles } from './temp-files.ts';

const MAX_NAME_BYTES = 255;

/** A directory that the policy can make persistent across calls. */
export type PersistentRoot = typeof WORK_DIR | typeof HOME_DIR;

export const isPathTooLong = (absolute: string): boolean =>
  Buffer.byteLength(absolute) > HARD_LIMITS.pathBytes + `${WORK_DIR}/`.length;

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

interface VirtualFsOptions {
  importMode?: ImportMode;
  workspace?: Workspace;
}

export class VirtualFs {
  readonly importMode: ImportMode;
  /** The first bytes of imported files, by the hash of their content. */
  readonly fileHeads = new Map<string, Buffer>();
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
  /** The directories that a review passes on to its next run, besides the working directory. */
  sharedRoots: string[] = [];
  readonly tempFiles = new TempFiles();
  /** Links outside the writable directories. It is called when the tree is built, which most calls never need. */
  listReadOnlyLinks = (): SymbolicLink[] => [];
  /** The part of the tree that comes from the workspace, if the call has one. */
  readonly layer: WorkspaceLayer | undefined;
  /** The directory whose changes are saved: the workspace, or else a temporary one. */
  readonly workDir: string;
  /** `workDir`, and any other root of the workspace. */
  readonly workRoots: string[];
  /** Where the skill starts, and where input files are put. */
  readonly cwd: string;
  readonly #snapshot: Snapshot;
  readonly #quota: Quota;
  readonly #denials: DenialSink;
  #root: DirNode | undefined;

  constructor(
    snapshot: Snapshot,
    limits: Limits,
    denials: DenialSink,
    { importMode = 'contents', workspace }: VirtualFsOptions = {},
  ) {
    this.layer = workspace && new WorkspaceLayer(workspace);
    this.workDir = workspace?.dir ?? WORK_DIR;
    this.workRoots = workspace?.roots ?? [WORK_DIR];
    this.cwd = workspace?.cwd ?? WORK_DIR;
    this.importMode = importMode;
    this.#snapshot = snapshot;
    this.#quota = new Quota(limits, denials);
    this.#denials = denials;
  }

  get workspace(): Workspace | undefined {
    return this.layer?.workspace;
  }

  /** The directories whose contents outlive the run. */
  get savedRoots(): string[] {
    return [...this.workRoots, ...(this.persistentRoots.has(HOME_DIR) ? [HOME_DIR] : this.sharedRoots)];
  }

  get isUntouched(): boolean {
    return this.#root === undefined;
  }

  /** Returns undefined if the call never touched a file. The tree is built on first use. */
  getDir(root: string): DirNode | undefined {
    return this.#root && (this.find(root) as DirNode);
  }

  /** Resolves a path. Links among its parents are always followed, and a final link only if `followsLast` is set. */
  locate(givenPath: string, followsLast = false, hops = 0): PathLocation {
    if (givenPath.includes('\0')) throw new FileError('EINVAL');
    if (hops > MAX_LINK_HOPS) throw new FileError('ELOOP');
    const path = posix.resolve(this.cwd, givenPath.toWellFormed());
    const names = path.split('/').slice(1);
    if (isPathTooLong(path) || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES))
      throw new FileError('ENAMETOOLONG');
    this.#root ??= createRootNode(this.#snapshot, this.listReadOnlyLinks(), this.layer?.loadRoots());
    for (let [parent, depth] = [this.#root, 0]; ; depth++) {
      const [name = '', isLast] = [names[depth], depth === names.length - 1];
      const node = name === '' ? parent : this.findChild(parent, name);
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

  findChild(dir: DirNode, name: string): FsNode | undefined {
    return dir.children.get(name) ?? this.layer?.loadChild(dir, name);
  }

  /** Returns each entry's name and kind, and loads none. */
  list(dir: DirNode): [name: string, kind: FsNode['kind']][] {
    const loaded = Array.from(dir.children, ([name, { kind }]): [string, FsNode['kind']] => [name, kind]);
    return [...(this.layer?.listUnloaded(dir) ?? []), ...loaded];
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
    this.#requireMovable(path);
    if (node.kind === 'directory' && this.list(node).length > 0) throw new FileError('ENOTEMPTY');
    parent.children.delete(name);
    touch(parent);
    if (node.kind === 'file') this.release(node);
    else if (!node.source) this.#quota.refund({ files: 1 });
  }

  removeRecursively({ path, parent, name, node }: PathLocation): void {
    if (!node) return;
    if (node.kind === 'directory')
      for (const [child] of this.list(node))
        this.removeRecursively({
          path: `${path}/${child}`,
          parent: node,
          name: child,
          node: this.findChild(node, child),
        });
    this.remove({ path, parent, name, node }, node.kind === 'directory' ? 'directory' : 'file');
  }

  /** The receiver now enforces the quota for the file. Its content is kept only for a persistent directory. */
  markTransferred({ path, parent, name }: PathLocation, file: FileNode): void {
    parent.children.delete(name);
    this.transferred.set(path, file);
    this.#quota.refund({ files: 1, disk: file.size });
    if (!this.persistentRoots.has(path.startsWith(`${HOME_DIR}/`) ? HOME_DIR : WORK_DIR))
      this.tempFiles.free(file.inode);
  }

  rename(from: PathLocation, to: PathLocation): void {
    if (!from.node) throw new FileError('ENOENT');
    this.requireWritable(from.parent, from.path);
    this.requireWritable(to.parent, to.path);
    if (from.node === to.node) return;
    if (to.path.startsWith(`${from.path}/`)) throw new FileError('EINVAL');
    this.#requireMovable(from.path);
    this.copyUp(from.node, from.path);
    if (to.node) this.remove(to, from.node.kind === 'directory' ? 'directory' : 'file');
    from.parent.children.delete(from.name);
    to.parent.children.set(to.name, from.node);
    touch(from.parent);
    touch(to.parent);
  }

  read(file: FileNode, position: number, length: number): Buffer {
    const count = Math.min(length, file.size - position);
    if (count <= 0) return Buffer.alloc(0);
    if (file.bytes) return file.bytes.subarray(position, position + count);
    return this.layer?.read(file, position, count) ?? this.tempFiles.read(file.inode, position, count);
  }

  /**
   * Makes a workspace's file, or all the files in a directory, the call's own. Only then do they count against the quota.
   * A file that is about to be cut short needs only its first `maxBytes`.
   */
  copyUp(node: FsNode, path: string, maxBytes = Number.POSITIVE_INFINITY): void {
    if (node.kind === 'directory') {
      for (const [name] of this.list(node)) {
        const child = this.findChild(node, name);
        if (child) this.copyUp(child, `${path}/${name}`);
      }
    }
    if (node.kind !== 'file' || !node.source) return;
    const size = Math.min(node.size, maxBytes);
    this.#quota.charge({ files: 1, disk: size }, path);
    try {
      for (let position = 0; position < size; position += MB)
        this.tempFiles.write(node.inode, position, this.read(node, position, Math.min(MB, size - position)));
      if (size > 0) this.tempFiles.truncate(node.inode, size);
    } catch (error) {
      this.#quota.refund({ files: 1, disk: size });
      throw error;
    }
    Object.assign(node, { size, source: undefined, bytes: undefined });
  }

  write(file: FileNode, path: string, position: number, bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.copyUp(file, path);
    this.setSize(file, path, Math.max(file.size, position + bytes.length));
    this.tempFiles.write(file.inode, position, bytes);
  }

  truncate(file: FileNode, path: string, length: number): void {
    this.copyUp(file, path, length);
    if (length === file.size) return void touch(file);
    this.setSize(file, path, length);
    this.tempFiles.truncate(file.inode, length);
  }

  /** Charges the quota for the file's new length, holes included, before any data is written. */
  setSize(file: FileNode, path: string, size: number): void {
    this.requireWritable(file, path);
    this.#quota.charge({ disk: size - file.size }, path);
    file.size = size;
    file.sha256 = undefined;
    touch(file);
  }

  release(file: FileNode): void {
    if (file.readOnly || --file.references > 0 || file.source) return;
    this.#quota.refund({ files: 1, disk: file.size });
    this.tempFiles.free(file.inode);
  }

  requireWritable(node: FsNode, path: string): void {
    if (!node.readOnly) return;
    const reason = 'only the working directory, HOME and TMPDIR are writable';
    this.#denials.deny({ kind: 'file', target: path, reason });
    throw new FileError('EROFS');
  }

  /** A root is like a mount point. */
  #requireMovable(path: string): void {
    if (this.workRoots.some((root) => isAtOrBelow(path, root))) throw new FileError('EBUSY');
  }

  #add({ path, parent, name, node: existing }: PathLocation, node: FsNode): void {
    if (existing) throw new FileError('EEXIST');
    this.requireWritable(parent, path);
    this.#quota.charge({ files: 1 }, path);
    parent.children.set(name, node);
    touch(parent);
  }
}
