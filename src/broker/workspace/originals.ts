/** After a run, records what each of the workspace's changed entries was before, so that edits and conflicts can be found. */
import { hash } from 'node:crypto';
import { createReadStream, readFileSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { timeSliced } from '../../concurrency.ts';
import { tryOrUndefined } from '../../errors.ts';
import { formatPathList } from '../../paths.ts';
import type { EventLog } from '../event-log.ts';
import { type FsEntry, hashStream } from '../files/fs-entry.ts';
import { describeGitIndex, MAX_INDEX_BYTES } from '../files/git-index.ts';
import type { DirNode, FileNode, FsNode } from '../files/nodes.ts';
import { walk } from '../files/scan.ts';
import type { VirtualFs } from '../files/virtual-fs.ts';
import type { Substitute } from './git/view.ts';
import type { Workspace } from './workspace.ts';

/** Stands for content that the user replaced during the call, before it was hashed. It equals no file. */
export const UNKNOWN_SHA256 = '';

async function describeOriginal(workspace: Workspace, path: string, node: FsNode | undefined): Promise<FsEntry> {
  const { size: bytes = 0, mode: fullMode = 0o755 } = workspace.stat(path) ?? {};
  const mode = fullMode & 0o777;
  if (node?.kind === 'directory') return { kind: 'directory', mode };
  if (node?.kind === 'link' && workspace.isUnchanged(path)) return { kind: 'link', target: node.target };
  const unknown = { kind: 'file', bytes, mode, sha256: UNKNOWN_SHA256 } as const;
  if (node?.kind !== 'file') return unknown;
  const { original, readShared } = workspace.findSubstitute(path) ?? {};
  if (original) {
    const gitIndex = await describeGitIndex(path, () => original, original.length, readShared);
    return { ...unknown, bytes: original.length, sha256: hash('sha256', original), ...gitIndex };
  }
  const read = async () => hashStream(createReadStream(path, { fd: workspace.open(path) }));
  const sha256 = await read().catch(() => UNKNOWN_SHA256);
  return workspace.isUnchanged(path) ? { ...unknown, sha256 } : unknown;
}

const readWritten = ({ tempFiles }: VirtualFs, file: FileNode): Buffer =>
  file.size > 0 ? readFileSync(tempFiles.pathOf(file.inode)) : Buffer.alloc(0);

/** Puts back what the substitute left out. That is the user's content, so the quota is not charged. */
function restore(vfs: VirtualFs, path: string, file: FileNode, substitute: Substitute): void {
  const [{ tempFiles }, written] = [vfs, readWritten(vfs, file)];
  const readSibling = (name: string) => {
    const node = tryOrUndefined(() => vfs.find(`${dirname(path)}/${name}`));
    return node?.kind === 'file' && node.size <= MAX_INDEX_BYTES ? readWritten(vfs, node) : Buffer.alloc(0);
  };
  const isChanged = !written.equals(substitute.bytes);
  const restored = isChanged ? substitute.restore(written, readSibling) : substitute.original;
  const dropped = isChanged ? substitute.listDropped?.(written, readSibling) : undefined;
  for (const each of dropped ?? []) vfs.workspace?.git.droppedFromIndex.push(each);
  tempFiles.write(file.inode, 0, restored);
  tempFiles.truncate(file.inode, restored.length);
  Object.assign(file, { size: restored.length, sha256: undefined });
}

/** Returns the workspace's nodes that are in the call's tree, by absolute path. */
function listTree(vfs: VirtualFs) {
  const entries = vfs.workRoots.flatMap((root) => [...walk(vfs.find(root) as DirNode, `${root}/`)]);
  return new Map(entries.map((entry) => [entry.path, entry]));
}

/** Also takes the unchanged files and links out of the tree, so that later steps see only what the run has written. */
export async function recordOriginals(vfs: VirtualFs, eventLog: EventLog): Promise<void> {
  const { layer } = vfs;
  if (!layer?.loaded.size) return;
  const { workspace } = layer;
  const current = listTree(vfs);

  const leftBehind: string[] = [];
  for await (const [path, loaded] of timeSliced(layer.loaded)) {
    const { node, parent } = current.get(path) ?? {};
    if (!loaded && !node) continue;
    if (node?.source === path && node.kind !== 'directory') {
      parent?.children.delete(basename(path));
      continue;
    }
    vfs.originals.set(path, { entry: await describeOriginal(workspace, path, loaded), source: path });
    if (loaded?.kind === 'directory' && !node) leftBehind.push(...workspace.listUnseen(path));
  }
  if (leftBehind.length === 0) return;
  const paths = formatPathList(leftBehind.map((path) => relative(workspace.dir, path)));
  eventLog.warn(
    `The skill moved or removed a folder with files that it cannot see. They stay where they are: ${paths}.`,
  );
}

/** Call this after the written files have been searched for secrets, because the user's own are no leak. */
export async function restoreSubstitutes(vfs: VirtualFs): Promise<void> {
  const { workspace } = vfs;
  const replaced = [...vfs.originals.keys()].filter((path) => workspace?.git.getSubstitute(path));
  if (!workspace || replaced.length === 0) return;
  const written = listTree(vfs);
  const removed = replaced.filter((path) => !written.has(path) && !vfs.withheld.has(path));
  for await (const [path, { node }] of timeSliced(written)) {
    if (node.kind !== 'file') continue;
    const substitute = vfs.originals.has(path)
      ? workspace.findSubstitute(path)
      : workspace.git.adoptMoved(path, removed, () => readWritten(vfs, node));
    if (substitute) restore(vfs, path, node, substitute);
  }
}
