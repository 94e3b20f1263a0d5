/** Files on their way into a container and back. They come from the call's tree and go to it, so its quota holds. */
import { createReadStream } from 'node:fs';
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { pack } from 'tar-stream';
import { makeFolders } from '../../broker/files/bring-in.ts';
import type { FileNode, FolderNode } from '../../broker/files/nodes.ts';
import { type FileTree, HOME, WORKDIR } from '../../broker/files/tree.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import { MB } from '../../units.ts';
import type { Archive } from './container.ts';
import { CERTIFICATE } from './launch.ts';

/** The skill, and the certificate that it is to trust, by their paths from the root. */
export async function skillArchive({ files }: Snapshot, certificate: string): Promise<Archive> {
  const archive = pack();
  const chunks: Buffer[] = [];
  const packed = new Promise((resolve) => archive.on('data', (chunk) => chunks.push(chunk)).on('end', resolve));
  const add = (name: string, bytes: Buffer, mode: number) =>
    new Promise((resolve) => archive.entry({ name, mode }, bytes, resolve));
  await add(CERTIFICATE.slice(1), Buffer.from(certificate), 0o444);
  // They are the keeper's, so the write bit matters only to a copy, which a script may want to edit.
  for (const [path, { bytes, executable }] of files) await add(`skill/${path}`, bytes, executable ? 0o755 : 0o644);
  archive.finalize();
  await packed;
  const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
  // Most skills are small, and then one write is quicker than many.
  return { bytes, chunks: bytes < MB ? [Buffer.concat(chunks)] : chunks };
}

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

/** The container has the files now, and sends back only those that change. */
export function forget(tree: FileTree, { folders, files }: Incoming): void {
  for (const { path, node } of files) tree.lend(tree.place(path), node);
  for (const path of folders.toReversed()) tree.remove(tree.place(path), 'directory');
}

/** Whatever the agent says, this is an absolute path in the working directory, or in a HOME that is kept. */
export function confined(tree: FileTree, written: string): string {
  const path = posix.resolve('/', written);
  const isInHome = tree.kept.has(HOME) && written.startsWith('/') && path.startsWith(`${HOME}/`);
  return isInHome ? path : WORKDIR + path;
}

export const receiveFolder = (tree: FileTree, path: string): void => makeFolders(tree, confined(tree, path), '/');

export async function receiveFile(
  tree: FileTree,
  written: string,
  executable: boolean,
  content: Readable,
): Promise<void> {
  const path = confined(tree, written);
  makeFolders(tree, posix.dirname(path), '/');
  const file = tree.create(tree.place(path), 'file', executable ? 0o755 : 0o644);
  for await (const chunk of content.iterator({ destroyOnReturn: false })) tree.write(file, path, file.size, chunk);
}
