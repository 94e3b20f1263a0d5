/** The files, folders and symbolic links that a skill sees. They are objects in the host's memory. */
import type { Snapshot } from '../../skill/snapshot.ts';

interface Common {
  inode: number;
  mode: number;
  /** Reading does not change it, as on a file system mounted with `noatime`. */
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;
  readOnly: boolean;
}

export interface FileNode extends Common {
  kind: 'file';
  size: number;
  /** Only a skill's own file has its content here. Any other has it in the store. */
  bytes?: Buffer;
  /** Known from when the file was copied in, until it is written to. */
  sha256?: string;
  /** Its name, if it still has one, and each handle on it. It counts against the quota until this is zero. */
  references: number;
}

export interface FolderNode extends Common {
  kind: 'directory';
  children: Map<string, TreeNode>;
}

export interface LinkNode extends Common {
  kind: 'link';
  /** It is looked up in the same tree, so it can lead to nothing of the host's. */
  target: string;
}

export type TreeNode = FileNode | FolderNode | LinkNode;

let lastInode = 0;

function common(mode: number, readOnly: boolean): Common {
  const now = Date.now();
  return { inode: ++lastInode, mode, atimeMs: now, mtimeMs: now, ctimeMs: now, birthtimeMs: now, readOnly };
}

/** A file's content has changed, or a folder's entries. */
export function touch(node: TreeNode): void {
  node.mtimeMs = Date.now();
  node.ctimeMs = node.mtimeMs;
}

export const newFile = (mode: number): FileNode => ({ ...common(mode, false), kind: 'file', size: 0, references: 1 });

export const newLink = (target: string): LinkNode => ({ ...common(0o777, false), kind: 'link', target });

export function newFolder(mode: number, readOnly = false, children: Record<string, TreeNode> = {}): FolderNode {
  return { ...common(mode, readOnly), kind: 'directory', children: new Map(Object.entries(children)) };
}

/** Nothing can change these nodes, so the calls of one skill share them. */
const skillFolders = new WeakMap<Snapshot, FolderNode>();

function skillFolder(snapshot: Snapshot): FolderNode {
  const known = skillFolders.get(snapshot);
  if (known) return known;
  const top = newFolder(0o555, true);
  for (const [path, { bytes, executable }] of snapshot.files) {
    const names = path.split('/');
    const parent = names.slice(0, -1).reduce((folder, name) => {
      if (!folder.children.has(name)) folder.children.set(name, newFolder(0o555, true));
      return folder.children.get(name) as FolderNode;
    }, top);
    parent.children.set(String(names.at(-1)), {
      ...newFile(executable ? 0o555 : 0o444),
      readOnly: true,
      size: bytes.length,
      bytes,
    });
  }
  skillFolders.set(snapshot, top);
  return top;
}

export function newRoot(snapshot: Snapshot): FolderNode {
  return newFolder(0o555, true, {
    home: newFolder(0o555, true, { skill: newFolder(0o755) }),
    scratch: newFolder(0o755),
    skill: skillFolder(snapshot),
    tmp: newFolder(0o777),
  });
}
