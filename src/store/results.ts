/** Stores results for one day, so that a caller can replay one by its idempotency key or read a large one in pages. */
import { DAY } from '../units.ts';
import { BLOCK_BYTES, decryptedLength, ENCRYPTED_BLOCK_BYTES } from './cipher.ts';
import { Table } from './table.ts';

export interface KeyClaim {
  fingerprint: string;
  execution: string;
  /** Null while the call is running, and empty if retention has evicted the result. */
  envelope: string | null;
  isAbandoned: boolean;
}

/** `bytes` is the size of the whole result. */
type ResultPage = { part: Uint8Array; bytes: number };

export class Results extends Table {
  /** The bytes that this process has stored since the last cleanup. */
  bytesWritten = 0;

  /**
   * Claims an idempotency key for this execution. If the key is taken, returns the existing claim instead. A claim is
   * ignored if its process died before the skill started.
   */
  claimKey(caller: string, key: string, fingerprint: string, execution: string): KeyClaim | undefined {
    const self = this.processes.owner;
    const { cipher } = this.db;
    const hashedKey = cipher.hash(key);
    return this.db.transaction(() => {
      const now = Date.now();
      const sql = `SELECT fingerprint, execution, owner, envelope, has_started AS hasStarted FROM keys
        WHERE caller = ? AND key = ? AND expires_at > ?`;
      const row = this.db.get<KeyClaim & { owner: string; hasStarted: number }>(sql, caller, hashedKey, now);
      const isAbandoned = row?.envelope === null && !this.processes.isAlive(row.owner);
      if (row && (row.hasStarted || !isAbandoned)) {
        const envelope = row.envelope && cipher.decrypt(row.envelope);
        return { execution: row.execution, fingerprint: cipher.decrypt(row.fingerprint), envelope, isAbandoned };
      }
      // The claim lasts two days, because the call itself may take one.
      this.db.run(
        `REPLACE INTO keys (caller, key, fingerprint, execution, owner, expires_at, has_started)
         VALUES (?, ?, ?, ?, ?, ?, 0)`,
        ...[caller, hashedKey, cipher.encrypt(fingerprint), execution, self, now + 2 * DAY],
      );
      return undefined;
    });
  }

  /** Records that the skill is starting. From then on, the key stays taken even if the process dies. */
  markStarted(caller: string, key: string): void {
    const sql = 'UPDATE keys SET has_started = 1 WHERE caller = ? AND key = ? AND NOT has_started';
    this.db.run(sql, caller, this.db.cipher.hash(key));
  }

  completeKey(caller: string, key: string, envelope: string): void {
    const sql = 'UPDATE keys SET envelope = ?, expires_at = ? WHERE caller = ? AND key = ?';
    const { cipher } = this.db;
    this.db.run(sql, cipher.encrypt(envelope), Date.now() + DAY, caller, cipher.hash(key));
    this.bytesWritten += envelope.length;
  }

  releaseKey(caller: string, key: string, execution: string): void {
    const sql = 'DELETE FROM keys WHERE caller = ? AND key = ? AND execution = ?';
    this.db.run(sql, caller, this.db.cipher.hash(key), execution);
  }

  save(id: string, caller: string, content: Buffer): void {
    const encrypted = this.db.cipher.encryptBlocks(content);
    this.db.run('INSERT INTO results VALUES (?, ?, ?, ?)', id, caller, Date.now() + DAY, encrypted);
    this.bytesWritten += content.length;
  }

  read(id: string, caller: string | undefined, offset: number, length: number): ResultPage | undefined {
    const sql = `SELECT substr(content, ?, ?) AS part, length(content) AS bytes FROM results
      WHERE id = ? AND caller = coalesce(?, caller) AND expires_at > ?`;
    const skipped = offset % BLOCK_BYTES;
    // SQLite's substr() wraps around past 2^31. No result is nearly that large.
    const toBytes = (blocks: number) => Math.min(blocks * ENCRYPTED_BLOCK_BYTES, 2 ** 31 - 2);
    const start = toBytes(Math.floor(offset / BLOCK_BYTES));
    const count = toBytes(Math.ceil((skipped + length) / BLOCK_BYTES));
    const row = this.db.get<ResultPage>(sql, start + 1, count, id, caller ?? null, Date.now());
    if (!row) return undefined;
    const blocks = this.db.cipher.decryptBlocks(row.part ?? new Uint8Array());
    return { part: blocks.subarray(skipped, skipped + length), bytes: decryptedLength(row.bytes) };
  }
}
