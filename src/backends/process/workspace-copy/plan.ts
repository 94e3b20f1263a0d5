/** Decides what a copy of a workspace holds, and how much space it needs. */
import type { Workspace } from '../../../broker/workspace/workspace.ts';
import { timeSliced } from '../../../concurrency.ts';
import type { WritableMount } from '../layout.ts';
import { listChildren, measureEntry, roundToPages, walk } from './walk.ts';

export interface WorkspaceCopy {
  /** It no longer lists what the copy skips. */
  workspace: Workspace;
  /** One for each root. */
  mounts: WritableMount[];
  warnings: string[];
}

async function measureRoot(workspace: Workspace, root: string, signal: AbortSignal): Promise<WritableMount> {
  const mount = { path: root, bytes: 0, entries: 0 };
  for await (const entry of timeSliced(walk(workspace, listChildren(workspace, root)))) {
    signal.throwIfAborted();
    const bytes = measureEntry(workspace, entry);
    const substitute = entry.kind === 'file' && workspace.stat(entry.path) && workspace.findSubstitute(entry.path);
    mount.bytes += substitute ? roundToPages(substitute.bytes.length) : bytes;
    mount.entries++;
  }
  return mount;
}

export async function planCopy(workspace: Workspace, signal: AbortSignal): Promise<WorkspaceCopy> {
  const mounts: WritableMount[] = [];
  for (const root of workspace.roots) mounts.push(await measureRoot(workspace, root, signal));
  return { workspace, mounts, warnings: [] };
}
