/** Files on their way to a container or a fleet's worker, and back. They go through the call's tree, so its quota holds. */
import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { MB } from '../../units.ts';
import { makeFolders } from './bring-in.ts';
import type { FileNode, FolderNode } from './nodes.ts';
import { type FileTree, HOME, WORKDIR } from './tree.ts';

/** A path in the working directory is relative, and one in HOME is absolute. */
export interface Incoming {
  folders: string[];
  files: { path: string; mode: number; node: FileNode }[];
}

export function listIncoming(tree: FileTree): Incoming {
  const incoming: Incoming = { folders: [], files: [] };
  const visit = ({ children }: FolderNode, above: string) => {
    for (const [name, node] of children) {
      if (node.kind === 'file') incoming.files.push({ path: above + name, mode: node.mode, node });
      else {
        incoming.folders.push(above + name);
        visit(node, `${above}${name}/`);
      }
    }
  };
  const [workdir, home] = [tree.folder(WORKDIR), tree.kept.has(HOME) && tree.folder(HOME)];
  if (workdir) visit(workdir, '');
  if (home) visit(home, `${HOME}/`);
  return incoming;
}

export const contentOf = (tree: FileTree, { inode, size }: FileNode): Readable =>
  size > 0 ? createReadStream(tree.store.pathOf(inode), { highWaterMark: MB / 4 }) : Readable.from([]);

/** The other side has the files now, and sends back only those that change. */
export function forget(tree: FileTree, { folders, files }: Incoming): void {
  for (const { path, node } of files) tree.lend(tree.place(path), node);
  for (const path of folders.toReversed()) tree.remove(tree.place(path), 'directory');
}

/** Whatever the other side says, this is an absolute path in the working directory, or in a HOME that is kept. */
export function confined(tree: FileTree, written: string): string {
  const path = posix.resolve('/', written);
  const isInHome = tree.kept.has(HOME) && written.startsWith('/') && path.startsWith(`${HOME}/`);
  return isInHome ? path : WORKDIR + path;
}

export const receiveFolder = (tree: FileTree, path: string): void => makeFolders(tree, confined(tree, path), '/');

export function createReceived(tree: FileTree, written: string, mode: number): { file: FileNode; path: string } {
  const path = confined(tree, written);
  makeFolders(tree, posix.dirname(path), '/');
  return { file: tree.create(tree.place(path), 'file', mode), path };
}

export async function receiveFile(
  tree: FileTree,
  written: string,
  executable: boolean,
  content: Readable,
): Promise<void> {
  const { file, path } = createReceived(tree, written, executable ? 0o755 : 0o644);
  for await (const chunk of content.iterator({ destroyOnReturn: false })) tree.write(file, path, file.size, chunk);
}
