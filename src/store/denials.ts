/** The calls that a person has denied. Such a call needs a new approval, whatever grants are remembered for its skill. */
import { parseJson } from '../json.ts';
import { Table } from './table.ts';

/** Identifies a call whatever its policy, flags and version are. */
export interface CallIdentity {
  caller: string;
  skill: string;
  /** The hash of its script or command, input, arguments and stdin. */
  callHash: string;
  /** The hash of the caller's own request, which may have led to this call by way of other skills. */
  cause: string;
}

export class Denials extends Table {
  add({ caller, skill, callHash, cause }: CallIdentity, downloads: string[]): void {
    const values = [caller, skill, ...this.#hmacs(callHash, cause), JSON.stringify(downloads), Date.now()];
    this.db.run('REPLACE INTO denials VALUES (?, ?, ?, ?, ?, ?)', ...values);
  }

  /** For the call of a queued request. */
  addForApproval(approvalId: string, downloads: string[]): void {
    const sql = 'REPLACE INTO denials SELECT caller, skill, call_hash, cause, ?, ? FROM approvals WHERE id = ?';
    this.db.run(sql, JSON.stringify(downloads), Date.now(), approvalId);
  }

  /** Either hash may match: a skill that calls another may send it a different input each time. */
  find({ caller, skill, callHash = '', cause }: Omit<CallIdentity, 'callHash'> & { callHash?: string }) {
    const sql = 'SELECT downloads FROM denials WHERE caller = ? AND skill = ? AND (call_hash = ? OR cause = ?)';
    const json = this.db.value<string>(sql, caller, skill, ...this.#hmacs(callHash, cause));
    return json === undefined ? undefined : { downloads: parseJson(json) as string[] };
  }

  /** Whether this very call was denied within the last `ms`. */
  isRecent({ caller, skill, callHash, cause }: CallIdentity, ms: number): boolean {
    const sql = 'SELECT 1 FROM denials WHERE caller = ? AND skill = ? AND call_hash IN (?, ?) AND denied_at > ?';
    return this.db.exists(sql, caller, skill, ...this.#hmacs(callHash, cause), Date.now() - ms);
  }

  /** A request that was stored in format 2 has its cause as its call's hash. */
  remove({ caller, skill, callHash, cause }: CallIdentity): void {
    const sql = 'DELETE FROM denials WHERE caller = ? AND skill = ? AND call_hash IN (?, ?)';
    this.db.run(sql, caller, skill, ...this.#hmacs(callHash, cause));
  }

  #hmacs(...hashes: string[]): string[] {
    return hashes.map((hash) => this.db.cipher.hash(hash));
  }
}
