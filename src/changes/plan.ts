/** Compares a run's edits with the current output folder, to find the changes to make and any conflicts. */
import { join, relative } from 'node:path';
import type { Edit } from '../broker/files/edits.ts';
import {
  collectAncestors,
  compareByPath,
  type FileEntry,
  type FsEntry,
  hasSameContent,
  OWNER_EXECUTE,
} from '../broker/files/fs-entry.ts';
import type { ScannedFiles } from '../broker/files/scan.ts';
import { timeSliced } from '../concurrency.ts';
import { isWithin, resolveRealPath } from '../paths.ts';
import { type Change, type HoldReason, isDestructive } from './change-set.ts';
import { HostDir } from './host-dir.ts';
import { DirPreview } from './preview.ts';
import type { Roots } from './roots.ts';

export interface ChangePlan {
  changes: Change[];
  preview: DirPreview;
  /** The output folder is new or empty, so no file of the user's is at risk. */
  isFresh: boolean;
  /** The reasons to hold the set that apply whatever permission the call has. */
  reasons: HoldReason[];
  /** Links that lead out of the folder. They are not among the changes. */
  outsideLinks: string[];
}

const PATH_REASONS = ['conflict', 'overwrite', 'hidden'] as const;
type PathReason = (typeof PATH_REASONS)[number];

/**
 * Says why the host has an entry that the run did not start with: it is the unchanged output of the same skill's earlier
 * call, which may be replaced, or else the reason to hold a set that replaces it.
 */
export type ExplainUnknown = (path: string, entry: FsEntry) => 'own-output' | PathReason;

/** A replaced file keeps its mode. It can gain the owner's execute bit, and a private input stays private. */
function withReplacedMode({ original }: Edit, after: FileEntry, replaced: FileEntry): FileEntry {
  const allowedBits = original?.kind === 'file' ? after.mode : 0o777;
  return { ...after, mode: (replaced.mode & allowedBits) | (after.mode & OWNER_EXECUTE) };
}

/** If an input file was named through a link, redirects its edit to the real file, if that is in the output folder. */
async function resolveLinkedEdits(edits: Edit[], dir: string): Promise<Edit[]> {
  const taken = new Set(edits.map(({ path }) => path));
  const moved: Edit[] = [];
  for (const edit of edits) {
    const { path, source, original, entry } = edit;
    const isFileEdit = entry?.kind === 'file' && original?.kind === 'file';
    const real = isFileEdit && source && isWithin(dir, source) && relative(dir, source);
    const isLinked = real && !taken.has(real) && (await resolveRealPath(join(dir, path))) === source;
    if (isLinked) taken.add(real);
    moved.push(isLinked ? { ...edit, path: real } : edit);
  }
  return moved;
}

/** `files` is everything that the run left in its working directory. */
export async function planChanges(
  rawEdits: Edit[],
  files: ScannedFiles,
  roots: Roots,
  explainUnknown: ExplainUnknown,
  signal?: AbortSignal,
): Promise<ChangePlan> {
  const [host, dir] = [new HostDir(roots), roots.folder];
  const edits = await resolveLinkedEdits(rawEdits, dir);
  const stray = edits.find(({ path }) => host.rootOf(path) === undefined || path === host.gitRoot);
  if (stray) throw new Error(`${JSON.stringify(stray.path)} is outside ${dir}.`);
  const planned = new Map<string, Change>();
  const blocked = new Map<string, PathReason>();

  const planEdit = async (edit: Edit) => {
    const { path, original, source, entry: after } = edit;
    const isInPlace = source === join(dir, path);
    const found = await host.read(path);
    const before = found?.entry;
    const change: Change = { path, before, after, saved: false };
    planned.set(path, change);
    if (found && !before) blocked.set(path, 'conflict');
    else if (isInPlace && hasSameContent(before, original)) {
      // Record the original mode, so that a `chmod` by the user during the call is noticed and kept.
      if (before?.kind === 'file' && after?.kind === 'file' && original?.kind === 'file')
        change.before = { ...before, mode: original.mode };
    } else if (isInPlace && !hasSameContent(before, after)) {
      change.before = original;
      blocked.set(path, 'conflict');
    } else if (before) {
      if (before.kind === 'file' && after?.kind === 'file') change.after = withReplacedMode(edit, after, before);
      const cause = isInPlace ? undefined : explainUnknown(path, before);
      if (!cause || cause === 'own-output') return;
      if (hasSameContent(before, after)) change.after = before;
      else blocked.set(path, cause);
    }
  };

  for await (const edit of timeSliced(edits, signal)) await planEdit(edit);
  // The parents of a changed file may be unchanged in the sandbox, and yet be missing from the output folder.
  for (const path of collectAncestors(edits.flatMap(({ path, entry }) => (entry ? path : [])))) {
    if (path !== (host.rootOf(path) ?? path) && !planned.has(path) && host.kindOf(path) !== 'directory')
      await planEdit({ path, entry: files.get(path)?.entry ?? { kind: 'directory', mode: 0o755 } });
  }

  const all = [...planned.values()].sort(compareByPath);
  const withAllLinks = new DirPreview(host, all);
  const outside = new Set<Change>();
  for await (const change of timeSliced(all)) if (withAllLinks.leadsOutside(change)) outside.add(change);
  const changes = all.filter((change) => !outside.has(change));
  const outsideLinks = [...outside].map(({ path }) => path);
  const reasons: HoldReason[] = [
    ...PATH_REASONS.map((kind) => ({
      kind,
      paths: changes.flatMap(({ path }) => (blocked.get(path) === kind ? path : [])),
    })),
    // The skill may have renamed one of the user's own links. Without the new link, that would be a plain deletion.
    { kind: 'link-outside' as const, paths: all.some(isDestructive) ? outsideLinks : [] },
  ].filter(({ paths }) => paths.length > 0);
  const preview = new DirPreview(host, changes);
  return { changes, preview, isFresh: host.isEmpty(), reasons, outsideLinks };
}
