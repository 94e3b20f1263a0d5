/** The one SQLite file of a state folder. Any number of processes may have it open. */
import { accessSync, constants, existsSync, mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { causeOf, codeOf, SandboxError } from '../errors.ts';
import { KB } from '../units.ts';
import { type Cipher, defineCipherFunctions, loadCipher } from './cipher.ts';
import { DATABASE_FILE, makePrivate, PROBE_FILE } from './folder.ts';
import { migrate } from './migrations.ts';
import { copyDecisions } from './read-only.ts';
import { Reserve } from './reserve.ts';

export type Value = SQLInputValue;

const BUSY_MS = 5000;
/** A wait blocks this process. Once one has been in vain, the next ones are short, until a write gets through. */
const HASTY_MS = 50;
/** SQLite's primary result codes. */
const [BUSY, READONLY, IOERR, CORRUPT, FULL, CANTOPEN, NOTADB] = [5, 8, 10, 11, 13, 14, 26];
const resultCodeOf = (error: unknown): number => Object(error).errcode & 0xff;
export const isBusy = (error: unknown): boolean => resultCodeOf(error) === BUSY;
/** With less free space than this, the record of an ordinary call may not fit. */
const MIN_FREE_BYTES = 128 * KB;
/** SQLite's defaults: its page size, and the length at which it folds the write-ahead log into the file. */
const [PAGE_BYTES, LOG_PAGES] = [4 * KB, 1000];

/** SQLite reports an exceeded quota, and a full disk under its shared memory file, as an I/O error. */
const mayBeFull = (error: unknown): boolean =>
  [FULL, IOERR].includes(resultCodeOf(error)) || ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(String(codeOf(error)));

function hintFor(error: unknown): string {
  const code = resultCodeOf(error);
  if (code === CORRUPT || code === NOTADB)
    return 'The store is damaged. Restore state.db from a backup, or move it and its -wal file away to start empty.';
  if (mayBeFull(error))
    return 'Its disk may be full. Free some space. `sandbox executions retention` bounds how far the store grows.';
  if (code === BUSY) return 'Another process has held its lock for too long. Call again once that has ended.';
  return code === READONLY || code === CANTOPEN || Object(error).syscall
    ? 'Name a folder that you can write to, with --state or SANDBOX_STATE.'
    : 'Run `sandbox doctor`.';
}

export function storeError(folder: string, error: unknown): SandboxError {
  if (error instanceof SandboxError) return error;
  const message = `The state in ${folder} cannot be used: ${causeOf(error)}.`;
  return Object.assign(new SandboxError('STORE_UNAVAILABLE', message, hintFor(error)), { cause: error });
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
  #reserve: Reserve | undefined;
  #cipher: Cipher | undefined;
  #isClosed = false;
  #isHasty = false;

  /** It opens on first use. A folder that nobody named, and that cannot be written, leaves the state in memory. */
  constructor(folder: string, wasNamed: boolean) {
    this.folder = folder;
    this.#wasNamed = wasNamed;
  }

  /** Throws if the store's key is missing. What is not encrypted can still be used then. */
  get cipher(): Cipher {
    return this.#cipher ?? this.#using('SELECT 1', () => this.#cipherOf(this.#connection as DatabaseSync));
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

  /**
   * As `synced`, and it works on a full disk too, out of the reserve. It is for an operator's small writes that stop
   * something, never for a write that a caller can cause. `work` may run more than once.
   */
  urgent<Result>(work: () => Result): Result {
    return this.#connection?.isTransaction ? work() : this.#withReserve(() => this.synced(work));
  }

  /** Throws unless the disk takes a write now. Its count of free blocks would miss a quota, or a lack of inodes. */
  requireSpace(): void {
    this.get('SELECT 1 FROM settings');
    if (this.whyInMemory) return;
    this.refillReserve();
    const path = join(this.folder, PROBE_FILE);
    try {
      writeFileSync(path, Buffer.alloc(MIN_FREE_BYTES, 1), { mode: 0o600 });
    } catch (error) {
      if (!mayBeFull(error)) throw storeError(this.folder, error);
      const message = `The disk that holds ${this.folder} is full (${causeOf(error)}), so calls cannot be recorded.`;
      throw new SandboxError('STORE_UNAVAILABLE', message, 'Free some space on it.');
    } finally {
      rmSync(path, { force: true });
    }
  }

  /** For a promise that must hold from one process to the next, which a state in memory cannot keep. */
  requireDurable(what: string): void {
    this.get('SELECT 1');
    if (!this.whyInMemory) return;
    const hint = 'Name a folder that you can write to, with --state or SANDBOX_STATE.';
    throw new SandboxError('STORE_UNAVAILABLE', `${what} needs a state that lasts, and ${this.whyInMemory}.`, hint);
  }

  refillReserve(): void {
    this.#reserve?.refill();
  }

  /** Reads every page, and throws if one is damaged or the key is missing. */
  verify(): void {
    const { quick_check: verdict } = Object(this.get('PRAGMA quick_check(1)'));
    if (verdict !== 'ok') throw storeError(this.folder, Object.assign(new Error(verdict), { errcode: CORRUPT }));
    this.#using('SELECT 1', () => loadCipher(this.#connection as DatabaseSync, this.folder));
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

  #cipherOf(connection: DatabaseSync): Cipher {
    this.#cipher ??= loadCipher(connection, this.folder);
    return this.#cipher;
  }

  #withReserve<Result>(work: () => Result): Result {
    try {
      for (;;) {
        try {
          return work();
        } catch (error) {
          const cause = error instanceof SandboxError ? error.cause : error;
          // Without a free inode, SQLite cannot open its log.
          if (!(mayBeFull(cause) || resultCodeOf(cause) === CANTOPEN) || !this.#reserve?.release()) throw error;
        }
      }
    } finally {
      this.refillReserve();
    }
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
    const path = join(this.folder, DATABASE_FILE);
    if (!this.#prepareFolder(path)) return this.#connect(':memory:', (memory) => copyDecisions(path, memory));
    const { blocks, bsize } = statfsSync(this.folder);
    this.#reserve = new Reserve(this.folder, blocks * bsize);
    // On a small disk, a log of the usual length would fill it.
    const logPages = Math.min(LOG_PAGES, Math.ceil((blocks * bsize) / 4 / PAGE_BYTES) || LOG_PAGES);
    // Even to read, SQLite needs space for its shared memory file.
    return this.#withReserve(() => this.#connect(path, (file) => file.exec(`PRAGMA wal_autocheckpoint = ${logPages}`)));
  }

  #connect(path: string, finish: (connection: DatabaseSync) => void): DatabaseSync {
    const connection = new DatabaseSync(path, { timeout: BUSY_MS });
    try {
      // Without recursive triggers, a row that REPLACE removes would stay in the `usage` table.
      connection.exec(
        'PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216; PRAGMA recursive_triggers = ON',
      );
      const cipher = () => this.#cipherOf(connection);
      defineCipherFunctions(connection, cipher);
      // The key is made along with the file's tables, so that no later write needs room for it.
      migrate(
        connection,
        () => useWal(connection),
        () => connection.location() && cipher(),
      );
      finish(connection);
      return connection;
    } catch (error) {
      connection.close();
      this.#cipher = undefined;
      throw error;
    }
  }

  /** False if the state has to be held in memory. */
  #prepareFolder(path: string): boolean {
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      accessSync(this.folder, constants.W_OK);
      makePrivate(this.folder);
      // Closing any descriptor of the file would drop the locks that this process holds on it.
      if (!existsSync(path)) writeFileSync(path, '', { flag: 'a', mode: 0o600 });
      accessSync(path, constants.W_OK);
      return true;
    } catch (error) {
      if (this.#wasNamed || !['EACCES', 'EPERM', 'EROFS', 'ENOENT', 'ENOTDIR'].includes(String(codeOf(error))))
        throw error;
      this.whyInMemory = `${this.folder} cannot be written (${causeOf(error)})`;
      return false;
    }
  }
}
