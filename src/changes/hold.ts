/** Decides which of a run's changes are applied at once, and why the others are held for a person to review. */
import { collectAncestors, parentOf } from '../broker/files/fs-entry.ts';
import type { Workspace } from '../broker/workspace/workspace.ts';
import { type Change, type HoldReason, isDestructive, RETENTION, sizeOf } from './change-set.ts';
import { findReservedChanges, type ReservedPaths } from './permissions.ts';
import type { ChangePlan } from './plan.ts';
import type { ContentSource } from './staging.ts';

/** `retried`: the run failed, and a retry or a fallback follows. `stopped`: it was cut short, as by a limit. */
export type RunStatus = 'succeeded' | 'failed' | 'retried' | 'stopped';

export interface PendingChanges extends Pick<ChangePlan, 'preview' | 'changes'> {
  source: ContentSource;
  workspace: Workspace | undefined;
  /** False if the changes would be held whatever a person answered, so that nobody is asked in vain. */
  mayAsk: boolean;
}

export interface Permissions {
  reserved: ReservedPaths;
  isDryRun: boolean;
  /** A workspace that the policy does not let the skill change. */
  readOnlyDir: string | undefined;
  /** Returns the changes to protected paths that the call has no permission for. */
  approveProtected(pending: PendingChanges): Promise<Change[]>;
}

interface HoldDecision {
  /** Empty if nothing is held. */
  reasons: HoldReason[];
  toApply: Change[];
  /** Only the reserved and protected paths are held, and the other changes are applied. */
  isPartial: boolean;
}

function explainStatus(status: RunStatus, changes: Change[]): HoldReason[] {
  if (status === 'stopped') return [{ kind: 'stopped' }];
  return status === 'retried' || (status === 'failed' && changes.some(isDestructive)) ? [{ kind: 'failed' }] : [];
}

/** Returns the changes that need no permission. A directory with only restricted contents is left out too. */
function omitRestricted(changes: Change[]): Change[] {
  const restricted = new Set<string>();
  // The changes are sorted, so a directory comes before its contents.
  for (const { path, restriction } of changes) if (restriction || restricted.has(parentOf(path))) restricted.add(path);
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  const leaves = changes.flatMap(({ path }) => (parents.has(path) || restricted.has(path) ? [] : path));
  const wanted = collectAncestors(leaves).union(new Set(leaves));
  return changes.filter(({ path }) => wanted.has(path));
}

/** Also sets `restriction` on each of the plan's changes that the call may not make. */
export async function decideWhatToHold(
  plan: ChangePlan,
  status: RunStatus,
  contents: Pick<PendingChanges, 'source' | 'workspace'>,
  permissions: Permissions,
): Promise<HoldDecision> {
  const { changes, preview } = plan;
  const reasons = [...explainStatus(status, changes), ...plan.reasons];
  // Deleting costs a skill nothing, and the next call would evict a set of this size, together with the only copies.
  const lostBytes = changes.filter(isDestructive).reduce((sum, { before }) => sum + sizeOf(before), 0);
  if (lostBytes > RETENTION.bytes) reasons.push({ kind: 'too-large' });
  if (permissions.isDryRun) reasons.unshift({ kind: 'dry-run' });
  if (permissions.readOnlyDir === preview.host.root) reasons.push({ kind: 'read-only' });
  // A new or empty directory has no files of the user's to damage, so ordinary files need not wait for restricted ones.
  const isPartial = plan.isFresh && reasons.length === 0;

  const reserved = await findReservedChanges(preview, changes, permissions.reserved);
  const mayAsk = status === 'succeeded' && reasons.length === 0 && (isPartial || reserved.length === 0);
  const unapproved = await permissions.approveProtected({ preview, changes, ...contents, mayAsk });
  for (const change of reserved) change.restriction = 'reserved';
  for (const change of unapproved) change.restriction ??= 'protected';
  for (const kind of ['reserved', 'protected'] as const) {
    const paths = changes.filter(({ restriction }) => restriction === kind).map(({ path }) => path);
    if (paths.length > 0) reasons.push({ kind, paths });
  }

  if (reasons.length === 0) return { reasons, toApply: changes, isPartial };
  return { reasons, toApply: isPartial ? omitRestricted(changes) : [], isPartial };
}
