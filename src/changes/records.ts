/** Stores change sets, their write-ahead journals, and hashes of the files that each skill has written. */
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { ChangeSetState } from '../broker/envelope.ts';
import type { FsEntry } from '../broker/files/fs-entry.ts';
import { TempFiles } from '../broker/files/temp-files.ts';
import { timeSliced } from '../concurrency.ts';
import { parseJson } from '../json.ts';
import type { Store } from '../store/store.ts';
import { DAY, KB } from '../units.ts';
import { BlobDir } from './blobs.ts';
import { type Author, type Change, type ChangeSet, type NewChangeSet, RETENTION, sizeOf } from './change-set.ts';
import type { JournalStep, StagingDirs } from './journal.ts';

/** For this long after a skill wrote a file, the same skill may replace that file without approval. */
const OUTPUT_RETENTION_MS = 90 * DAY;
const OUTPUTS_PER_SLICE = 500;
const ROW_OVERHEAD_BYTES = 16 * KB;

/** An apply or an undo that has begun. Once it has a `commit`, it must be finished, even after a crash. */
export interface PendingTransaction {
  id: string;
  owner: string;
  staging: StagingDirs;
  /** `result` is the set as it will be afterwards. */
  commit: { steps: JournalStep[]; result: ChangeSet } | undefined;
}

/** The keys of one folder's files start alike, so that recording them all writes few pages of the database. */
function outputKey(author: Author, path: string, entry: FsEntry): string {
  const whole = hash('sha256', JSON.stringify([author, path, entry.kind === 'file' ? entry.sha256 : entry]));
  return hash('sha256', dirname(path)).slice(0, 8) + whole.slice(8);
}

export class ChangeSetRecords {
  readonly #store: Store;
  readonly #retention: typeof RETENTION;
  #tempFiles: TempFiles | undefined;

  constructor(store: Store, retention = RETENTION) {
    this.#store = store;
    this.#retention = retention;
  }

  get dir(): string {
    return this.#tempFiles?.pathOf(0) ?? join(this.#store.dir, 'changes');
  }

  /** Whether any change set was ever recorded. This check is far cheaper than opening the database. */
  get isUsed(): boolean {
    return existsSync(this.dir);
  }

  /** Creates the directory. An in-memory state gets a temporary one, so that output files can still be saved. */
  async open(): Promise<void> {
    const { database } = this.#store;
    database.open();
    if (database.inMemoryReason) this.#tempFiles ??= new TempFiles();
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
  }

  async close(): Promise<void> {
    await this.#tempFiles?.remove();
  }

  blobsOf(id: string): BlobDir {
    return new BlobDir(join(this.dir, id));
  }

  get(id: string): ChangeSet | undefined {
    const sql = 'SELECT record FROM change_sets WHERE id = ? AND expires_at > ?';
    const record = this.#store.database.value<string>(sql, id, Date.now());
    return record && parseJson(record);
  }

  /** Unlike `get`, this does not read the list of changes. */
  stateOf(id: string): ChangeSetState | undefined {
    return this.#store.database.value('SELECT state FROM change_sets WHERE id = ? AND expires_at > ?', id, Date.now());
  }

  idsWithPrefix(prefix: string): string[] {
    return this.#store.database.idsWithPrefix('change_sets', prefix);
  }

  /** Newest first. */
  list(state: ChangeSetState | undefined, limit: number): ChangeSet[] {
    const ids = this.#selectIds('state = coalesce(?, state) ORDER BY rowid DESC LIMIT ?', state ?? null, limit);
    return ids.flatMap((id) => this.get(id) ?? []);
  }

  /** Returns the set with a new state, and with its retention period restarted. */
  withState(set: NewChangeSet, state: ChangeSetState): ChangeSet {
    return { ...set, state, updatedAt: Date.now(), expiresAt: Date.now() + this.#retention.ms };
  }

  save(set: ChangeSet): ChangeSet {
    const { id, state, caller, expiresAt, changes, isFresh } = set;
    const record = JSON.stringify(set);
    const isStored = ({ saved }: Change) => state !== 'discarded' && !(saved && isFresh);
    const bytes = changes.filter(isStored).reduce((sum, { before, after }) => sum + sizeOf(before) + sizeOf(after), 0);
    this.#store.database.run(
      `INSERT INTO change_sets (id, state, caller, expires_at, bytes, record) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
       SET state = excluded.state, expires_at = excluded.expires_at, bytes = excluded.bytes, record = excluded.record`,
      ...[id, state, caller, expiresAt, bytes + record.length + ROW_OVERHEAD_BYTES, record],
    );
    return set;
  }

  /** Returns false if another apply or undo of the set is under way, or has changed it since it was read. */
  begin({ id, updatedAt }: ChangeSet, staging: StagingDirs): boolean {
    const sql = `INSERT INTO change_set_journals (id, owner, staging) SELECT id, ?, ? FROM change_sets
      WHERE id = ? AND record ->> 'updatedAt' = ? ON CONFLICT DO NOTHING`;
    const { database, processes } = this.#store;
    return database.run(sql, processes.owner, JSON.stringify(staging), id, updatedAt).changes > 0;
  }

  /** Without `commit`, this clears the journal, so that recovery will not apply it. */
  writeJournal(id: string, commit: PendingTransaction['commit']): void {
    const { database } = this.#store;
    const sql = 'UPDATE change_set_journals SET steps = ? WHERE id = ?';
    const write = () => database.run(sql, commit ? JSON.stringify(commit) : null, id);
    // A single rename is atomic, so its journal need not be flushed to disk.
    if (commit?.steps.length === 1) write();
    else database.durableTransaction(write);
  }

  /** Ends the transaction, and stores its result if it has one. Call this after removing the staging directory. */
  end(id: string, result: ChangeSet | undefined, outputKeys = result ? [...this.#listOutputKeys(result)] : []): void {
    this.#store.database.transaction(() => {
      if (result) this.save(result);
      this.#recordOutputs(outputKeys);
      this.#store.database.run('DELETE FROM change_set_journals WHERE id = ?', id);
    });
  }

  /** Like `end`, but records many outputs a few at a time. After a crash, recovery records them all again. */
  async endCooperatively(id: string, result: ChangeSet | undefined): Promise<void> {
    const keys = result ? (await Array.fromAsync(timeSliced(this.#listOutputKeys(result)))).sort() : [];
    while (keys.length > OUTPUTS_PER_SLICE) {
      this.#store.database.transaction(() => this.#recordOutputs(keys.splice(0, OUTPUTS_PER_SLICE)));
      await setImmediate();
    }
    this.end(id, result, keys);
  }

  pending(): PendingTransaction[] {
    const sql = 'SELECT id, owner, staging, steps FROM change_set_journals ORDER BY rowid';
    return this.#store.database
      .all<{ id: string; owner: string; staging: string; steps: string | null }>(sql)
      .map(({ staging, steps, ...row }) => ({
        ...row,
        staging: parseJson(staging),
        commit: steps === null ? undefined : parseJson(steps),
      }));
  }

  isOutputOf(author: Author, path: string, entry: FsEntry): boolean {
    return this.#store.database.exists('SELECT 1 FROM outputs WHERE key = ?', outputKey(author, path, entry));
  }

  /** Yields created files, and replaced earlier outputs. Editing a user's file does not make it the skill's output. */
  *#listOutputKeys({ author, folder, changes }: ChangeSet): Generator<string> {
    if (!author) return;
    for (const { path, before, after, saved } of changes) {
      const absolute = join(folder, path);
      if (saved && after && after.kind !== 'directory' && (!before || this.isOutputOf(author, absolute, before)))
        yield outputKey(author, absolute, after);
    }
  }

  #recordOutputs(keys: string[]): void {
    const sql = 'REPLACE INTO outputs SELECT value, ? FROM json_each(?)';
    if (keys.length > 0) this.#store.database.run(sql, Date.now(), JSON.stringify(keys));
  }

  async remove(id: string): Promise<void> {
    await this.blobsOf(id).remove();
    this.#store.database.run('DELETE FROM change_sets WHERE id = ?', id);
    this.#store.approvals.expireForChangeSet(id);
  }

  /** Removes expired sets, and those of `caller` over the size limit: the oldest first, held sets last, and never the newest. */
  async prune(caller?: string): Promise<void> {
    const { database } = this.#store;
    const expired = this.#selectIds('expires_at <= ? LIMIT 100', Date.now());
    const bytes = database.value<number>('SELECT total(bytes) FROM change_sets WHERE caller = ?', caller ?? null) ?? 0;
    const surplus = `id IN (SELECT id FROM (
        SELECT id, rowid = max(rowid) OVER () AS newest,
          sum(bytes) OVER (ORDER BY state = 'held' DESC, rowid DESC) AS so_far FROM change_sets WHERE caller = ?
      ) WHERE so_far > ? AND NOT newest)`;
    const over = bytes > this.#retention.bytes ? this.#selectIds(surplus, String(caller), this.#retention.bytes) : [];
    const busy = new Set(this.pending().map(({ id }) => id));
    for (const id of [...expired, ...over].filter((id) => !busy.has(id))) await this.remove(id);
    if (expired.length > 0) database.run('DELETE FROM outputs WHERE written_at < ?', Date.now() - OUTPUT_RETENTION_MS);
  }

  #selectIds(condition: string, ...values: (string | number | null)[]): string[] {
    return this.#store.database.column(`SELECT id FROM change_sets WHERE ${condition}`, ...values);
  }
}
