/** Lists all that a run has left in one of its folders. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { CEILINGS } from '../../ceilings.ts';
import type { Journal } from '../journal.ts';
import type { FileRecord } from './bring-in.ts';
import type { FileNode, FolderNode } from './nodes.ts';
import { type FileTree, isTooLong, type Root } from './tree.ts';

export interface StockedFile extends FileRecord {
  executable: boolean;
  open(): Readable;
}

/** Paths are relative to the folder. */
export interface Stock {
  files: Map<string, StockedFile>;
  emptyFolders: string[];
}

async function hashOf(content: Readable): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of content) hash.update(chunk);
  return hash.digest('hex');
}

export async function takeStock(tree: FileTree, root: Root, journal: Journal): Promise<Stock> {
  const stock: Stock = { files: new Map(), emptyFolders: [] };

  const visitFile = async (node: FileNode, path: string) => {
    const open = () =>
      node.size > 0 ? createReadStream(tree.store.pathOf(node.inode), { highWaterMark: 2 ** 20 }) : Readable.from([]);
    const sha256 = node.sha256 ?? (await hashOf(open()));
    stock.files.set(path, { path, bytes: node.size, sha256, executable: (node.mode & 0o100) !== 0, open });
  };

  const visitFolder = async ({ children }: FolderNode, above: string) => {
    for (const [name, node] of [...children].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const path = above + name;
      // Renaming one deep folder into another can make a path longer than any that could be written.
      if (isTooLong(`${root}/${path}`))
        journal.warn(`Files with paths longer than ${CEILINGS.pathBytes} bytes were discarded.`);
      else if (node.kind === 'file') await visitFile(node, path);
      else if (node.children.size === 0) stock.emptyFolders.push(path);
      else await visitFolder(node, `${path}/`);
    }
  };

  const folder = tree.folder(root);
  if (folder) await visitFolder(folder, '');
  // What was lent, and has been neither sent back nor removed, is as it was.
  for (const [absolute, node] of tree.lent) {
    const path = absolute.slice(root.length + 1);
    if (absolute.startsWith(`${root}/`) && !stock.files.has(path)) await visitFile(node, path);
  }
  return stock;
}
