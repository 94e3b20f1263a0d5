/** What a caller can come back for within a day: a result by its idempotency key, and a large one in pages. */
import { DAY } from '../units.ts';
import { BLOCK_BYTES, decryptedLength, ENCRYPTED_BLOCK_BYTES } from './cipher.ts';
import type { Database } from './database.ts';
import type { ProcessRegistry } from './process-registry.ts';

export interface KeyClaim {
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
  readonly #presence: ProcessRegistry;

  constructor(database: Database, presence: ProcessRegistry) {
    this.#database = database;
    this.#presence = presence;
  }

  /**
   * Takes the key for this execution, or else returns the earlier claim on it. A claim whose process died before its
   * call started does not count.
   */
  claimKey(caller: string, key: string, fingerprint: string, execution: string): KeyClaim | undefined {
    const self = this.#presence.owner;
    const { cipher } = this.#database;
    const hashedKey = cipher.hash(key);
    return this.#database.transaction(() => {
      const now = Date.now();
      const sql = `SELECT fingerprint, execution, owner, envelope, has_started AS hasStarted FROM keys
        WHERE caller = ? AND key = ? AND expires_at > ?`;
      const existing = this.#database.get<KeyClaim & { owner: string; hasStarted: number }>(
        sql,
        caller,
        hashedKey,
        now,
      );
      const isAbandoned = existing?.envelope === null && !this.#presence.isAlive(existing.owner);
      if (existing && (existing.hasStarted || !isAbandoned)) {
        const envelope = existing.envelope && cipher.decrypt(existing.envelope);
        return {
          execution: existing.execution,
          fingerprint: cipher.decrypt(existing.fingerprint),
          envelope,
          isAbandoned,
        };
      }
      // A call may itself take a day.
      this.#database.run(
        `REPLACE INTO keys (caller, key, fingerprint, execution, owner, expires_at, has_started)
         VALUES (?, ?, ?, ?, ?, ?, 0)`,
        ...[caller, hashedKey, cipher.encrypt(fingerprint), execution, self, now + 2 * DAY],
      );
      return undefined;
    });
  }

  /** From here on the key stays taken if the process dies. */
  markStarted(caller: string, key: string): void {
    const sql = 'UPDATE keys SET has_started = 1 WHERE caller = ? AND key = ? AND NOT has_started';
    this.#database.run(sql, caller, this.#database.cipher.hash(key));
  }

  completeKey(caller: string, key: string, envelope: string): void {
    const sql = 'UPDATE keys SET envelope = ?, expires_at = ? WHERE caller = ? AND key = ?';
    const { cipher } = this.#database;
    this.#database.run(sql, cipher.encrypt(envelope), Date.now() + DAY, caller, cipher.hash(key));
    this.bytesWritten += envelope.length;
  }

  releaseKey(caller: string, key: string, execution: string): void {
    const sql = 'DELETE FROM keys WHERE caller = ? AND key = ? AND execution = ?';
    this.#database.run(sql, caller, this.#database.cipher.hash(key), execution);
  }

  save(id: string, caller: string, content: Buffer): void {
    const encrypted = this.#database.cipher.encryptBlocks(content);
    this.#database.run('INSERT INTO results VALUES (?, ?, ?, ?)', id, caller, Date.now() + DAY, encrypted);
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
    const skipped = offset % BLOCK_BYTES;
    // No result is anywhere near this size, and SQLite's substr() wraps around past it.
    const [start, count] = [Math.floor(offset / BLOCK_BYTES), Math.ceil((skipped + length) / BLOCK_BYTES)].map(
      (blocks) => Math.min(blocks * ENCRYPTED_BLOCK_BYTES, 2 ** 31 - 2),
    ) as [number, number];
    const row = this.#database.get<{ part: Uint8Array | null; bytes: number }>(
      sql,
      start + 1,
      count,
      id,
      caller ?? null,
      Date.now(),
    );
    if (!row) return undefined;
    const blocks = this.#database.cipher.decryptBlocks(row.part ?? new Uint8Array());
    return { part: blocks.subarray(skipped, skipped + length), bytes: decryptedLength(row.bytes) };
  }
}
