/** Finds what a call created or changed in its working directory. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { CEILINGS } from '../../ceilings.ts';
import type { Journal } from '../journal.ts';
import type { BroughtIn, FileRecord } from './bring-in.ts';
import type { FileNode, FolderNode } from './nodes.ts';
import type { FileTree } from './tree.ts';

export interface ChangedFile extends FileRecord {
  executable: boolean;
  /** What came in under the same path. */
  original: BroughtIn | undefined;
  open(): Readable;
}

export interface Changes {
  files: ChangedFile[];
  emptyFolders: string[];
  /** What came in, and is there no more. */
  removed: string[];
}

export async function findChanges(tree: FileTree, brought: BroughtIn[], journal: Journal): Promise<Changes> {
  const changes: Changes = { files: [], emptyFolders: [], removed: [] };
  const originals = new Map(brought.map((file) => [file.path, file]));

  const visitFile = async (node: FileNode, path: string) => {
    const open = () =>
      node.size > 0 ? createReadStream(tree.store.pathOf(node.inode), { highWaterMark: 2 ** 20 }) : Readable.from([]);
    const hash = createHash('sha256');
    for await (const chunk of open()) hash.update(chunk);
    const file = {
      path,
      bytes: node.size,
      sha256: hash.digest('hex'),
      executable: (node.mode & 0o100) !== 0,
      original: originals.get(path),
      open,
    };
    const isSame = file.original?.sha256 === file.sha256 && file.executable === ((file.original.mode & 0o100) !== 0);
    originals.delete(path);
    if (!isSame) changes.files.push(file);
  };

  const visitFolder = async ({ children }: FolderNode, above: string) => {
    for (const [name, node] of [...children].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const path = above + name;
      // Renaming one deep folder into another can make a path longer than any that could be written.
      if (Buffer.byteLength(path) > CEILINGS.pathBytes)
        journal.warn(`Files with paths longer than ${CEILINGS.pathBytes} bytes were discarded.`);
      else if (node.kind === 'file') await visitFile(node, path);
      else if (node.children.size === 0) changes.emptyFolders.push(path);
      else await visitFolder(node, `${path}/`);
    }
  };

  if (tree.scratch) await visitFolder(tree.scratch, '');
  return { ...changes, removed: [...originals.keys()].filter((path) => !tree.lent.has(path)) };
}
