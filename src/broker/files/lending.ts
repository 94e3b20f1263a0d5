/** Files on their way to a container or a fleet's worker, and back. They go through the call's tree, so its quota holds. */
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { makeFolders } from './bring-in.ts';
import type { FileNode } from './nodes.ts';
import { walk } from './scan.ts';
import { type FileTree, HOME, type Place, WORKDIR } from './tree.ts';

/** A path in the working directory is relative, and one in HOME is absolute. Folders come parents first. */
export interface Incoming {
  folders: { path: string; mode: number }[];
  files: { path: string; mode: number; node: FileNode }[];
  links: { path: string; target: string }[];
}

export function listIncoming(tree: FileTree): Incoming {
  const incoming: Incoming = { folders: [], files: [], links: [] };
  const [workdir, home] = [tree.folder(WORKDIR), tree.kept.has(HOME) && tree.folder(HOME)];
  for (const { path, node } of [...(workdir ? walk(workdir) : []), ...(home ? walk(home, `${HOME}/`) : [])]) {
    if (node.kind === 'file') incoming.files.push({ path, mode: node.mode, node });
    else if (node.kind === 'link') incoming.links.push({ path, target: node.target });
    else incoming.folders.push({ path, mode: node.mode });
  }
  return incoming;
}

/** The other side has the files now. It sends back what it removes, children first, and then what is new or changed. */
export function forget(tree: FileTree, { files }: Incoming): void {
  for (const { path, node } of files) tree.lend(tree.place(path), node);
}

/** Whatever the other side says, this is an absolute path in the working directory, or in a HOME that is kept. */
export function confined(tree: FileTree, written: string): string {
  const path = posix.resolve('/', written);
  const isInHome = tree.kept.has(HOME) && written.startsWith('/') && path.startsWith(`${HOME}/`);
  return isInHome ? path : WORKDIR + path;
}

/** Makes the folders on the way, and fails if one of them is a link. */
function placeFor(tree: FileTree, written: string): Place {
  const path = confined(tree, written);
  makeFolders(tree, posix.dirname(path), '/');
  return tree.place(path);
}

/** Only what came in can be removed. Returns its absolute path. */
export function receiveRemoval(tree: FileTree, written: string): string {
  const path = confined(tree, written);
  if (!tree.originals.has(path)) throw new Error('it removed a file that it was never given');
  if (tree.lent.delete(path)) return path;
  const place = tree.place(path);
  tree.remove(place, place.node?.kind === 'directory' ? 'directory' : 'file');
  return path;
}

export function receiveFolder(tree: FileTree, written: string, mode: number): string {
  const place = placeFor(tree, written);
  if (place.node?.kind !== 'directory') tree.create(place, 'directory', mode);
  return place.path;
}

export function receiveLink(tree: FileTree, written: string, target: string): string {
  const place = placeFor(tree, written);
  tree.link(place, target);
  return place.path;
}

export function createReceived(tree: FileTree, written: string, mode: number): { file: FileNode; path: string } {
  const place = placeFor(tree, written);
  return { file: tree.create(place, 'file', mode), path: place.path };
}

export async function receiveFile(tree: FileTree, written: string, mode: number, content: Readable): Promise<string> {
  const { file, path } = createReceived(tree, written, mode);
  for await (const chunk of content.iterator({ destroyOnReturn: false })) tree.write(file, path, file.size, chunk);
  return path;
}
