/** Manages change sets. A set is first applied or held, and can later be applied, undone or discarded. */
import { rmdir } from 'node:fs/promises';
import type { FileEntry } from '../broker/files/fs-entry.ts';
import { describeCause } from '../errors.ts';
import type { Store } from '../store/store.ts';
import type { Change, ChangeSet, HoldReason, NewChangeSet } from './change-set.ts';
import { findObjectsStillNeeded, findPackedRefs } from './git.ts';
import { HostDir } from './host-dir.ts';
import { ConflictError, HalfAppliedError } from './journal.ts';
import { ChangeSetRecords } from './records.ts';
import type { ContentSource } from './staging.ts';
import { changeSetBusyError, Transactions } from './transaction.ts';

/** Once `apply` is aborted, changes are held instead of applied. Once `hold` is aborted too, they are discarded. */
export interface SavingSignals {
  apply: AbortSignal;
  hold: AbortSignal;
}

const listNewFiles = (changes: Change[]): FileEntry[] =>
  changes.flatMap(({ after }) => (after?.kind === 'file' ? after : []));

export class ChangeSets {
  readonly records: ChangeSetRecords;
  readonly #store: Store;
  readonly #transactions: Transactions;

  constructor(store: Store) {
    this.records = new ChangeSetRecords(store);
    this.#store = store;
    this.#transactions = new Transactions(store, this.records);
  }

  /** Finishes or cleans up the saves of processes that died while saving. */
  recover(): Promise<void> {
    return this.#transactions.recover();
  }

  /** Runs when a process starts. Never rejects: the first call that needs the store reports any problem with it. */
  async cleanUp(): Promise<void> {
    try {
      await this.recover();
      if (this.records.isUsed) await this.records.prune();
    } catch {}
  }

  /**
   * Records a call's changes, applies those in `saving`, and holds the rest. If they cannot be applied, all are held.
   * It throws only if they cannot be held either, and then leaves nothing behind.
   */
  async create(
    draft: NewChangeSet,
    saving: Change[],
    source: ContentSource,
    signals?: SavingSignals,
  ): Promise<ChangeSet> {
    const { records } = this;
    const blobs = records.blobsOf(draft.id);
    const hold = async (changes: Change[], reasons: HoldReason[]) => {
      await blobs.add(listNewFiles(changes), source, { signal: signals?.hold });
      return records.save(records.withState({ ...draft, reasons }, 'held'));
    };
    const savingSet = new Set(saving);
    const toStore = draft.changes.filter((change) => !(draft.isFresh && savingSet.has(change)));
    try {
      await records.open();
      // Record the set first, so that its files can be found and cleaned up if this process dies.
      let set = records.save(records.withState(draft, 'discarded'));
      if (toStore.length > 0) set = await hold(toStore, draft.reasons);
      if (saving.length > 0) {
        const state = saving.length === draft.changes.length ? 'applied' : 'held';
        set = await this.#transactions
          .run(set, { direction: 'apply', changes: saving, state, source, signal: signals?.apply })
          .catch((error) => {
            if (error instanceof HalfAppliedError) throw error;
            const reason: HoldReason =
              error instanceof ConflictError
                ? { kind: 'conflict', paths: error.paths }
                : signals?.apply.aborted && error === signals.apply.reason
                  ? { kind: 'interrupted' }
                  : { kind: 'write-failed', cause: describeCause(error) };
            return hold(draft.changes, [reason, ...draft.reasons]);
          });
      }
      if (!set.changes.some(({ saved }) => saved)) this.#store.database.requireDurable('Holding changes');
      // The changes are already saved or held. If the store is failing now, the next call reports that.
      await records.prune(draft.caller).catch(() => {});
      return set;
    } catch (error) {
      if (!(error instanceof HalfAppliedError)) await records.remove(draft.id).catch(() => {});
      throw error;
    }
  }

  apply(set: ChangeSet): Promise<ChangeSet> {
    const host = new HostDir(set);
    // An undo may have left git objects in place, which git may have pruned since.
    const changes = set.changes.filter(({ path, saved }) => !saved || (set.state === 'undone' && !host.kindOf(path)));
    return this.#transactions.run(set, { direction: 'apply', changes, state: 'applied' });
  }

  async undo(set: ChangeSet): Promise<ChangeSet> {
    const saved = set.changes.filter(({ saved }) => saved);
    const host = new HostDir(set);
    const packed = findPackedRefs(host, saved);
    if (packed.length > 0) throw new ConflictError(packed);
    const needed = new Set(findObjectsStillNeeded(host, saved, set.createdAt));
    const changes = saved.filter((change) => !needed.has(change));
    const undone = await this.#transactions.run(set, { direction: 'undo', changes, state: 'undone' });
    // This fails, as it should, if the folder holds anything else.
    if (set.isNewFolder) await rmdir(set.folder).catch(() => {});
    return undone;
  }

  async discard(set: ChangeSet): Promise<ChangeSet> {
    if (this.records.pending().some(({ id }) => id === set.id)) throw changeSetBusyError();
    const discarded = this.records.save(this.records.withState(set, 'discarded'));
    await this.records.blobsOf(set.id).remove();
    return discarded;
  }

  /** Removes the held changes of a failed attempt, which those of a retry or a fallback replace. */
  async discardHeld(id: string): Promise<void> {
    if (this.records.isUsed && this.records.get(id)?.state === 'held') await this.records.remove(id);
  }
}
