/** Makes a change set of a run's edits, and applies it or holds it. */
import { join } from 'node:path';
import { approveFiles } from '../approvals/protected-changes.ts';
import type { PlannedRun } from '../approvals/request.ts';
import type { Meta } from '../broker/envelope.ts';
import type { Edit } from '../broker/files/edits.ts';
import { collectAncestors, parentOf } from '../broker/files/fs-entry.ts';
import type { ScannedFiles } from '../broker/files/scan.ts';
import type { VirtualFs } from '../broker/files/virtual-fs.ts';
import { quoteForShell } from '../display-text.ts';
import { SandboxError } from '../errors.ts';
import { defaultStateDir, formatPathList } from '../paths.ts';
import type { Execution, ResolvedCall, RuntimeServices } from '../runtime/services.ts';
import { toStoreError } from '../store/database.ts';
import {
  type Author,
  type Change,
  type ChangeSet,
  describeReason,
  type HoldReason,
  isDestructive,
  toChangedFiles,
} from './change-set.ts';
import { HalfAppliedError } from './journal.ts';
import { findReservedChanges, type ReservedPaths } from './permissions.ts';
import { planChanges } from './plan.ts';
import type { ContentSource } from './staging.ts';

/** `error` takes the place of a success. */
export type DeliveryResult = Pick<Meta, 'files' | 'changes' | 'outDir'> & { error?: SandboxError };
export const NO_CHANGES: DeliveryResult = { files: [], changes: null, outDir: null };

export interface RunOutput {
  tree: VirtualFs;
  files: ScannedFiles;
  edits: Edit[];
  /** The output folder as the caller named it, and its real path. */
  outDir: string;
  folder: string;
  reserved: ReservedPaths;
  /** `retried`: it failed, and another run or a fallback follows. */
  ending: 'succeeded' | 'failed' | 'retried' | 'stopped';
  question: PlannedRun;
}

/** A fallback's envelope carries the id of the call that it answers for, and so does its change set. */
export const changeSetIdOf = ({ purpose, parent, meta }: Execution): string =>
  purpose === 'fallback' && parent ? changeSetIdOf(parent.execution) : meta.executionId;

function createContentSource({ tree, files, edits }: RunOutput): ContentSource {
  const inodes = new Map<string, number>();
  for (const { path } of edits) {
    const { entry, node } = files.get(path) ?? {};
    if (entry?.kind === 'file' && node) inodes.set(entry.sha256, node.inode);
  }
  return ({ sha256 }) => tree.tempFiles.pathOf(Number(inodes.get(sha256)));
}

/** The commands that deal with a held set. An agent cannot run them, so it is told to ask. */
function formatHeldHint(
  { store }: RuntimeServices,
  { execution: { call } }: ResolvedCall,
  { id, reasons }: ChangeSet,
): string {
  const state = store.dir === defaultStateDir() || call.forAgent ? '' : ` --state ${quoteForShell(store.dir)}`;
  const command = (words: string) => `\`sandbox changes ${words}${state}\``;
  const isBlocked = reasons.some(({ kind }) => kind === 'conflict' || kind === 'reserved');
  const steps = `review them with ${command(`show ${id}`)}, then run ${command(`apply ${id}`)}`;
  const otherwise = isBlocked ? `. Where that is refused, ${command(`export ${id} FOLDER`)} copies them elsewhere` : '';
  return `${call.forAgent ? 'Do not repeat the call. Ask the user to' : 'To save them,'} ${steps}${otherwise}.`;
}

function report(
  services: RuntimeServices,
  resolved: ResolvedCall,
  set: ChangeSet,
  output: RunOutput,
  isPartial: boolean,
): DeliveryResult {
  const { id, state, changes } = set;
  const reasons = set.reasons.map(describeReason);
  const existed = new Map(output.edits.map(({ path, original }) => [path, original]));
  const delivered: DeliveryResult = {
    // An input that is saved to another folder is new there, and is still the caller's file, modified.
    files: changes.flatMap((change) =>
      toChangedFiles({ ...change, before: change.before ?? existed.get(change.path) }),
    ),
    changes: { state, reasons },
    outDir: changes.some(({ saved }) => saved) ? output.outDir : null,
  };
  if (state !== 'held' || output.ending === 'retried') return delivered;
  const message = `${isPartial ? 'Some' : 'All'} of the call's changes are held, because ${reasons.join('; and ')}.`;
  const hint = formatHeldHint(services, resolved, set);
  if (output.ending === 'succeeded' && !isPartial)
    return { ...delivered, error: new SandboxError('CHANGES_HELD', message, hint, { changeSetId: id }) };
  resolved.execution.eventLog.warn(`${message} ${hint}`);
  return delivered;
}

async function applyOrHold(
  services: RuntimeServices,
  resolved: ResolvedCall,
  output: RunOutput,
): Promise<DeliveryResult> {
  const { execution, skill, origin } = resolved;
  const { call, eventLog } = execution;
  const { folder, ending } = output;
  const { records } = services.changes;
  const author: Author = [origin, skill.name, call.caller];
  await services.changes.recover();
  const plan = await planChanges(output.edits, output.files, folder, (path, entry) =>
    records.isOutputOf(author, join(folder, path), entry),
  );
  const { changes, preview, isFresh, outsideLinks } = plan;
  if (outsideLinks.length > 0)
    eventLog.warn(`Links that lead out of the folder are never saved: ${formatPathList(outsideLinks)}.`);
  if (changes.length === 0) return NO_CHANGES;

  const reasons: HoldReason[] = [...plan.reasons];
  if (ending === 'stopped') reasons.unshift({ kind: 'stopped' });
  else if (ending === 'retried' || (ending === 'failed' && changes.some(isDestructive)))
    reasons.unshift({ kind: 'failed' });
  // In a new or empty folder nothing of the user's is at stake, so the ordinary files need not wait for the others.
  const isPartial = isFresh && reasons.length === 0;

  const source = createContentSource(output);
  const reserved = await findReservedChanges(preview, changes, output.reserved);
  const mayAsk = ending === 'succeeded' && reasons.length === 0 && (isPartial || reserved.length === 0);
  const unapproved = await approveFiles(services, resolved, {
    preview,
    changes,
    source,
    mayAsk,
    question: output.question,
  });
  for (const change of reserved) change.restriction = 'reserved';
  for (const change of unapproved) change.restriction ??= 'protected';
  for (const kind of ['reserved', 'protected'] as const) {
    const paths = changes.flatMap(({ path, restriction }) => (restriction === kind ? path : []));
    if (paths.length > 0) reasons.push({ kind, paths });
  }

  const draft = {
    ...{ id: changeSetIdOf(execution), folder, isFresh, isNewFolder: preview.host.kindOf('') === undefined },
    ...{ skill: skill.name, digest: skill.digest, caller: call.caller, reasons, changes, createdAt: Date.now() },
    author: call.outDir ? author : undefined,
  };
  const saving = reasons.length === 0 ? changes : isPartial ? withoutRestricted(changes) : [];
  const set = await services.changes.create(draft, saving, source);
  // A set that could not be applied has gained a reason, and is held whole.
  return report(services, resolved, set, output, isPartial && set.reasons.length <= reasons.length);
}

/** Never rejects: the skill has run, so its result must reach the caller whatever becomes of its files. */
export async function saveChanges(
  services: RuntimeServices,
  resolved: ResolvedCall,
  output: RunOutput,
): Promise<DeliveryResult> {
  try {
    return await applyOrHold(services, resolved, output);
  } catch (error) {
    const { code, message: cause, hint } = toStoreError(services.store.dir, error);
    const isPending = error instanceof HalfAppliedError;
    const message = isPending ? cause : `The call's files could be neither saved nor held. ${cause}`;
    if (output.ending !== 'succeeded') resolved.execution.eventLog.warn(message);
    return {
      files: listUnsaved(output.edits),
      changes: { state: isPending ? 'held' : 'discarded', reasons: [cause] },
      outDir: null,
      error: new SandboxError(code, message, hint),
    };
  }
}

export const listUnsaved = (edits: Edit[]): Meta['files'] =>
  edits.flatMap(({ path, original, entry }) => toChangedFiles({ path, before: original, after: entry, saved: false }));

/** The changes that need no permission. A folder that would hold only restricted ones waits with them. */
function withoutRestricted(changes: Change[]): Change[] {
  const restricted = new Set<string>();
  // A folder comes before what it holds.
  for (const { path, restriction } of changes) if (restriction || restricted.has(parentOf(path))) restricted.add(path);
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  const free = changes.flatMap(({ path }) => (parents.has(path) || restricted.has(path) ? [] : path));
  const wanted = collectAncestors(free).union(new Set(free));
  return changes.filter(({ path }) => wanted.has(path));
}
