/** The files, folders and symbolic links that a skill sees. They are objects in the host's memory. */
import type { Snapshot } from '../../skill/snapshot.ts';

interface NodeMetadata {
  inode: number;
  mode: number;
  /** Reading does not change it, as on a file system mounted with `noatime`. */
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;
  readOnly: boolean;
}

export interface FileNode extends NodeMetadata {
  kind: 'file';
  size: number;
  /** Only a skill's own file has its content here. Any other has it in the store. */
  bytes?: Buffer;
  /** Known from when the file was copied in, until it is written to. */
  sha256?: string;
  /** Its name, if it still has one, and each handle on it. It counts against the quota until this is zero. */
  references: number;
}

export interface DirNode extends NodeMetadata {
  kind: 'directory';
  children: Map<string, FsNode>;
}

export interface LinkNode extends NodeMetadata {
  kind: 'link';
  /** It is looked up in the same tree, so it can lead to nothing of the host's. */
  target: string;
}

export type FsNode = FileNode | DirNode | LinkNode;

let lastInode = 0;

function createMetadata(mode: number, readOnly: boolean): NodeMetadata {
  const now = Date.now();
  return { inode: ++lastInode, mode, atimeMs: now, mtimeMs: now, ctimeMs: now, birthtimeMs: now, readOnly };
}

/** A file's content has changed, or a folder's entries. */
export function touch(node: FsNode): void {
  node.mtimeMs = Date.now();
  node.ctimeMs = node.mtimeMs;
}

export const createFileNode = (mode: number): FileNode => ({
  ...createMetadata(mode, false),
  kind: 'file',
  size: 0,
  references: 1,
});

export const createLinkNode = (target: string): LinkNode => ({ ...createMetadata(0o777, false), kind: 'link', target });

export function createDirNode(mode: number, readOnly = false, children: Record<string, FsNode> = {}): DirNode {
  return { ...createMetadata(mode, readOnly), kind: 'directory', children: new Map(Object.entries(children)) };
}

/** Nothing can change these nodes, so the calls of one skill share them. */
const skillDirCache = new WeakMap<Snapshot, DirNode>();

function getSkillDir(snapshot: Snapshot): DirNode {
  const cached = skillDirCache.get(snapshot);
  if (cached) return cached;
  const root = createDirNode(0o555, true);
  for (const [path, { bytes, executable }] of snapshot.files) {
    const names = path.split('/');
    const parent = names.slice(0, -1).reduce((dir, name) => {
      if (!dir.children.has(name)) dir.children.set(name, createDirNode(0o555, true));
      return dir.children.get(name) as DirNode;
    }, root);
    parent.children.set(String(names.at(-1)), {
      ...createFileNode(executable ? 0o555 : 0o444),
      readOnly: true,
      size: bytes.length,
      bytes,
    });
  }
  skillDirCache.set(snapshot, root);
  return root;
}

export function createRootNode(snapshot: Snapshot): DirNode {
  return createDirNode(0o555, true, {
    home: createDirNode(0o555, true, { skill: createDirNode(0o755) }),
    scratch: createDirNode(0o755),
    skill: getSkillDir(snapshot),
    tmp: createDirNode(0o777),
  });
}
