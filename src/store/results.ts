/** What a caller can come back for within a day: a result by its idempotency key, and a large one in pages. */
import { DAY } from '../units.ts';
import type { Database } from './database.ts';
import type { Presence } from './presence.ts';

export interface Claim {
  fingerprint: string;
  execution: string;
  /** Null while the call is under way, and empty once it has had to make room. */
  envelope: string | null;
  isAbandoned: boolean;
}

export class Results {
  /** How much this process has stored here. */
  bytesWritten = 0;
  readonly #database: Database;
  readonly #presence: Presence;

  constructor(database: Database, presence: Presence) {
    this.#database = database;
    this.#presence = presence;
  }

  /**
   * Takes the key for this execution, or else returns the earlier claim on it. A claim whose process died before its
   * call started does not count.
   */
  claim(caller: string, key: string, fingerprint: string, execution: string): Claim | undefined {
    const own = this.#presence.owner;
    return this.#database.transaction(() => {
      const now = Date.now();
      const sql = `SELECT fingerprint, execution, owner, envelope, has_started AS hasStarted FROM keys
        WHERE caller = ? AND key = ? AND expires_at > ?`;
      const held = this.#database.get<Claim & { owner: string; hasStarted: number }>(sql, caller, key, now);
      const isAbandoned = held?.envelope === null && !this.#presence.isAlive(held.owner);
      if (held && (held.hasStarted || !isAbandoned)) return { ...held, isAbandoned };
      // A call may itself take a day.
      this.#database.run(
        `REPLACE INTO keys (caller, key, fingerprint, execution, owner, expires_at, has_started)
         VALUES (?, ?, ?, ?, ?, ?, 0)`,
        ...[caller, key, fingerprint, execution, own, now + 2 * DAY],
      );
      return undefined;
    });
  }

  /** From here on the key stays taken if the process dies. */
  markStarted(caller: string, key: string): void {
    this.#database.run('UPDATE keys SET has_started = 1 WHERE caller = ? AND key = ? AND NOT has_started', caller, key);
  }

  settle(caller: string, key: string, envelope: string): void {
    const sql = 'UPDATE keys SET envelope = ?, expires_at = ? WHERE caller = ? AND key = ?';
    this.#database.run(sql, envelope, Date.now() + DAY, caller, key);
    this.bytesWritten += envelope.length;
  }

  release(caller: string, key: string, execution: string): void {
    this.#database.run('DELETE FROM keys WHERE caller = ? AND key = ? AND execution = ?', caller, key, execution);
  }

  keep(id: string, caller: string, content: Buffer): void {
    this.#database.run('INSERT INTO results VALUES (?, ?, ?, ?)', id, caller, Date.now() + DAY, content);
    this.bytesWritten += content.length;
  }

  read(
    id: string,
    caller: string | undefined,
    offset: number,
    length: number,
  ): { part: Uint8Array; bytes: number } | undefined {
    const sql = `SELECT substr(content, ?, ?) AS part, length(content) AS bytes FROM results
      WHERE id = ? AND caller = coalesce(?, caller) AND expires_at > ?`;
    return this.#database.get(sql, offset + 1, length, id, caller ?? null, Date.now());
  }
}
