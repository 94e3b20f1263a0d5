/** What the probes, and each caller's circuit breaker, know of each version of a skill. */
import { Table } from './table.ts';

export interface HealthRecord {
  /** In a row. */
  failures: number;
  /** Null while it is in service. Once this time has passed, a call may try it. */
  outUntil: number | null;
  reason: string | null;
  probedAt: number | null;
}

type Version = { name: string; digest: string };

/** In place of a caller: the probes' verdict, which applies to every caller. No caller has an empty name. */
export const ALL_CALLERS = '';

export interface OpenBreaker {
  caller: string;
  reason: string;
  /** Whether another caller's call has succeeded since this caller's last failure. */
  worksForOthers: boolean;
}

export class Health extends Table {
  get({ name, digest }: Version, caller: string): HealthRecord {
    const sql = `SELECT failures, out_until AS outUntil, reason, probed_at AS probedAt FROM health
      WHERE skill = ? AND digest = ? AND caller = ?`;
    const record = this.db.get<HealthRecord>(sql, name, digest, caller);
    return record ?? { failures: 0, outUntil: null, reason: null, probedAt: null };
  }

  /** Why this caller's calls are refused now, by a probe or by its own breaker. Undefined if they are not. */
  findOutage(version: Version, caller: string): HealthRecord | undefined {
    return [ALL_CALLERS, caller]
      .map((scope) => this.get(version, scope))
      .find(({ outUntil }) => Number(outUntil) > Date.now());
  }

  /** `change` runs in a transaction, and returns the fields to set, or undefined. Says whether it set any. */
  update(
    version: Version,
    caller: string,
    change: (record: HealthRecord) => Partial<HealthRecord> | undefined,
  ): boolean {
    return this.db.transaction(() => {
      const before = this.get(version, caller);
      const changed = change(before);
      if (!changed) return false;
      const { failures, outUntil, reason, probedAt } = { ...before, ...changed };
      const values = [version.name, version.digest, caller, failures, outUntil, reason, probedAt, Date.now()];
      this.db.run('REPLACE INTO health VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)', ...values);
      return true;
    });
  }

  /** Records a call's success: it shows that other callers' failures are their own, and ends a verdict that has lapsed. */
  recordSuccess({ name, digest }: Version, caller: string): void {
    const isOpen = 'skill = ? AND digest = ? AND out_until IS NOT NULL';
    const markOthers = `UPDATE health SET works_for_others = 1 WHERE ${isOpen} AND caller != ? AND NOT works_for_others`;
    const clearExpired = `UPDATE health SET out_until = NULL, reason = NULL WHERE ${isOpen} AND caller = ? AND out_until <= ?`;
    this.db.run(markOthers, name, digest, caller);
    this.db.run(clearExpired, name, digest, ALL_CALLERS, Date.now());
  }

  openBreakers({ name, digest }: Version): OpenBreaker[] {
    const sql = `SELECT caller, reason, works_for_others AS worksForOthers FROM health
      WHERE skill = ? AND digest = ? AND caller != ? AND out_until > ? ORDER BY caller`;
    const rows = this.db.all<OpenBreaker>(sql, name, digest, ALL_CALLERS, Date.now());
    return rows.map((row) => ({ ...row, worksForOthers: Boolean(row.worksForOthers) }));
  }

  closeBreakers({ name, digest }: Version): void {
    this.db.run('DELETE FROM health WHERE skill = ? AND digest = ? AND caller != ?', name, digest, ALL_CALLERS);
  }

  /** The names of which some version is out of service now, for any caller. */
  namesOutOfService(): Set<string> {
    return new Set(this.db.column<string>('SELECT skill FROM health WHERE out_until > ?', Date.now()));
  }

  clear(name: string): void {
    this.db.run('DELETE FROM health WHERE skill = ?', name);
  }
}
