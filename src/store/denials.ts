/** The calls that a person has denied. Such a call needs a new approval, whatever grants are remembered for its skill. */
import { parseJson } from '../json.ts';
import type { Database } from './database.ts';

/** Identifies a call whatever its policy, flags and version are. */
export interface CallIdentity {
  caller: string;
  skill: string;
  /** The hash of its script or command, input, arguments and stdin. */
  callHash: string;
  /** The hash of the caller's own request, which may have led to this call by way of other skills. */
  cause: string;
}

export interface StoredDenial {
  /** The packages whose download the denied call asked for. */
  downloads: string[];
}

export class Denials {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add({ caller, skill, callHash, cause }: CallIdentity, downloads: string[]): void {
    const { cipher } = this.#database;
    const values = [caller, skill, cipher.hash(callHash), cipher.hash(cause), JSON.stringify(downloads), Date.now()];
    this.#database.run('REPLACE INTO denials VALUES (?, ?, ?, ?, ?, ?)', ...values);
  }

  /** For the call of a queued request. */
  addForApproval(approvalId: string, downloads: string[]): void {
    const sql = 'REPLACE INTO denials SELECT caller, skill, call_hash, cause, ?, ? FROM approvals WHERE id = ?';
    this.#database.run(sql, JSON.stringify(downloads), Date.now(), approvalId);
  }

  /** Either hash may match: a skill that calls another may send it a different input each time. */
  find({ caller, skill, callHash = '', cause }: Omit<CallIdentity, 'callHash'> & { callHash?: string }) {
    const { cipher } = this.#database;
    const sql = 'SELECT downloads FROM denials WHERE caller = ? AND skill = ? AND (call_hash = ? OR cause = ?)';
    const row = this.#database.get<{ downloads: string }>(
      sql,
      caller,
      skill,
      cipher.hash(callHash),
      cipher.hash(cause),
    );
    return row && ({ downloads: parseJson(row.downloads) } as StoredDenial);
  }

  /** Whether this very call was denied within the last `ms`. */
  isRecent({ caller, skill, callHash, cause }: CallIdentity, ms: number): boolean {
    const { cipher } = this.#database;
    const sql = 'SELECT 1 FROM denials WHERE caller = ? AND skill = ? AND call_hash IN (?, ?) AND denied_at > ?';
    const hashes = [cipher.hash(callHash), cipher.hash(cause)];
    return this.#database.get(sql, caller, skill, ...hashes, Date.now() - ms) !== undefined;
  }

  /** A request that was stored in format 2 has its cause as its call's hash. */
  remove({ caller, skill, callHash, cause }: CallIdentity): void {
    const { cipher } = this.#database;
    const sql = 'DELETE FROM denials WHERE caller = ? AND skill = ? AND call_hash IN (?, ?)';
    this.#database.run(sql, caller, skill, cipher.hash(callHash), cipher.hash(cause));
  }
}
