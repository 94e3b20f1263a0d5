/**
 * Lists the files to send to a container or a fleet worker, and receives the files that come back. Received files are
 * written to the call's virtual file system, so its quota applies. A `reported` path is untrusted.
 */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { WORK_DIR } from '../../sandbox-paths.ts';
import { createDirs } from './import-files.ts';
import type { FileNode } from './nodes.ts';
import { walk } from './scan.ts';
import type { PathLocation, VirtualFs } from './virtual-fs.ts';

/** Paths in the temporary working directory are relative, and all others absolute. Parents come before their children. */
export interface InputListing {
  folders: { path: string; mode: number }[];
  files: { path: string; mode: number; node: FileNode }[];
  links: { path: string; target: string }[];
}

/** Of a workspace, it lists only the files that were passed in from outside. */
export function listInputs(vfs: VirtualFs): InputListing {
  const inputs: InputListing = { folders: [], files: [], links: [] };
  const entries = vfs.savedRoots.flatMap((root) => {
    const dir = vfs.getDir(root);
    return dir ? [...walk(dir, root === WORK_DIR ? '' : `${root}/`)] : [];
  });
  for (const { path, node } of entries.filter(({ node }) => !node.source)) {
    if (node.kind === 'file') inputs.files.push({ path, mode: node.mode, node });
    else if (node.kind === 'link') inputs.links.push({ path, target: node.target });
    else inputs.folders.push({ path, mode: node.mode });
  }
  return inputs;
}

/** Call this after sending the files. The receiver later reports removals, children first, and then writes. */
export function markTransferred(vfs: VirtualFs, { files }: InputListing): void {
  for (const { path, node } of files) vfs.markTransferred(vfs.locate(path), node);
}

/** Maps any reported path to an absolute path inside a directory that is saved. */
function confinePath(vfs: VirtualFs, reported: string): string {
  const path = posix.resolve('/', reported);
  if (reported.startsWith('/') && vfs.savedRoots.some((root) => root !== WORK_DIR && path.startsWith(`${root}/`)))
    return path;
  return vfs.workDir + path;
}

/** Creates the missing parent directories. Throws if a parent is a link. */
function prepareLocation(vfs: VirtualFs, reported: string, isDir = false): PathLocation {
  const path = confinePath(vfs, reported);
  createDirs(vfs, posix.dirname(path), '/');
  const location = vfs.locate(path);
  if (!location.node?.source || (isDir && location.node.kind === 'directory')) return location;
  // A workspace's entry is replaced without being removed first.
  vfs.removeRecursively(location);
  return { ...location, node: undefined };
}

/** Only a path that the run started with can be removed, a workspace's with all below it. Like the functions below, returns the absolute path. */
export function receiveRemoval(vfs: VirtualFs, reported: string): string {
  const path = confinePath(vfs, reported);
  if (vfs.workspace?.contains(path) && !vfs.originals.has(path)) {
    // An overlay also shows the files that the user creates during the call. Those stay.
    const location = vfs.workspace.kindOf(path) && tryOrUndefined(() => vfs.locate(path));
    if (location) vfs.removeRecursively(location);
    return path;
  }
  if (!vfs.originals.has(path)) throw new Error('it removed a file that it was never given');
  if (vfs.transferred.delete(path)) return path;
  const location = vfs.locate(path);
  vfs.remove(location, location.node?.kind === 'directory' ? 'directory' : 'file');
  return path;
}

export function receiveDir(vfs: VirtualFs, reported: string, mode: number): string {
  const location = prepareLocation(vfs, reported, true);
  if (location.node?.kind !== 'directory') vfs.create(location, 'directory', mode);
  return location.path;
}

export function receiveLink(vfs: VirtualFs, reported: string, target: string): string {
  const location = prepareLocation(vfs, reported);
  vfs.link(location, target);
  return location.path;
}

export function createReceivedFile(vfs: VirtualFs, reported: string, mode: number) {
  const location = prepareLocation(vfs, reported);
  return { file: vfs.create(location, 'file', mode), path: location.path };
}
