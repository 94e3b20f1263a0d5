/** Turns a run's edits into a change set, applies or holds it, and reports the result to the caller. */
import { join } from 'node:path';
import type { Meta } from '../broker/envelope.ts';
import type { EventLog } from '../broker/event-log.ts';
import type { Edit } from '../broker/files/edits.ts';
import type { ScannedFiles } from '../broker/files/scan.ts';
import type { VirtualFs } from '../broker/files/virtual-fs.ts';
import type { Workspace } from '../broker/workspace/workspace.ts';
import { timeSliced } from '../concurrency.ts';
import { SandboxError } from '../errors.ts';
import { formatPathList } from '../paths.ts';
import { toStoreError } from '../store/database.ts';
import { type Author, type Change, type ChangeSet, describeReason, toChangedFiles } from './change-set.ts';
import type { ChangeSets, SavingSignals } from './change-sets.ts';
import { formatDryRunHint, formatHeldHint } from './hints.ts';
import { decideWhatToHold, type Permissions, type RunStatus } from './hold.ts';
import { HalfAppliedError } from './journal.ts';
import { type ExplainUnknown, planChanges } from './plan.ts';
import type { Roots } from './roots.ts';
import type { ContentSource } from './staging.ts';

/** What a run left in its working directory. */
export interface RunOutput {
  tree: VirtualFs;
  files: ScannedFiles;
  edits: Edit[];
  status: RunStatus;
}

/** The call whose changes are saved. */
export interface SaveContext extends Pick<ChangeSet, 'id' | 'skill' | 'digest' | 'caller'> {
  /** Where the skill came from. See `Author`. */
  origin: string;
  /** The caller is a model, which cannot run the commands that deal with held changes. */
  forAgent: boolean;
  isFromLauncher?: boolean;
  changeSets: ChangeSets;
  stateDir: string;
  eventLog: EventLog;
  signals: SavingSignals;
}

interface Destination extends Permissions {
  /** The absolute path of the output directory, as it is reported to the caller. */
  outDir: string;
  /** Its `folder` is `outDir` with symbolic links resolved. */
  roots: Roots;
  /** The caller named the directory, as opposed to getting a default. */
  isNamed: boolean;
}

/** If `error` is set, a call that succeeded fails with it. */
export type DeliveryResult = Pick<Meta, 'files' | 'changes' | 'outDir'> & { error?: SandboxError };
export const NO_CHANGES: DeliveryResult = { files: [], changes: null, outDir: null };

export const listUnsaved = (edits: Edit[]): Meta['files'] =>
  edits.flatMap(({ path, original, entry }) => toChangedFiles({ path, before: original, after: entry, saved: false }));

function createContentSource({ tree, files, edits }: RunOutput): ContentSource {
  const inodes = new Map<string, number>();
  for (const { path } of edits) {
    const { entry, node } = files.get(path) ?? {};
    if (entry?.kind === 'file' && node) inodes.set(entry.sha256, node.inode);
  }
  return ({ sha256 }) => tree.tempFiles.contentOf(Number(inodes.get(sha256)));
}

async function markCredentials(changes: Change[], edits: Edit[], workspace: Workspace): Promise<void> {
  const sources = new Map(edits.map(({ path, source }) => [path, source]));
  for await (const change of timeSliced(changes))
    change.credentials = workspace.git.getSubstitute(
      sources.get(change.path) ?? join(workspace.dir, change.path),
    )?.credentials;
}

/** Returns the call's error if the run succeeded and nothing was saved. In the other cases a warning is enough. */
function reportHeld(context: SaveContext, set: ChangeSet, status: RunStatus, isPartial: boolean) {
  const reasons = set.reasons.map(describeReason).join('; and ');
  const message = `${isPartial ? 'Some' : 'All'} of the call's changes are held, because ${reasons}.`;
  const hint = formatHeldHint(context, set);
  const isInterrupted = set.reasons.some(({ kind }) => kind === 'interrupted');
  if (status === 'succeeded' && !isPartial && !isInterrupted)
    return new SandboxError('CHANGES_HELD', message, hint, { changeSetId: set.id });
  context.eventLog.warn(`${message} ${hint}`);
  return isInterrupted ? (context.signals.apply.reason as SandboxError) : undefined;
}

function summarize({ state, reasons, changes }: ChangeSet, edits: Edit[], outDir: string) {
  const originals = new Map(edits.map(({ path, original }) => [path, original]));
  return {
    // An input file that is saved to another directory is new there, but is reported as modified.
    files: changes.flatMap((change) =>
      toChangedFiles({ ...change, before: change.before ?? originals.get(change.path) }),
    ),
    changes: { state, reasons: reasons.map(describeReason) },
    outDir: changes.some(({ saved }) => saved) ? outDir : null,
  };
}

async function createChangeSet(context: SaveContext, output: RunOutput, target: Destination): Promise<DeliveryResult> {
  const { changeSets, id, skill, digest, caller, origin, eventLog, signals } = context;
  const { edits, files, status } = output;
  const { workspace } = output.tree;
  const { roots } = target;
  const author: Author = [origin, skill, caller];
  await changeSets.recover();
  const explainUnknown: ExplainUnknown = (path, entry) => {
    const absolute = join(roots.folder, path);
    // Even its own output is not replaced here: a skill that appends to a hidden file would drop the earlier content.
    if (workspace?.dir === roots.folder) return workspace.isUnseen(absolute) ? 'hidden' : 'conflict';
    return changeSets.records.isOutputOf(author, absolute, entry) ? 'own-output' : 'overwrite';
  };
  const plan = await planChanges(edits, files, roots, explainUnknown, signals.hold);
  const { changes, preview, isFresh, outsideLinks } = plan;
  if (outsideLinks.length > 0)
    eventLog.warn(`Links that lead out of the folder are never saved: ${formatPathList(outsideLinks)}.`);
  if (changes.length === 0) return NO_CHANGES;

  if (workspace) await markCredentials(changes, edits, workspace);
  const dropped = workspace?.dir === roots.folder ? workspace.git.droppedFromIndex : [];
  if (dropped.length > 0) plan.reasons.push({ kind: 'hidden-in-git', paths: dropped });
  const source = createContentSource(output);
  const { reasons, toApply, isPartial } = await decideWhatToHold(plan, status, { source, workspace }, target);
  const draft = {
    ...{ id, skill, digest, caller, reasons, changes, createdAt: Date.now() },
    ...{ ...roots, isFresh, isNewFolder: preview.host.kindOf('') === undefined },
    isWorkspace: workspace?.dir === roots.folder,
    author: target.isNamed ? author : undefined,
  };
  const set = await changeSets.create(draft, toApply, source, signals);

  const summary = summarize(set, edits, target.outDir);
  if (set.state !== 'held' || status === 'retried') return summary;
  if (target.isDryRun) {
    const { formatDiff } = await import('./diff.ts');
    // A model gets no diff, which could quote a file in the output folder that it was never given.
    const shown = !context.forAgent && { diff: await formatDiff(changes, preview.host, source, workspace) };
    return {
      ...summary,
      changes: eventLog.redact({ ...summary.changes, ...shown, hint: formatDryRunHint(context, set) }),
    };
  }
  // If applying failed, the set has gained a reason and is held whole.
  return { ...summary, error: reportHeld(context, set, status, isPartial && set.reasons.length <= reasons.length) };
}

/** Never rejects: the skill has run, so its result must reach the caller whatever happens to its files. */
export async function saveChanges(call: SaveContext, output: RunOutput, target: Destination): Promise<DeliveryResult> {
  try {
    return await createChangeSet(call, output, target);
  } catch (error) {
    const { code, message: cause, hint } = toStoreError(call.stateDir, error);
    const isHalfApplied = error instanceof HalfAppliedError;
    const message = isHalfApplied ? cause : `The call's files could be neither saved nor held. ${cause}`;
    // A run that failed is reported with its own error, which would hide this one.
    if (output.status !== 'succeeded') call.eventLog.warn(message);
    return {
      files: listUnsaved(output.edits),
      changes: { state: isHalfApplied ? 'held' : 'discarded', reasons: [cause] },
      outDir: null,
      error: new SandboxError(code, message, hint),
    };
  }
}
