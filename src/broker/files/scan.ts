/** Lists all that a run has left in one of its folders. */
import { hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { MB } from '../../units.ts';
import { type FsEntry, hashFile, parentOf } from './fs-entry.ts';
import { describeGitIndex } from './git-index.ts';
import type { DirNode, FileNode, FsNode } from './nodes.ts';
import type { PersistentRoot, VirtualFs } from './virtual-fs.ts';

export interface ScannedFile {
  entry: FsEntry;
  node: FsNode;
}

/** By path relative to the folder. A folder comes before what it holds. */
export type ScannedFiles = Map<string, ScannedFile>;

export const openContent = (vfs: VirtualFs, { inode, size }: FileNode): Readable =>
  size > 0 ? createReadStream(vfs.tempFiles.pathOf(inode), { highWaterMark: MB / 4 }) : Readable.from([]);

/** Each node below `folder`, with its path. Whatever the caller removes on the way is not entered. */
export function* walk(dir: DirNode, basePrefix = ''): Generator<{ path: string; node: FsNode; parent: DirNode }> {
  // With recursion, each node would pass through one generator for each folder above it.
  const pending: [DirNode, string][] = [[dir, basePrefix]];
  for (const [parent, prefix] of pending) {
    for (const [name, node] of [...parent.children]) {
      yield { path: prefix + name, node, parent };
      if (node.kind === 'directory' && parent.children.has(name)) pending.push([node, `${prefix}${name}/`]);
    }
  }
}

async function describeNode(vfs: VirtualFs, root: PersistentRoot, path: string, node: FsNode): Promise<FsEntry> {
  if (node.kind === 'directory') return { kind: 'directory', mode: node.mode };
  if (node.kind === 'link') {
    // The folder has another path on the host, so a new link into it must be relative.
    const original = vfs.originals.get(`${root}/${path}`)?.entry;
    const isNew = original?.kind !== 'link' || original.target !== node.target;
    const isIntoRoot = isNew && `${node.target}/`.startsWith(`${root}/`);
    const target = isIntoRoot ? posix.relative(posix.join(root, parentOf(path)), node.target) || '.' : node.target;
    return { kind: 'link', target };
  }
  const file = { kind: 'file', bytes: node.size, mode: node.mode } as const;
  if (node.size === 0) return { ...file, sha256: hash('sha256', '') };
  const source = vfs.tempFiles.pathOf(node.inode);
  const sha256 = node.sha256 ?? (await hashFile(source));
  const isTransferred = vfs.transferred.get(`${root}/${path}`) === node;
  return { ...file, sha256, ...(!isTransferred && (await describeGitIndex(path, source, node.size))) };
}

export async function scanFiles(vfs: VirtualFs, root: PersistentRoot): Promise<ScannedFiles> {
  const dir = vfs.getDir(root);
  const nodes = new Map(dir ? walk(dir).map(({ path, node }) => [path, node]) : []);
  // What was lent, and has been neither sent back nor removed, is as it was.
  for (const [absolute, node] of vfs.transferred) {
    const path = absolute.slice(root.length + 1);
    const isStillPresent = !nodes.has(path) && (!parentOf(path) || nodes.get(parentOf(path))?.kind === 'directory');
    if (absolute.startsWith(`${root}/`) && isStillPresent) nodes.set(path, node);
  }
  const files: ScannedFiles = new Map();
  for (const [path, node] of [...nodes].sort(([a], [b]) => (a < b ? -1 : 1)))
    files.set(path, { node, entry: await describeNode(vfs, root, path, node) });
  return files;
}
