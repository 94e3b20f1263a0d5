/** The one SQLite file of a state folder. Any number of processes may have it open. */
import { accessSync, constants, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { causeOf, codeOf, SandboxError } from '../errors.ts';
import { migrate } from './migrations.ts';

export type Value = SQLInputValue;

const BUSY_MS = 5000;
/** A wait blocks this process. Once one has been in vain, the next ones are short, until a write gets through. */
const HASTY_MS = 50;
/** SQLite's primary result codes. */
const [BUSY, READONLY, IOERR, CORRUPT, FULL, CANTOPEN, NOTADB] = [5, 8, 10, 11, 13, 14, 26];
const resultCodeOf = (error: unknown): number => Object(error).errcode & 0xff;
export const isBusy = (error: unknown): boolean => resultCodeOf(error) === BUSY;

function hintFor(error: unknown): string {
  const code = resultCodeOf(error);
  if (code === CORRUPT || code === NOTADB)
    return 'The store is damaged. Restore state.db from a backup, or move it and its -wal file away to start empty.';
  if (code === FULL || code === IOERR || ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(String(codeOf(error))))
    return 'Its disk may be full. Free some space, or lower the retention with `sandbox executions retention`.';
  if (code === BUSY) return 'Another process has held its lock for too long. Call again once that has ended.';
  return code === READONLY || code === CANTOPEN || Object(error).syscall
    ? 'Name a folder that you can write to, with --state or SANDBOX_STATE.'
    : 'Run `sandbox doctor`.';
}

export function storeError(folder: string, error: unknown): SandboxError {
  if (error instanceof SandboxError) return error;
  return new SandboxError(
    'STORE_UNAVAILABLE',
    `The state in ${folder} cannot be used: ${causeOf(error)}.`,
    hintFor(error),
  );
}

/** Of two processes that switch a new file over at once, SQLite refuses one without waiting. */
function useWal(connection: DatabaseSync): void {
  for (const deadline = performance.now() + BUSY_MS; ; ) {
    try {
      connection.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

export class Database {
  readonly folder: string;
  /** Why nothing outlives this process, where that is so. */
  whyInMemory: string | undefined;
  readonly #wasNamed: boolean;
  readonly #statements = new Map<string, StatementSync>();
  #connection: DatabaseSync | undefined;
  #isClosed = false;
  #isHasty = false;

  /** It opens on first use. A folder that nobody named, and that cannot be written, leaves the state in memory. */
  constructor(folder: string, wasNamed: boolean) {
    this.folder = folder;
    this.#wasNamed = wasNamed;
  }

  run(sql: string, ...values: Value[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.#using(sql, (statement) => statement.run(...values));
    if (this.#isHasty) this.#setHaste(false);
    return { changes: Number(changes), id: Number(lastInsertRowid) };
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    const row = this.#using(sql, (statement) => statement.get(...values));
    return row && ({ ...row } as Row);
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#using(sql, (statement) => statement.all(...values)).map((row) => ({ ...row }) as Row);
  }

  /** No other process writes from its first read to its end. What it commits survives the death of this one. */
  transaction<Result>(work: () => Result): Result {
    if (this.#connection?.isTransaction) return work();
    this.run('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.run('COMMIT');
      return result;
    } finally {
      if (this.#connection?.isTransaction) this.run('ROLLBACK');
    }
  }

  /** A transaction that survives a loss of power too. Inside another transaction, it is as durable as that one. */
  synced<Result>(work: () => Result): Result {
    if (this.#connection?.isTransaction) return work();
    this.#set('synchronous = FULL');
    try {
      return this.transaction(work);
    } finally {
      this.#set('synchronous = NORMAL');
    }
  }

  /** Reads every page, and throws if one is damaged. */
  verify(): void {
    const { quick_check: verdict } = Object(this.get('PRAGMA quick_check(1)'));
    if (verdict !== 'ok') throw storeError(this.folder, Object.assign(new Error(verdict), { errcode: CORRUPT }));
  }

  close(): void {
    this.#isClosed = true;
    this.#statements.clear();
    this.#connection?.close();
    this.#connection = undefined;
  }

  /** A pragma acts when it is prepared, so it cannot be one of the kept statements. */
  #set(pragma: string): void {
    this.#using('SELECT 1', () => this.#connection?.exec(`PRAGMA ${pragma}`));
  }

  #setHaste(isHasty: boolean): void {
    this.#isHasty = isHasty;
    this.#connection?.exec(`PRAGMA busy_timeout = ${isHasty ? HASTY_MS : BUSY_MS}`);
  }

  #using<Result>(sql: string, use: (statement: StatementSync) => Result): Result {
    try {
      this.#connection ??= this.#open();
      const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
      return use(statement);
    } catch (error) {
      if (isBusy(error)) this.#setHaste(true);
      throw storeError(this.folder, error);
    }
  }

  #open(): DatabaseSync {
    if (this.#isClosed)
      throw new SandboxError(
        'STORE_UNAVAILABLE',
        'This sandbox has been closed.',
        'Make another with createSandbox().',
      );
    const connection = new DatabaseSync(this.#makeFile(), { timeout: BUSY_MS });
    try {
      connection.exec('PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216');
      migrate(connection, () => useWal(connection));
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  #makeFile(): string {
    const path = join(this.folder, 'state.db');
    try {
      // Closing any descriptor of the file would drop the locks that this process holds on it.
      if (!existsSync(path)) {
        mkdirSync(this.folder, { recursive: true, mode: 0o700 });
        writeFileSync(path, '', { flag: 'a', mode: 0o600 });
      }
      for (const one of [this.folder, path]) accessSync(one, constants.W_OK);
      return path;
    } catch (error) {
      if (this.#wasNamed || !['EACCES', 'EPERM', 'EROFS', 'ENOENT', 'ENOTDIR'].includes(String(codeOf(error))))
        throw error;
      this.whyInMemory = `${this.folder} cannot be written (${causeOf(error)})`;
      return ':memory:';
    }
  }
}
