/** Lists, shows, applies, undoes, discards and exports change sets. These operations are never exposed to a model. */
import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import { CHANGE_SET_STATES, type ChangedFile, type ChangeSetState } from '../broker/envelope.ts';
import { type ChangeSet, describeReason, toChangedFiles } from '../changes/change-set.ts';
import { exportFiles } from '../changes/export.ts';
import { hasUnknownOriginal } from '../changes/hints.ts';
import { HostDir } from '../changes/host-dir.ts';
import { ConflictError } from '../changes/journal.ts';
import { findReservedChanges, findSkillStateDirs } from '../changes/permissions.ts';
import { DirPreview } from '../changes/preview.ts';
import { findReservedPaths } from '../changes/reserved-paths.ts';
import { describeCause, invalidInput, SandboxError } from '../errors.ts';
import { formatPathList, isWithin, resolveRealPath } from '../paths.ts';
import { validateOptions } from '../runtime/call.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { toChangesFingerprint } from '../store/approvals.ts';
import { toIsoTime } from '../units.ts';
import type { ActorOptions } from './validation.ts';
import { actorName, actorShape, limitSchema, notFound, reasonSchema, requireText, resolveId } from './validation.ts';

export interface ChangeSetSummary {
  /** The call that made the changes. */
  executionId: string;
  state: ChangeSetState;
  /** Why the change set is held. */
  reasons: string[];
  skill: string;
  digest: string;
  caller: string;
  /** The output folder, to which the paths in `files` are relative. */
  folder: string;
  files: ChangedFile[];
  createdAt: string;
  /** After this time, the change set can no longer be applied or undone. */
  expiresAt: string;
}

/** In each method, `id` is an execution id or a unique prefix of one. */
export interface Changes {
  /** Newest first. By default, returns up to 50. */
  list(filter?: { state?: ChangeSetState; limit?: number }): Promise<ChangeSetSummary[]>;
  /** `diff` is a unified diff. It contains untrusted text, including control characters. */
  show(id: string): Promise<ChangeSetSummary & { diff: string }>;
  /** Applies a held or undone set. `remember` allows this version to write its own dot-folder in later calls. */
  apply(id: string, options?: ActorOptions & { remember?: boolean; reason?: string }): Promise<ChangeSetSummary>;
  /** Restores the files that an applied set replaced or deleted, and removes those that it created. */
  undo(id: string): Promise<ChangeSetSummary>;
  /** Deletes the stored files of a set that is held or undone. */
  discard(id: string): Promise<ChangeSetSummary>;
  /** Copies the call's files, or with `original` the files that it replaced, to a new folder. The set is unchanged. */
  export(id: string, folder: string, options?: { original?: boolean }): Promise<ChangeSetSummary>;
}

function summarize(set: ChangeSet): ChangeSetSummary {
  const { id: executionId, state, skill, digest, caller, folder } = set;
  const reasons = set.reasons.map(describeReason);
  const files = set.changes.flatMap(toChangedFiles);
  const [createdAt, expiresAt] = [toIsoTime(set.createdAt), toIsoTime(set.expiresAt)];
  return { executionId, state, reasons, skill, digest, caller, folder, files, createdAt, expiresAt };
}

function requireState({ id, state }: ChangeSet, verb: string, allowed: ChangeSetState[]): void {
  if (allowed.includes(state)) return;
  const message = `The change set ${id} is ${state}, so it cannot be ${verb}. Nothing was changed.`;
  throw invalidInput(message, `Only a change set that is ${allowed.join(' or ')} can be ${verb}.`);
}

/** `exportFlags` is added to the suggested `changes export` command, to select the files that could not be written. */
function toApplyError(set: ChangeSet, error: unknown, exportFlags: string): SandboxError {
  const { id, folder } = set;
  if (error instanceof SandboxError) return error;
  const elsewhere = `\`sandbox changes export ${id} FOLDER${exportFlags}\` copies the files to a new folder`;
  if (!(error instanceof ConflictError)) {
    const message = `${folder} could not be written: ${describeCause(error)}. Nothing was changed.`;
    return new SandboxError('CHANGES_HELD', message, `Fix that and try again. Or ${elsewhere}.`);
  }
  const message = `Files in ${folder} have changed since: ${formatPathList(error.paths)}. Nothing was changed.`;
  const remedy = hasUnknownOriginal(set)
    ? 'If it is safe to repeat, run the call again on the present files.'
    : 'If a later call changed them, undo its change set first (see `sandbox changes list`).';
  const hint = `${remedy} Otherwise, ${elsewhere}, from which you can merge them.`;
  return new SandboxError('CHANGES_HELD', message, hint, { paths: error.paths });
}

/** Rejects changes to paths that are reserved (state, policies, skills) now, or that were when the call ran. */
async function requireNotReserved(services: RuntimeServices, set: ChangeSet): Promise<void> {
  const { id, folder, changes } = set;
  const unsaved = changes.filter(({ saved }) => !saved);
  const ownFiles = changes.flatMap(({ path, saved }) => (saved ? join(folder, path) : []));
  const isRemoteCallerDir = isWithin(await resolveRealPath(services.store.filesDir()), folder);
  const preview = new DirPreview(new HostDir(set), unsaved);
  const now = isRemoteCallerDir
    ? []
    : await findReservedChanges(preview, unsaved, await findReservedPaths(services, [], ownFiles));
  const before = unsaved.filter(({ restriction }) => restriction === 'reserved');
  const paths = Array.from(new Set([...before, ...now]), ({ path }) => path);
  if (paths.length === 0) return;
  throw new SandboxError(
    'PERMISSION_DENIED',
    `The change set cannot be applied, because ${describeReason({ kind: 'reserved', paths })}. Nothing was changed.`,
    `\`sandbox changes export ${id} FOLDER\` copies its files to a new folder.`,
    { paths },
  );
}

export function createChangeOperations(services: RuntimeServices): Changes {
  const { changes: sets, store } = services;
  const { records } = sets;
  async function find(raw: string): Promise<ChangeSet> {
    await sets.recover();
    const id = resolveId(raw, 'change set', records, 'changes');
    const set = records.get(id);
    if (set) return set;
    throw notFound('change set', id, 'changes');
  }

  /** A queued question about the set needs no answer once the set has been applied or discarded. */
  function closeQuestion({ id }: ChangeSet, approved: boolean, options: ActorOptions & { reason?: string } = {}): void {
    const { approvals } = store;
    const [pending] = approvals.findActive(toChangesFingerprint(id)).filter(({ state }) => state === 'pending');
    if (!pending) return;
    const { reason = null } = options;
    const answer = { approved, kinds: pending.kinds, by: actorName(options), at: toIsoTime(Date.now()), reason };
    approvals.answer(pending, answer, approved ? 'approved' : 'denied');
    if (approved) approvals.consume(pending.id, id);
  }

  return {
    async list(filter = {}) {
      validateOptions({ state: z.enum(CHANGE_SET_STATES), limit: limitSchema }, filter, 'list(filter)');
      await sets.recover();
      return records.list(filter.state, filter.limit ?? 50).map(summarize);
    },
    async show(id) {
      const set = await find(id);
      const { formatDiff } = await import('../changes/diff.ts');
      return {
        ...summarize(set),
        diff: await formatDiff(set.changes, new HostDir(set), records.blobsOf(set.id).read),
      };
    },
    async apply(id, options = {}) {
      validateOptions({ ...actorShape, remember: z.boolean(), reason: reasonSchema }, options, 'apply(id, options)');
      const set = await find(id);
      requireState(set, 'applied', ['held', 'undone']);
      await requireNotReserved(services, set);
      const dotFolders = findSkillStateDirs(set.changes.filter(({ restriction }) => restriction));
      if (options.remember && dotFolders.length === 0) {
        const hint =
          "Only a skill's own dot-folder can be remembered, not git's, an agent's, an editor's or a shell's.";
        throw invalidInput('This change set has no folder to remember. Nothing was changed.', hint);
      }
      const applied = await sets.apply(set).catch((error) => Promise.reject(toApplyError(set, error, '')));
      const grant = { skill: set.skill, digest: set.digest, kind: 'files', by: actorName(options) } as const;
      const paths = dotFolders.map((name) => join(set.folder, name));
      if (options.remember) store.approvals.remember(grant, paths);
      closeQuestion(set, true, options);
      return summarize(applied);
    },
    async undo(id) {
      const set = await find(id);
      // A held set can be undone if its unprotected files were saved.
      const isPartlySaved = set.state === 'held' && set.changes.some(({ saved }) => saved);
      if (!isPartlySaved) requireState(set, 'undone', ['applied']);
      return summarize(await sets.undo(set).catch((error) => Promise.reject(toApplyError(set, error, ' --original'))));
    },
    async discard(id) {
      const set = await find(id);
      requireState(set, 'discarded', ['held', 'undone']);
      const discarded = await sets.discard(set);
      closeQuestion(set, false);
      return summarize(discarded);
    },
    async export(id, folder, options = {}) {
      validateOptions({ original: z.boolean() }, options, 'export(id, folder, options)');
      const set = await find(id);
      const destination = await resolveRealPath(resolve(requireText(folder, 'The folder')));
      requireState(set, 'exported', ['applied', 'held', 'undone']);
      if ((await findReservedPaths(services)).has(join(destination, 'file'))) {
        const message = `${folder} is inside the state directory or a skill, where calls' files cannot be written.`;
        throw new SandboxError('PERMISSION_DENIED', message, 'Name another folder.');
      }
      if (options.original && hasUnknownOriginal(set)) {
        const message = 'A file changed on the host during the call, and its earlier content was never stored.';
        throw invalidInput(message, "Leave out --original to get the call's own files.");
      }
      const side = options.original ? 'before' : 'after';
      await exportFiles(set, side, records.blobsOf(set.id), destination).catch((error) => {
        if (error instanceof SandboxError) throw error;
        throw invalidInput(`${folder} could not be written: ${describeCause(error)}.`, 'Name a new or empty folder.');
      });
      return summarize(set);
    },
  };
}
