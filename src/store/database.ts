/** Opens and queries the SQLite file of a state folder, which any number of processes may share. */
import { accessSync, constants, existsSync, mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { describeCause, getErrorCode, SandboxError } from '../errors.ts';
import { KB } from '../units.ts';
import { type Cipher, defineCipherFunctions, loadCipher } from './cipher.ts';
import { DiskReserve } from './disk-reserve.ts';
import { isCurrentFormat, migrate, scrubPlaintext } from './migrations.ts';
import { copyOperatorDecisions } from './read-only.ts';
import { DATABASE_FILE, makePrivate, PROBE_FILE } from './state-dir.ts';

export type SqlValue = SQLInputValue;

const WRITABLE_DIR_HINT = 'Name a folder that you can write to, with --state or SANDBOX_STATE.';
const BUSY_TIMEOUT_MS = 5000;
/** Waiting for a lock blocks the event loop. After one wait times out, this timeout applies until a write succeeds. */
const SHORT_BUSY_TIMEOUT_MS = 50;
/** SQLite's primary result codes. */
const [BUSY, READONLY, IOERR, CORRUPT, FULL, CANTOPEN, NOTADB] = [5, 8, 10, 11, 13, 14, 26];
const getResultCode = (error: unknown): number => Object(error).errcode & 0xff;
export const isBusy = (error: unknown): boolean => getResultCode(error) === BUSY;
/** With less free space than this, the record of an ordinary call may not fit. */
const MIN_FREE_BYTES = 128 * KB;
/** SQLite's defaults for the page size, and for the length of the write-ahead log that triggers a checkpoint. */
const [PAGE_BYTES, WAL_PAGES] = [4 * KB, 1000];

/** SQLite reports an exceeded quota, and a full disk under its shared memory file, as an I/O error. */
const mayBeFull = (error: unknown): boolean =>
  [FULL, IOERR].includes(getResultCode(error)) || ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(String(getErrorCode(error)));

function chooseHint(error: unknown): string {
  const code = getResultCode(error);
  if (code === CORRUPT || code === NOTADB)
    return 'The store is damaged. Restore state.db from a backup, or move it and its -wal file away to start empty.';
  if (mayBeFull(error))
    return 'Its disk may be full. Free some space. `sandbox executions retention` bounds how far the store grows.';
  if (code === BUSY) return 'Another process has held its lock for too long. Call again once that has ended.';
  return code === READONLY || code === CANTOPEN || Object(error).syscall ? WRITABLE_DIR_HINT : 'Run `sandbox doctor`.';
}

export function toStoreError(dir: string, error: unknown): SandboxError {
  if (error instanceof SandboxError) return error;
  const message = `The state in ${dir} cannot be used: ${describeCause(error)}.`;
  return Object.assign(new SandboxError('STORE_UNAVAILABLE', message, chooseHint(error)), { cause: error });
}

/** Before 24.7, Node binds a numbered parameter such as `?1` only by its name. A statement must not mix in a plain `?`. */
function bind(sql: string, values: SqlValue[]): [named: Record<string, SqlValue>, ...anonymous: SqlValue[]] {
  if (!/\?\d/.test(sql)) return [{}, ...values];
  return [Object.fromEntries(values.map((value, index) => [`?${index + 1}`, value]))];
}

/** Retries, because SQLite fails without waiting when two processes switch a new file to WAL mode at once. */
function enableWal(connection: DatabaseSync): void {
  for (const deadline = performance.now() + BUSY_TIMEOUT_MS; ; ) {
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
  readonly dir: string;
  /** Set if the state is only in memory, to the reason why the folder could not be used. */
  inMemoryReason: string | undefined;
  readonly #isExplicitDir: boolean;
  readonly #statements = new Map<string, StatementSync>();
  #connection: DatabaseSync | undefined;
  #reserve: DiskReserve | undefined;
  #cipher: Cipher | undefined;
  #isClosed = false;
  #hasShortTimeout = false;

  /** The file is opened on first use. If the default folder is not writable, the state is kept in memory instead. */
  constructor(dir: string, isExplicitDir: boolean) {
    this.dir = dir;
    this.#isExplicitDir = isExplicitDir;
  }

  /** Throws if the key file is missing or wrong. Unencrypted tables remain usable in that case. */
  get cipher(): Cipher {
    return this.#cipher ?? this.#withConnection((connection) => this.#loadCipher(connection));
  }

  /** Opens the database now instead of at the first query. `inMemoryReason` is known from then on. */
  open(): void {
    this.#withConnection(() => {});
  }

  run(sql: string, ...values: SqlValue[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.#withStatement(sql, (statement) => statement.run(...bind(sql, values)));
    if (this.#hasShortTimeout) this.#setShortTimeout(false);
    return { changes: Number(changes), id: Number(lastInsertRowid) };
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    const row = this.#withStatement(sql, (statement) => statement.get(...bind(sql, values)));
    return row && ({ ...row } as Row);
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    const rows = this.#withStatement(sql, (statement) => statement.all(...bind(sql, values)));
    return rows.map((row) => ({ ...row }) as Row);
  }

  /** Returns the first column of the first row. */
  value<Value>(sql: string, ...values: SqlValue[]): Value | undefined {
    return Object.values(this.get<Record<string, Value>>(sql, ...values) ?? {})[0];
  }

  /** Returns the first column of every row. */
  column<Value>(sql: string, ...values: SqlValue[]): Value[] {
    return this.all<Record<string, Value>>(sql, ...values).map((row) => Object.values(row)[0] as Value);
  }

  exists(sql: string, ...values: SqlValue[]): boolean {
    return this.get(sql, ...values) !== undefined;
  }

  /** Returns at most two ids, which is enough to tell whether an abbreviated id is unique. */
  idsWithPrefix(table: string, prefix: string): string[] {
    return this.column(`SELECT id FROM ${table} WHERE id >= ? AND id < ? LIMIT 2`, prefix, `${prefix}~`);
  }

  /** Runs `work` under the write lock. The commit survives a crash of this process, but maybe not a power failure. */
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

  /** A transaction that also survives a power failure. When nested, it is only as durable as the outer transaction. */
  durableTransaction<Result>(work: () => Result): Result {
    if (this.#connection?.isTransaction) return work();
    this.#setPragma('synchronous = FULL');
    try {
      return this.transaction(work);
    } finally {
      this.#setPragma('synchronous = NORMAL');
    }
  }

  /**
   * A durable transaction that also works on a full disk, by freeing part of the disk reserve. Use it only for an
   * operator's small writes, such as revoking a token, and never for a write that a caller can cause. `work` may run
   * twice.
   */
  urgentTransaction<Result>(work: () => Result): Result {
    return this.#connection?.isTransaction ? work() : this.#withReserve(() => this.durableTransaction(work));
  }

  /** Throws unless a test write succeeds. Counting free blocks would miss an exceeded quota or a lack of inodes. */
  requireSpace(): void {
    this.get('SELECT 1 FROM settings');
    if (this.inMemoryReason) return;
    this.refillReserve();
    const path = join(this.dir, PROBE_FILE);
    try {
      writeFileSync(path, Buffer.alloc(MIN_FREE_BYTES, 1), { mode: 0o600 });
    } catch (error) {
      if (!mayBeFull(error)) throw toStoreError(this.dir, error);
      const message = `The disk that holds ${this.dir} is full (${describeCause(error)}), so calls cannot be recorded.`;
      throw new SandboxError('STORE_UNAVAILABLE', message, 'Free some space on it.');
    } finally {
      rmSync(path, { force: true });
    }
  }

  /** Throws if the state is only in memory. `feature` names what must work across processes. */
  requireDurable(feature: string): void {
    this.open();
    if (!this.inMemoryReason) return;
    const message = `${feature} needs a persistent state folder, and ${this.inMemoryReason}.`;
    throw new SandboxError('STORE_UNAVAILABLE', message, WRITABLE_DIR_HINT);
  }

  refillReserve(): void {
    this.#reserve?.refill();
  }

  /** Reads every page, and throws if one is damaged or the key is missing. */
  verify(): void {
    const verdict = this.value<string>('PRAGMA quick_check(1)');
    if (verdict !== 'ok') throw toStoreError(this.dir, Object.assign(new Error(verdict), { errcode: CORRUPT }));
    this.#withConnection((connection) => loadCipher(connection, this.dir));
  }

  close(): void {
    this.#isClosed = true;
    this.#statements.clear();
    this.#connection?.close();
    this.#connection = undefined;
  }

  /** A pragma takes effect when it is prepared, so it cannot be a cached statement. */
  #setPragma(pragma: string): void {
    this.#withConnection((connection) => connection.exec(`PRAGMA ${pragma}`));
  }

  #loadCipher(connection: DatabaseSync): Cipher {
    this.#cipher ??= loadCipher(connection, this.dir);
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
          if (!(mayBeFull(cause) || getResultCode(cause) === CANTOPEN) || !this.#reserve?.release()) throw error;
        }
      }
    } finally {
      this.refillReserve();
    }
  }

  #setShortTimeout(isShort: boolean): void {
    this.#hasShortTimeout = isShort;
    this.#connection?.exec(`PRAGMA busy_timeout = ${isShort ? SHORT_BUSY_TIMEOUT_MS : BUSY_TIMEOUT_MS}`);
  }

  #withStatement<Result>(sql: string, use: (statement: StatementSync) => Result): Result {
    return this.#withConnection((connection) => {
      const statement = this.#statements.get(sql) ?? connection.prepare(sql);
      this.#statements.set(sql, statement);
      return use(statement);
    });
  }

  #withConnection<Result>(use: (connection: DatabaseSync) => Result): Result {
    try {
      this.#connection ??= this.#openConnection();
      return use(this.#connection);
    } catch (error) {
      if (isBusy(error)) this.#setShortTimeout(true);
      throw toStoreError(this.dir, error);
    }
  }

  #openConnection(): DatabaseSync {
    if (this.#isClosed)
      throw new SandboxError('STORE_UNAVAILABLE', 'This sandbox has been closed.', 'Call createSandbox() again.');
    const path = join(this.dir, DATABASE_FILE);
    if (!this.#prepareDir(path)) return this.#connect(':memory:', (memory) => copyOperatorDecisions(path, memory));
    const { blocks, bsize } = statfsSync(this.dir);
    this.#reserve = new DiskReserve(this.dir, blocks * bsize);
    // On a small disk, a log of the usual length would fill it.
    const walPages = Math.min(WAL_PAGES, Math.ceil((blocks * bsize) / 4 / PAGE_BYTES) || WAL_PAGES);
    // Even to read, SQLite needs space for its shared memory file.
    return this.#withReserve(() => this.#connect(path, (file) => file.exec(`PRAGMA wal_autocheckpoint = ${walPages}`)));
  }

  #connect(path: string, finish: (connection: DatabaseSync) => void): DatabaseSync {
    const connection = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
    try {
      // Without recursive triggers, a row that REPLACE removes would stay in the `usage` table.
      connection.exec(
        'PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216; PRAGMA recursive_triggers = ON',
      );
      const cipher = () => this.#loadCipher(connection);
      defineCipherFunctions(connection, cipher);
      const isCurrent = isCurrentFormat(connection);
      enableWal(connection);
      // The key file is created together with the tables, so that no later write needs disk space for it.
      if (!isCurrent) migrate(connection, () => connection.location() && cipher());
      scrubPlaintext(connection);
      finish(connection);
      return connection;
    } catch (error) {
      connection.close();
      this.#cipher = undefined;
      throw error;
    }
  }

  /** Creates the folder and the database file. Returns false if the state has to be kept in memory instead. */
  #prepareDir(path: string): boolean {
    try {
      mkdirSync(this.dir, { recursive: true, mode: 0o700 });
      accessSync(this.dir, constants.W_OK);
      makePrivate(this.dir);
      // Closing any descriptor of the file would drop the locks that this process holds on it.
      if (!existsSync(path)) writeFileSync(path, '', { flag: 'a', mode: 0o600 });
      accessSync(path, constants.W_OK);
      return true;
    } catch (error) {
      const isUnwritable = ['EACCES', 'EPERM', 'EROFS', 'ENOENT', 'ENOTDIR'].includes(String(getErrorCode(error)));
      if (this.#isExplicitDir || !isUnwritable) throw error;
      this.inMemoryReason = `${this.dir} cannot be written (${describeCause(error)})`;
      return false;
    }
  }
}
