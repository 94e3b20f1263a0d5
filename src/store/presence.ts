/**
 * Which of the processes that share a state are alive. Each holds a lock on a file of its own, which the kernel drops
 * at its death. A process id could not tell: ids are reused, and mean nothing in another container.
 */
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { type Database, isBusy, storeError } from './database.ts';
import { isGeneratedName } from './folder.ts';

/** A file this new may be about to be locked. */
const YOUNG_MS = 60_000;

export class Presence {
  readonly #id = randomBytes(8).toString('hex');
  readonly #database: Database;
  readonly #folder: string;
  #lock: DatabaseSync | undefined;

  constructor(database: Database) {
    this.#database = database;
    this.#folder = join(database.folder, 'processes');
  }

  /** This process, as the owner of a row. */
  get owner(): string {
    if (this.#lock) return this.#id;
    this.#database.get('SELECT 1');
    if (this.#database.whyInMemory) return this.#id;
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      const lock = new DatabaseSync(join(this.#folder, this.#id));
      lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
      this.#lock = lock;
      return this.#id;
    } catch (error) {
      throw storeError(this.#database.folder, error);
    }
  }

  isAlive(owner: string): boolean {
    if (owner === this.#id) return true;
    const path = join(this.#folder, owner);
    try {
      using file = new DatabaseSync(path, { readOnly: true });
      file.exec('PRAGMA schema_version');
      return false;
    } catch (error) {
      // One that cannot be looked at is not known to be dead.
      return isBusy(error) || existsSync(path);
    }
  }

  /** Removes the files of the dead. */
  sweep(): void {
    for (const owner of existsSync(this.#folder) ? readdirSync(this.#folder).filter(isGeneratedName) : []) {
      const path = join(this.#folder, owner);
      const born = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - born > YOUNG_MS && !this.isAlive(owner)) rmSync(path, { force: true });
    }
  }

  close(): void {
    if (!this.#lock) return;
    this.#lock.close();
    this.#lock = undefined;
    rmSync(join(this.#folder, this.#id), { force: true });
  }
}
