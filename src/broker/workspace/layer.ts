/** Loads a workspace's entries into a call's virtual file system, each when it is first used. */
import { fstatSync, readSync } from 'node:fs';
import { tryOrUndefined } from '../../errors.ts';
import {
  createDirNode,
  createFileNode,
  createLinkNode,
  type DirNode,
  type FileNode,
  type FsNode,
} from '../files/nodes.ts';
import { useAndClose } from './host-reads.ts';
import type { EntryKind, Workspace } from './workspace.ts';

export class WorkspaceLayer {
  readonly workspace: Workspace;
  /** Each entry that has been used, parents first. It has no node if the user removed it before that. */
  readonly loaded = new Map<string, FsNode | undefined>();

  constructor(workspace: Workspace) {
    this.workspace = workspace;
  }

  loadRoots(): Map<string, DirNode> {
    return new Map(this.workspace.roots.map((root) => [root, this.#createNode(root, 'directory') as DirNode]));
  }

  /** An entry is loaded only once, so one that the skill has removed or renamed does not come back. */
  loadChild(dir: DirNode, name: string): FsNode | undefined {
    const path = `${dir.source}/${name}`;
    const kind = dir.source && !this.loaded.has(path) && this.workspace.list(dir.source).get(name);
    if (!kind) return undefined;
    const node = this.#createNode(path, kind);
    if (this.workspace.isHidden(path)) return undefined;
    this.loaded.set(path, node);
    if (node) dir.children.set(name, node);
    return node;
  }

  listUnloaded({ source }: DirNode): [name: string, kind: EntryKind][] {
    return source ? [...this.workspace.list(source)].filter(([name]) => !this.loaded.has(`${source}/${name}`)) : [];
  }

  /** Returns undefined unless the file's content is still on the host. */
  read({ source }: FileNode, position: number, length: number): Buffer | undefined {
    if (!source) return undefined;
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(
      0,
      useAndClose(this.workspace.open(source), (file) => readSync(file, bytes, 0, length, position)),
    );
  }

  /** The user may have saved the file since it was loaded. Its old size would then cut the new content short. */
  refreshSize(file: FileNode): void {
    if (file.source && !file.bytes)
      file.size = useAndClose(this.workspace.open(file.source), (opened) => fstatSync(opened).size);
  }

  #createNode(source: string, kind: EntryKind): FsNode | undefined {
    const { workspace } = this;
    const stats = workspace.stat(source);
    // A folder that the user has removed keeps its listing, so that a change below it is found to be a conflict.
    if (!stats) return kind === 'directory' ? { ...createDirNode(0o755), source } : undefined;
    const { atimeMs, mtimeMs, ctimeMs, birthtimeMs } = stats;
    const [metadata, mode] = [{ source, atimeMs, mtimeMs, ctimeMs, birthtimeMs }, stats.mode & 0o777];
    if (kind === 'directory') return { ...createDirNode(mode), ...metadata };
    if (kind === 'link') return tryOrUndefined(() => ({ ...createLinkNode(workspace.readLink(source)), ...metadata }));
    const bytes = workspace.findSubstitute(source)?.bytes;
    return { ...createFileNode(mode), ...metadata, size: bytes?.length ?? stats.size, bytes };
  }
}
