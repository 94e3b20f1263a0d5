/** Lists and hashes everything that a run has left in its working directory or HOME. */
import { hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { timeSliced } from '../../concurrency.ts';
import { MB } from '../../units.ts';
import { hashContent } from './content.ts';
import { type FsEntry, parentOf } from './fs-entry.ts';
import { describeGitIndex } from './git-index.ts';
import type { DirNode, FileNode, FsNode } from './nodes.ts';
import type { VirtualFs } from './virtual-fs.ts';

/** Keyed by relative path. A directory comes before its contents. */
export type ScannedFiles = Map<string, { entry: FsEntry; node: FsNode }>;

export function openContent(vfs: VirtualFs, { inode, size }: FileNode): Readable {
  const content = size > 0 ? vfs.tempFiles.contentOf(inode) : undefined;
  if (typeof content === 'string') return createReadStream(content, { highWaterMark: MB / 4 });
  return Readable.from(content ?? [], { objectMode: false });
}

/** Yields each node below `dir`, with its path. A directory that the consumer removes is not entered. */
export function* walk(dir: DirNode, basePrefix = ''): Generator<{ path: string; node: FsNode; parent: DirNode }> {
  // Iterative, because recursion would pass each node through one generator for every level above it.
  const pending: [DirNode, string][] = [[dir, basePrefix]];
  for (const [parent, prefix] of pending) {
    for (const [name, node] of [...parent.children]) {
      yield { path: prefix + name, node, parent };
      if (node.kind === 'directory' && parent.children.has(name)) pending.push([node, `${prefix}${name}/`]);
    }
  }
}

async function describeNode(
  vfs: VirtualFs,
  root: string,
  path: string,
  node: FsNode,
  signal?: AbortSignal,
): Promise<FsEntry> {
  if (node.kind === 'directory') return { kind: 'directory', mode: node.mode };
  if (node.kind === 'link') {
    // The directory has a different path on the host, so a new absolute link into it is made relative.
    const original = vfs.originals.get(`${root}/${path}`)?.entry;
    const isNew = original?.kind !== 'link' || original.target !== node.target;
    const isIntoRoot = isNew && `${node.target}/`.startsWith(`${root}/`);
    const target = isIntoRoot ? posix.relative(posix.join(root, parentOf(path)), node.target) || '.' : node.target;
    return { kind: 'link', target };
  }
  const file = { kind: 'file', bytes: node.size, mode: node.mode } as const;
  if (node.size === 0) return { ...file, sha256: hash('sha256', '') };
  const sha256 = node.sha256 ?? (await hashContent(vfs.tempFiles.contentOf(node.inode), signal));
  const isTransferred = vfs.transferred.get(`${root}/${path}`) === node;
  return {
    ...file,
    sha256,
    ...(!isTransferred && (await describeGitIndex(`${root}/${path}`, () => vfs.read(node, 0, node.size), node.size))),
  };
}

export async function scanFiles(vfs: VirtualFs, root: string, signal?: AbortSignal): Promise<ScannedFiles> {
  const dir = vfs.getDir(root);
  const nodes = new Map(dir ? walk(dir).map(({ path, node }) => [path, node]) : []);
  // A transferred file that was neither sent back nor removed is unchanged.
  for (const [absolute, node] of vfs.transferred) {
    const path = absolute.slice(root.length + 1);
    const isStillPresent = !nodes.has(path) && (!parentOf(path) || nodes.get(parentOf(path))?.kind === 'directory');
    if (absolute.startsWith(`${root}/`) && isStillPresent) nodes.set(path, node);
  }
  const files: ScannedFiles = new Map();
  for await (const [path, node] of timeSliced(
    [...nodes].sort((a, b) => (a[0] < b[0] ? -1 : 1)),
    signal,
  ))
    files.set(path, { node, entry: await describeNode(vfs, root, path, node, signal) });
  return files;
}
