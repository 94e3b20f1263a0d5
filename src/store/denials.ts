/** Stores the calls that a person has denied. Such a call needs a new approval, despite any remembered grant. */
import { parseJson } from '../json.ts';
import { Table } from './table.ts';

/** Identifies a call regardless of its policy, its flags and the skill's version. */
export interface CallIdentity {
  caller: string;
  skill: string;
  /** The hash of the script or command, the input, the arguments and stdin. */
  callHash: string;
  /** The hash of the root request, which may have led to this call through other skills. */
  cause: string;
}

export class Denials extends Table {
  add({ caller, skill, callHash, cause }: CallIdentity, downloads: string[]): void {
    const values = [caller, skill, ...this.#hmacs(callHash, cause), JSON.stringify(downloads), Date.now()];
    this.db.run('REPLACE INTO denials VALUES (?, ?, ?, ?, ?, ?)', ...values);
  }

  /** Denies the call that a queued approval request describes. */
  addForApproval(approvalId: string, downloads: string[]): void {
    const sql = 'REPLACE INTO denials SELECT caller, skill, call_hash, cause, ?, ? FROM approvals WHERE id = ?';
    this.db.run(sql, JSON.stringify(downloads), Date.now(), approvalId);
  }

  /** Either hash may match, because a skill that calls another may send a different input each time. */
  find({ caller, skill, callHash = '', cause }: Omit<CallIdentity, 'callHash'> & { callHash?: string }) {
    const sql = 'SELECT downloads FROM denials WHERE caller = ? AND skill = ? AND (call_hash = ? OR cause = ?)';
    const json = this.db.value<string>(sql, caller, skill, ...this.#hmacs(callHash, cause));
    return json === undefined ? undefined : { downloads: parseJson(json) as string[] };
  }

  /** Returns whether exactly this call was denied in the last `ms` milliseconds. */
  isRecent({ caller, skill, callHash, cause }: CallIdentity, ms: number): boolean {
    const sql = 'SELECT 1 FROM denials WHERE caller = ? AND skill = ? AND call_hash IN (?, ?) AND denied_at > ?';
    return this.db.exists(sql, caller, skill, ...this.#hmacs(callHash, cause), Date.now() - ms);
  }

  /** Also matches by `cause`, because a denial migrated from store format 2 has that in place of its call hash. */
  remove({ caller, skill, callHash, cause }: CallIdentity): void {
    const sql = 'DELETE FROM denials WHERE caller = ? AND skill = ? AND call_hash IN (?, ?)';
    this.db.run(sql, caller, skill, ...this.#hmacs(callHash, cause));
  }

  #hmacs(...hashes: string[]): string[] {
    return hashes.map((hash) => this.db.cipher.hash(hash));
  }
}
