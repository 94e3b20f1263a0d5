/** Defines the nodes of the virtual file system: the files, directories and links that a skill sees. */
import type { SymbolicLink } from '../../skill/folder-variables.ts';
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
  /** The workspace's entry that the node shows. It does not count against the quota. A file loses this when it is changed. */
  source?: string;
}

export interface FileNode extends NodeMetadata {
  kind: 'file';
  size: number;
  /** Set for the skill's own files and for substitutes. Any other content is at `source`, or in `TempFiles`. */
  bytes?: Buffer;
  /** Set when the file is imported, and cleared by the first write. */
  sha256?: string;
  /** Counts the file's name and each open handle. The file counts against the quota until this is zero. */
  references: number;
}

export interface DirNode extends NodeMetadata {
  kind: 'directory';
  /** Of a workspace's directory, only the entries that have been used. */
  children: Map<string, FsNode>;
}

export interface LinkNode extends NodeMetadata {
  kind: 'link';
  /** Resolved inside the virtual file system, so it can never lead to a file of the host. */
  target: string;
}

export type FsNode = FileNode | DirNode | LinkNode;

let lastInode = 0;

function createMetadata(mode: number, readOnly: boolean): NodeMetadata {
  const now = Date.now();
  return { inode: ++lastInode, mode, atimeMs: now, mtimeMs: now, ctimeMs: now, birthtimeMs: now, readOnly };
}

/** Updates the times after a file's content or a directory's children have changed. */
export function touch(node: FsNode): void {
  node.mtimeMs = Date.now();
  node.ctimeMs = node.mtimeMs;
}

export const createFileNode = (mode: number): FileNode =>
  Object.assign(createMetadata(mode, false), { kind: 'file', size: 0, references: 1 } as const);

export const createLinkNode = (target: string): LinkNode => ({ ...createMetadata(0o777, false), kind: 'link', target });

export function createDirNode(mode: number, readOnly = false, children: Record<string, FsNode> = {}): DirNode {
  return { ...createMetadata(mode, readOnly), kind: 'directory', children: new Map(Object.entries(children)) };
}

/** Creates the missing parents of the relative `path`, read-only. */
function mount(root: DirNode, path: string, node: FsNode): void {
  const names = path.split('/');
  const parent = names.slice(0, -1).reduce((dir, name) => {
    if (!dir.children.has(name)) dir.children.set(name, createDirNode(0o555, true));
    return dir.children.get(name) as DirNode;
  }, root);
  parent.children.set(String(names.at(-1)), node);
}

/** These nodes are read-only, so all calls of one skill share them. */
const skillDirCache = new WeakMap<Snapshot, DirNode>();

function getSkillDir(snapshot: Snapshot): DirNode {
  const cached = skillDirCache.get(snapshot);
  if (cached) return cached;
  const root = createDirNode(0o555, true);
  for (const [path, { bytes, executable }] of snapshot.files) {
    mount(
      root,
      path,
      Object.assign(createFileNode(executable ? 0o555 : 0o444), { size: bytes.length, bytes, readOnly: true }),
    );
  }
  skillDirCache.set(snapshot, root);
  return root;
}

export function createRootNode(
  snapshot: Snapshot,
  links: SymbolicLink[],
  workspaceRoots = new Map<string, DirNode>(),
): DirNode {
  const root = createDirNode(0o555, true, {
    home: createDirNode(0o555, true, { skill: createDirNode(0o755) }),
    scratch: createDirNode(0o755),
    skill: getSkillDir(snapshot),
    tmp: createDirNode(0o777),
  });
  for (const { path, target } of links) mount(root, path.slice(1), { ...createLinkNode(target), readOnly: true });
  for (const [path, dir] of workspaceRoots) mount(root, path.slice(1), dir);
  return root;
}
