/** Counts calls for the policy's rate and concurrency limits, across all processes that share a state folder. */
import type { Rate } from '../policy/call-handling.ts';
import { Table } from './table.ts';

/** What a quota counts: one caller's calls of a skill or, where `caller` is null, everyone's. */
export interface QuotaScope {
  skill: string;
  caller: string | null;
}

export class Quotas extends Table {
  /** Returns the id of a concurrency slot, or undefined if all are taken. Slots of dead processes are reclaimed. */
  acquireSlot({ skill, caller }: QuotaScope, limit: number): number | undefined {
    this.db.requireDurable("The policy's concurrency");
    const self = this.processes.owner;
    const inScope = 'FROM seats WHERE skill = ? AND caller IS ?';
    return this.db.transaction(() => {
      const holders = this.db.column<string>(`SELECT owner ${inScope}`, skill, caller);
      let taken = holders.length;
      for (const owner of taken < limit ? [] : new Set(holders))
        if (!this.processes.isAlive(owner))
          taken -= this.db.run(`DELETE ${inScope} AND owner = ?`, skill, caller, owner).changes;
      if (taken >= limit) return undefined;
      return this.db.run('INSERT INTO seats (skill, caller, owner) VALUES (?, ?, ?)', skill, caller, self).id;
    });
  }

  releaseSlot(slot: number): void {
    this.db.run('DELETE FROM seats WHERE id = ?', slot);
  }

  /** Counts a call in a sliding window and returns its id as `tick`. For a full window, returns the time to wait. */
  countCall(
    { skill, caller }: QuotaScope,
    { calls, per }: Rate,
  ): { tick: number; waitMs?: undefined } | { waitMs: number } {
    this.db.requireDurable("The policy's rate");
    return this.db.transaction(() => {
      const now = Date.now();
      // Format 2 did not record who made a call. Its rows have an empty caller, and count in every scope.
      const sql = `SELECT expires_at AS at FROM ticks WHERE skill = ?1 AND caller IS ?2 AND expires_at > ?3
        UNION ALL SELECT expires_at FROM ticks WHERE skill = ?1 AND caller = '' AND expires_at > ?3
        ORDER BY at DESC LIMIT 1 OFFSET ?4`;
      const freeAt = this.db.value<number>(sql, skill, caller, now, calls - 1);
      if (freeAt !== undefined) return { waitMs: freeAt - now };
      const insert = 'INSERT INTO ticks (skill, caller, expires_at) VALUES (?, ?, ?)';
      return { tick: this.db.run(insert, skill, caller, now + per).id };
    });
  }

  uncountCall(tick: number): void {
    this.db.run('DELETE FROM ticks WHERE id = ?', tick);
  }
}
