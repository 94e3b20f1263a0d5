/** Walks the part of a workspace that a skill can see, and measures the space that it would take in a tmpfs. */
import type { EntryKind, Workspace } from '../../../broker/workspace/workspace.ts';
import { PAGE_BYTES } from '../../../page-size.ts';

export interface Entry {
  path: string;
  kind: EntryKind;
}

/** A tmpfs keeps a shorter link in its inode. */
const LONG_LINK_BYTES = 128;

export const listChildren = (workspace: Workspace, dir: string): Entry[] =>
  Array.from(workspace.list(dir), ([name, kind]) => ({ path: `${dir}/${name}`, kind }));

export const listTopLevel = (workspace: Workspace): Entry[] =>
  workspace.roots.flatMap((root) => listChildren(workspace, root));

/** Yields the entries and all that is below them, parents first. It lists a folder only when it gets there. */
export function* walk(workspace: Workspace, entries: Entry[]): Generator<Entry> {
  const pending = [...entries];
  for (const entry of pending) {
    yield entry;
    if (entry.kind === 'directory') for (const child of listChildren(workspace, entry.path)) pending.push(child);
  }
}

export const roundToPages = (bytes: number): number => Math.ceil(bytes / PAGE_BYTES) * PAGE_BYTES;

export function measureEntry(workspace: Workspace, { path, kind }: Entry): number {
  const size = kind === 'directory' ? 0 : (workspace.stat(path)?.size ?? 0);
  return kind === 'link' && size < LONG_LINK_BYTES ? 0 : roundToPages(size);
}
