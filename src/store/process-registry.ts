/**
 * Tells which of the processes that share a state folder are alive. Each locks a file of its own, and the kernel
 * releases the lock when the process dies. Process ids would not work: they are reused, and mean nothing in another
 * container.
 */
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { tryLock } from '../dir-lock.ts';
import { type Database, isBusy, toStoreError } from './database.ts';
import { isGeneratedName } from './state-dir.ts';

/** A younger file may belong to a process that is about to lock it. */
const MIN_FILE_AGE_MS = 60_000;

export class ProcessRegistry {
  readonly #id = randomBytes(8).toString('hex');
  readonly #database: Database;
  readonly #dir: string;
  #lock: DatabaseSync | undefined;

  constructor(database: Database) {
    this.#database = database;
    this.#dir = join(database.dir, 'processes');
  }

  /** The id that marks a row as belonging to this process. The first use takes the lock. */
  get owner(): string {
    if (this.#lock) return this.#id;
    this.#database.open();
    if (this.#database.inMemoryReason) return this.#id;
    try {
      this.#lock = tryLock(this.#dir, this.#id);
      return this.#id;
    } catch (error) {
      throw toStoreError(this.#database.dir, error);
    }
  }

  isAlive(owner: string): boolean {
    if (owner === this.#id) return true;
    const path = join(this.#dir, owner);
    try {
      using file = new DatabaseSync(path, { readOnly: true });
      file.exec('PRAGMA schema_version');
      return false;
    } catch (error) {
      // A process whose file exists but cannot be opened is assumed to be alive.
      return isBusy(error) || existsSync(path);
    }
  }

  /** Removes the lock files of dead processes. */
  removeDead(): void {
    for (const owner of existsSync(this.#dir) ? readdirSync(this.#dir).filter(isGeneratedName) : []) {
      const path = join(this.#dir, owner);
      const createdAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - createdAt > MIN_FILE_AGE_MS && !this.isAlive(owner)) rmSync(path, { force: true });
    }
  }

  close(): void {
    if (!this.#lock) return;
    this.#lock.close();
    this.#lock = undefined;
    rmSync(join(this.#dir, this.#id), { force: true });
  }
}
