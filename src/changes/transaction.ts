/** Applies or undoes a change set atomically: check for conflicts, back up, stage, write the journal, then rename. */
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { mkdir, realpath, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { ChangeSetState } from '../broker/envelope.ts';
import { type FileEntry, type FsEntry, hasSameContent, isSameEntry, parentOf } from '../broker/files/fs-entry.ts';
import { timeSliced } from '../concurrency.ts';
import { lockDir } from '../dir-lock.ts';
import { SandboxError, tryOrUndefined } from '../errors.ts';
import { resolveRealPath, STAGING_PREFIX } from '../paths.ts';
import { toStoreError } from '../store/database.ts';
import type { Store } from '../store/store.ts';
import { type Change, type ChangeSet, isDestructive, type Owner } from './change-set.ts';
import { HostDir, type HostEntry, lstatIfExists, toStamp } from './host-dir.ts';
import {
  ConflictError,
  finishJournal,
  HalfAppliedError,
  type Journal,
  locateStaged,
  type PathUpdate,
  planSteps,
  runJournal,
  type StagingDirs,
} from './journal.ts';
import type { ChangeSetRecords, PendingTransaction } from './records.ts';
import type { Roots } from './roots.ts';
import { type ContentSource, stage } from './staging.ts';

export interface TransactionRequest {
  direction: 'apply' | 'undo';
  /** The changes of the set to apply or reverse. */
  changes: Change[];
  /** The set's state afterwards. */
  state: ChangeSetState;
  /** Default: the contents that are stored with the set. */
  source?: ContentSource;
  /** It has no effect once the journal is written. */
  signal?: AbortSignal;
}

interface CheckedChange {
  change: Change;
  found: HostEntry | undefined;
  /** What will be at the path afterwards. */
  target: FsEntry | undefined;
}

/** The journal that a transaction has committed to. */
type Progress = { running?: Journal };

export const changeSetBusyError = () =>
  new SandboxError('OVERLOADED', 'Another command is working on this change set.', 'Try again shortly.');

const INDEX_LOCK_WAIT_MS = 2000;
const REMOVE_ALL = { recursive: true, force: true, maxRetries: 5 };

function removeStaging(staging: StagingDirs): void {
  for (const dir of staging) if (dir) rmSync(dir, REMOVE_ALL);
}

/** A rename cannot cross file systems, so files are staged in each root itself, or beside the folder if it is new. */
function chooseStaging({ folder, gitDir }: Roots, toUpdate: CheckedChange[]): StagingDirs {
  const name = STAGING_PREFIX + randomUUID();
  const staging = join(existsSync(folder) ? folder : dirname(folder), name);
  return gitDir && toUpdate.some(({ change }) => change.path.startsWith('../'))
    ? [staging, join(gitDir, name)]
    : [staging];
}

/** Permission bits that the user has changed in the meantime stay as the user set them. */
function keepUserModeChanges(target: FsEntry | undefined, expected: FsEntry | undefined, found: FsEntry | undefined) {
  if (target?.kind !== 'file' || expected?.kind !== 'file' || found?.kind !== 'file') return target;
  const changed = expected.mode ^ found.mode;
  return { ...target, mode: (target.mode & ~changed) | (found.mode & changed) };
}

/** An editor's `git status` locks the index briefly. A git that keeps the lock would overwrite the new index later. */
async function waitUntilGone(lock: string): Promise<boolean> {
  for (const deadline = Date.now() + INDEX_LOCK_WAIT_MS; existsSync(lock); await setTimeout(10))
    if (Date.now() > deadline) return false;
  return true;
}

/** Throws a `ConflictError` if a path has neither its content from before the change nor its content from after it. */
async function checkForConflicts(
  roots: Roots,
  { direction, changes, signal }: TransactionRequest,
): Promise<CheckedChange[]> {
  const host = new HostDir(roots);
  if ((await resolveRealPath(roots.folder)) !== roots.folder) throw new ConflictError(['.']);
  if (roots.gitDir && (await realpath(roots.gitDir).catch(() => undefined)) !== roots.gitDir)
    throw new ConflictError([String(host.gitRoot)]);
  const [checked, conflicts]: [CheckedChange[], string[]] = [[], []];
  for await (const change of timeSliced(changes, signal)) {
    const [from, to] = direction === 'apply' ? [change.before, change.after] : [change.after, change.before];
    if (isSameEntry(from, to)) continue;
    const lock = to?.kind === 'file' && to.gitIndex && `${change.path}.lock`;
    if (lock && !(await waitUntilGone(join(roots.folder, lock)))) conflicts.push(lock);
    const found = await host.read(change.path);
    if (host.rootOf(change.path) === undefined || (found && !found.entry)) conflicts.push(change.path);
    else if (hasSameContent(found?.entry, from))
      checked.push({ change, found, target: keepUserModeChanges(to, from, found?.entry) });
    else if (hasSameContent(found?.entry, to)) checked.push({ change, found, target: found?.entry });
    else conflicts.push(change.path);
  }
  if (conflicts.length > 0) throw new ConflictError(conflicts);
  return checked;
}

const ownerOf = ({ stats }: HostEntry): Owner => [Number(stats.uid), Number(stats.gid)];

const toPathUpdate = ({ change: { path }, found, target }: CheckedChange): PathUpdate => ({
  path,
  stamp: found && !found.stats.isDirectory() ? toStamp(found.stats) : undefined,
  gitIndex: found?.entry?.kind === 'file' ? found.entry.gitIndex : undefined,
  to: !target ? 'nothing' : target.kind === 'directory' ? 'directory' : 'other',
});

/** The changed folders that the call has seen. One that it knew nothing of keeps its write protection. */
const listKnownDirs = ({ changes, isWorkspace }: ChangeSet): Set<string> =>
  new Set(
    changes.flatMap((change) => (isWorkspace || isDestructive(change) ? [parentOf(change.path), change.path] : [])),
  );

export class Transactions {
  readonly #records: ChangeSetRecords;
  readonly #store: Store;

  constructor(store: Store, records: ChangeSetRecords) {
    this.#store = store;
    this.#records = records;
  }

  /** Returns the updated set. After any error other than `HalfAppliedError`, the folder is unchanged. */
  async run(set: ChangeSet, request: TransactionRequest): Promise<ChangeSet> {
    await this.recover();
    const checked = await checkForConflicts(set, request);
    const toUpdate = checked.filter(({ found, target }) => !isSameEntry(found?.entry, target));
    const result = this.#buildResult(set, request, checked);
    if (toUpdate.length === 0) return this.#records.save(result);

    const staging = chooseStaging(set, toUpdate);
    if (!this.#records.begin(set, staging)) throw changeSetBusyError();
    const { signal } = request;
    const progress: Progress = {};
    const cleanUpAtExit = () =>
      tryOrUndefined(() => {
        if (progress.running) finishJournal(progress.running);
        removeStaging(staging);
      });
    process.on('exit', cleanUpAtExit);
    try {
      await this.#backUp(set, toUpdate, signal);
      await mkdir(dirname(staging[0]), { recursive: true });
      const isApply = request.direction === 'apply';
      const items = toUpdate.flatMap(({ change, found, target: entry }) => {
        const replaced = found?.entry?.kind === 'file' ? ownerOf(found) : undefined;
        const owner = replaced ?? (isApply ? undefined : change.owner);
        const [dir, path] = locateStaged(set, staging, change.path);
        return entry ? { dir, path, entry, owner, isNew: isApply && !replaced } : [];
      });
      const source = request.source ?? this.#records.blobsOf(set.id).read;
      for (const dir of staging)
        if (dir)
          await stage(
            dir,
            items.filter((item) => item.dir === dir),
            source,
            signal,
          );
      const updates = toUpdate.map((item) => ({
        ...toPathUpdate(item),
        mode: !isApply && item.target?.kind === 'directory' ? item.target.mode : undefined,
      }));
      await this.#commit(result, staging, updates, progress, signal);
      await this.#cleanUp(set.id, staging, result);
      return result;
    } catch (error) {
      if (!(error instanceof HalfAppliedError)) await this.#cleanUp(set.id, staging, undefined);
      throw error;
    } finally {
      process.off('exit', cleanUpAtExit);
    }
  }

  /** Finishes each apply and undo that a dead process had committed to, and removes what it had only staged. */
  async recover(): Promise<void> {
    if (!this.#records.isUsed || !this.#records.pending().some((item) => this.#isAbandoned(item))) return;
    using _lock = await this.#lock();
    this.#finishInterrupted();
  }

  #buildResult(set: ChangeSet, { direction, changes, state }: TransactionRequest, checked: CheckedChange[]): ChangeSet {
    const [included, byChange] = [new Set(changes), new Map(checked.map((item) => [item.change, item]))];
    const updated = set.changes.map((change) => {
      if (!included.has(change)) return change;
      const { found, target } = byChange.get(change) ?? {};
      if (!byChange.has(change)) return { ...change, saved: direction === 'apply' };
      // Record what was actually found: that is what gets backed up, and what the opposite direction restores.
      if (direction === 'apply')
        return { ...change, before: found?.entry, owner: found && ownerOf(found), after: target, saved: true };
      const after = hasSameContent(found?.entry, change.after) ? found?.entry : change.after;
      return { ...change, after, saved: false };
    });
    return this.#records.withState({ ...set, changes: updated, reasons: state === 'held' ? set.reasons : [] }, state);
  }

  async #backUp({ id, folder }: ChangeSet, toUpdate: CheckedChange[], signal?: AbortSignal): Promise<void> {
    const files = new Map(
      toUpdate.flatMap((item) => (item.found?.entry?.kind === 'file' ? [[item.found.entry, toPathUpdate(item)]] : [])),
    );
    const pathOf = (entry: FileEntry) => join(folder, String(files.get(entry)?.path));
    const verify = (entry: FileEntry) => {
      const [{ path = '', stamp } = {}, stats] = [files.get(entry), lstatIfExists(pathOf(entry))];
      if (!stats || toStamp(stats) !== stamp) throw new ConflictError([path]);
    };
    const blobs = this.#records.blobsOf(id);
    try {
      for (const { found: { entry, index } = {} } of toUpdate)
        if (index && entry?.kind === 'file') await blobs.add([entry], () => index, { flush: true });
      await blobs.add([...files.keys()], pathOf, { verify, flush: true, signal });
    } catch (error) {
      throw error instanceof ConflictError ? error : toStoreError(this.#store.dir, error);
    }
  }

  async #commit(
    result: ChangeSet,
    staging: StagingDirs,
    updates: PathUpdate[],
    progress: Progress,
    signal?: AbortSignal,
  ): Promise<void> {
    using _lock = await this.#lock(signal);
    this.#finishInterrupted();
    const { id, folder } = result;
    const steps = await planSteps(result, updates, listKnownDirs(result));
    signal?.throwIfAborted();
    this.#records.writeJournal(id, { steps, result });
    try {
      progress.running = { roots: result, staging, steps };
      await runJournal(progress.running);
    } catch (error) {
      progress.running = undefined;
      if (error instanceof HalfAppliedError) throw error;
      try {
        this.#records.writeJournal(id, undefined);
      } catch {
        // The journal is still stored, so the next command applies it.
        throw new HalfAppliedError(folder, error);
      }
      throw error;
    }
  }

  /** Never throws, because the outcome is already decided. Anything left behind is removed later. */
  async #cleanUp(id: string, staging: StagingDirs, result: ChangeSet | undefined): Promise<void> {
    try {
      for (const dir of staging) if (dir) await rm(dir, REMOVE_ALL);
      await this.#records.endCooperatively(id, result);
    } catch {
      this.#store.retryLater(() => {
        removeStaging(staging);
        this.#records.end(id, result);
      });
    }
  }

  /** True if the owner has died, or if the journal is unfinished: its owner is then running it, or has failed to. */
  #isAbandoned({ owner, staging, commit }: PendingTransaction): boolean {
    return (commit !== undefined && existsSync(join(staging[0], 'old'))) || !this.#store.processes.isAlive(owner);
  }

  /** Call this under the lock, so that no journal is running. A journal that fails is retried next time. */
  #finishInterrupted(): void {
    for (const { id, staging, commit } of this.#records.pending().filter((item) => this.#isAbandoned(item))) {
      try {
        if (commit) finishJournal({ roots: commit.result, staging, steps: commit.steps });
        removeStaging(staging);
        this.#records.end(id, commit?.result);
      } catch {}
    }
  }

  /** Allows one commit at a time among all processes that share the state folder. */
  #lock(signal?: AbortSignal): Promise<Disposable> {
    return lockDir(this.#records.dir, signal).catch((error) => {
      throw toStoreError(this.#store.dir, error);
    });
  }
}
