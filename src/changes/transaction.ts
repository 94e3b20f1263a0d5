/** Applies or undoes a change set, whole or not at all: check, back up, stage, write the journal, rename. */
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { ChangeSetState } from '../broker/envelope.ts';
import { type Entry, type FileEntry, hasSameContent, isSameEntry } from '../broker/files/entries.ts';
import { lock } from '../broker/files/kept/lock.ts';
import { timeSliced } from '../concurrency.ts';
import { SandboxError } from '../errors.ts';
import { realPathOf, STAGING_PREFIX } from '../paths.ts';
import { storeError } from '../store/database.ts';
import type { Store } from '../store/store.ts';
import type { Change, ChangeSet, Owner } from './change-set.ts';
import { type Found, HostFolder, lstatIfAny, stampOf } from './host-folder.ts';
import { Conflict, finishJournal, HalfApplied, type Move, planSteps, runJournal } from './journal.ts';
import type { ChangeSetRecords, Pending } from './records.ts';
import { type ContentSource, stage } from './staging.ts';

export interface Request {
  direction: 'apply' | 'undo';
  /** Those of the set's changes that are to be made or reversed. */
  changes: Change[];
  /** The set's state afterwards. */
  state: ChangeSetState;
  /** Default: the contents that are stored with the set. */
  source?: ContentSource;
}

interface Checked {
  change: Change;
  found: Found | undefined;
  /** What is to be at the path. */
  target: Entry | undefined;
}

export const inUse = () =>
  new SandboxError('OVERLOADED', 'Another command is working on this change set.', 'Try again shortly.');

const REMOVE_ALL = { recursive: true, force: true, maxRetries: 5 };

/** Permission bits that the user has changed in the meantime stay as the user set them. */
function withUsersMode(target: Entry | undefined, expected: Entry | undefined, found: Entry | undefined) {
  if (target?.kind !== 'file' || expected?.kind !== 'file' || found?.kind !== 'file') return target;
  const changed = expected.mode ^ found.mode;
  return { ...target, mode: (target.mode & ~changed) | (found.mode & changed) };
}

/** Throws a `Conflict` if a path has neither the content that the change starts from, nor that which it leads to. */
async function check(folder: string, { direction, changes }: Request): Promise<Checked[]> {
  if ((await realPathOf(folder)) !== folder) throw new Conflict(['.']);
  const host = new HostFolder(folder);
  const [checked, conflicts]: [Checked[], string[]] = [[], []];
  for await (const change of timeSliced(changes)) {
    const [from, to] = direction === 'apply' ? [change.before, change.after] : [change.after, change.before];
    if (isSameEntry(from, to)) continue;
    const found = await host.read(change.path);
    if (found && !found.entry) conflicts.push(change.path);
    else if (hasSameContent(found?.entry, from))
      checked.push({ change, found, target: withUsersMode(to, from, found?.entry) });
    else if (hasSameContent(found?.entry, to)) checked.push({ change, found, target: found?.entry });
    else conflicts.push(change.path);
  }
  if (conflicts.length > 0) throw new Conflict(conflicts);
  return checked;
}

const ownerOf = ({ stats }: Found): Owner => [Number(stats.uid), Number(stats.gid)];

const toMove = ({ change: { path }, found, target }: Checked): Move => ({
  path,
  stamp: found && !found.stats.isDirectory() ? stampOf(found.stats) : undefined,
  to: !target ? 'nothing' : target.kind === 'directory' ? 'directory' : 'other',
});

export class Transactions {
  readonly #records: ChangeSetRecords;
  readonly #store: Store;

  constructor(store: Store, records: ChangeSetRecords) {
    this.#store = store;
    this.#records = records;
  }

  /** Returns the set as it is afterwards. If it throws anything but `HalfApplied`, the folder is as it was. */
  async run(set: ChangeSet, request: Request): Promise<ChangeSet> {
    await this.recover();
    const checked = await check(set.folder, request);
    const moving = checked.filter(({ found, target }) => !isSameEntry(found?.entry, target));
    const result = this.#resultOf(set, request, checked);
    if (moving.length === 0) return this.#records.save(result);

    // A rename cannot cross file systems, so files are staged in the folder itself, or beside it if it is new.
    const staging = join(existsSync(set.folder) ? set.folder : dirname(set.folder), STAGING_PREFIX + randomUUID());
    if (!this.#records.begin(set, staging)) throw inUse();
    const removeAtExit = () => rmSync(staging, REMOVE_ALL);
    process.on('exit', removeAtExit);
    try {
      await this.#backUp(set, moving);
      await mkdir(dirname(staging), { recursive: true });
      const isApply = request.direction === 'apply';
      const items = moving.flatMap(({ change, found, target: entry }) => {
        const replaced = found?.entry?.kind === 'file' ? ownerOf(found) : undefined;
        const owner = replaced ?? (isApply ? undefined : change.owner);
        return entry ? { path: change.path, entry, owner, isNew: isApply && !replaced } : [];
      });
      await stage(staging, items, request.source ?? this.#records.contentOf(set.id).pathOf);
      await this.#commit(result, staging, moving.map(toMove));
      await this.#cleanUp(set.id, staging, result);
      return result;
    } catch (error) {
      if (!(error instanceof HalfApplied)) await this.#cleanUp(set.id, staging, undefined);
      throw error;
    } finally {
      process.off('exit', removeAtExit);
    }
  }

  /** Finishes each apply and undo that a dead process had committed to, and removes what it had only staged. */
  async recover(): Promise<void> {
    if (!this.#records.isUsed || !this.#records.pending().some((one) => this.#isAbandoned(one))) return;
    using _lock = await this.#lock();
    this.#finishInterrupted();
  }

  #resultOf(set: ChangeSet, { direction, changes, state }: Request, checked: Checked[]): ChangeSet {
    const [included, byChange] = [new Set(changes), new Map(checked.map((one) => [one.change, one]))];
    const updated = set.changes.map((change) => {
      if (!included.has(change)) return change;
      const { found, target } = byChange.get(change) ?? {};
      if (!byChange.has(change)) return { ...change, saved: direction === 'apply' };
      // What was found is what gets backed up, and so what the opposite direction will restore.
      if (direction === 'apply')
        return { ...change, before: found?.entry, owner: found && ownerOf(found), after: target, saved: true };
      return {
        ...change,
        after: hasSameContent(found?.entry, change.after) ? found?.entry : change.after,
        saved: false,
      };
    });
    return this.#records.updated({ ...set, changes: updated, reasons: state === 'held' ? set.reasons : [] }, state);
  }

  async #backUp({ id, folder }: ChangeSet, moving: Checked[]): Promise<void> {
    const files = new Map(
      moving.flatMap((one) => (one.found?.entry?.kind === 'file' ? [[one.found.entry, toMove(one)]] : [])),
    );
    const pathOf = (entry: FileEntry) => join(folder, String(files.get(entry)?.path));
    const verify = (entry: FileEntry) => {
      const [{ path = '', stamp } = {}, stats] = [files.get(entry), lstatIfAny(pathOf(entry))];
      if (!stats || stampOf(stats) !== stamp) throw new Conflict([path]);
    };
    await this.#records
      .contentOf(id)
      .add([...files.keys()], pathOf, verify)
      .catch((error) => {
        throw error instanceof Conflict ? error : storeError(this.#store.folder, error);
      });
  }

  async #commit(result: ChangeSet, staging: string, moves: Move[]): Promise<void> {
    using _lock = await this.#lock();
    this.#finishInterrupted();
    const { id, folder } = result;
    const steps = planSteps(folder, moves);
    this.#records.writeJournal(id, { steps, result });
    try {
      runJournal({ folder, staging, steps });
    } catch (error) {
      if (error instanceof HalfApplied) throw error;
      try {
        this.#records.writeJournal(id, undefined);
      } catch {
        // The journal stands, so the next command applies it.
        throw new HalfApplied(folder, error);
      }
      throw error;
    }
  }

  /** Never throws: the outcome is settled, and what is left here is removed by a later command. */
  async #cleanUp(id: string, staging: string, result: ChangeSet | undefined): Promise<void> {
    try {
      await rm(staging, REMOVE_ALL);
      this.#records.end(id, result);
    } catch {
      this.#store.retryLater(() => {
        rmSync(staging, REMOVE_ALL);
        this.#records.end(id, result);
      });
    }
  }

  /** A journal that is still open while its owner lives is being run, or is one that the owner failed to finish. */
  #isAbandoned({ owner, staging, commit }: Pending): boolean {
    return (commit !== undefined && existsSync(join(staging, 'old'))) || !this.#store.presence.isAlive(owner);
  }

  /** The caller holds the lock, so no journal is being run. One that cannot be finished now is tried again next time. */
  #finishInterrupted(): void {
    for (const { id, staging, commit } of this.#records.pending().filter((one) => this.#isAbandoned(one))) {
      try {
        if (commit) finishJournal({ folder: commit.result.folder, staging, steps: commit.steps });
        rmSync(staging, REMOVE_ALL);
        this.#records.end(id, commit?.result);
      } catch {}
    }
  }

  /** One commit at a time, among all processes that share the state. */
  #lock(): Promise<Disposable> {
    return lock(this.#records.folder, new AbortController().signal).catch((error) => {
      throw storeError(this.#store.folder, error);
    });
  }
}
