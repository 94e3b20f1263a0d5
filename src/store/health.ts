/** Stores the results of health probes, and each caller's circuit breaker, for each version of a skill. */
import { Table } from './table.ts';

export interface HealthRecord {
  /** The number of consecutive failures. */
  failures: number;
  /** Null while the circuit breaker is closed. Otherwise the time after which a call may try the skill again. */
  openUntil: number | null;
  reason: string | null;
  probedAt: number | null;
}

type Version = { name: string; digest: string };

/** The caller under which probe results are stored, as they apply to everyone. No real caller has an empty name. */
export const ALL_CALLERS = '';

export interface OpenBreaker {
  caller: string;
  reason: string;
  /** Whether another caller's call has succeeded since this caller's last failure. */
  worksForOthers: boolean;
}

export class Health extends Table {
  get({ name, digest }: Version, caller: string): HealthRecord {
    const sql = `SELECT failures, out_until AS openUntil, reason, probed_at AS probedAt FROM health
      WHERE skill = ? AND digest = ? AND caller = ?`;
    const record = this.db.get<HealthRecord>(sql, name, digest, caller);
    return record ?? { failures: 0, openUntil: null, reason: null, probedAt: null };
  }

  /** Returns the failed probe or open circuit breaker that now blocks this caller, if any. */
  findOutage(version: Version, caller: string): HealthRecord | undefined {
    return [ALL_CALLERS, caller]
      .map((scope) => this.get(version, scope))
      .find(({ openUntil }) => Number(openUntil) > Date.now());
  }

  /** Runs `change` in a transaction, and stores the fields that it returns. Returns false if it returned nothing. */
  update(
    version: Version,
    caller: string,
    change: (record: HealthRecord) => Partial<HealthRecord> | undefined,
  ): boolean {
    return this.db.transaction(() => {
      const before = this.get(version, caller);
      const changed = change(before);
      if (!changed) return false;
      const { failures, openUntil, reason, probedAt } = { ...before, ...changed };
      const values = [version.name, version.digest, caller, failures, openUntil, reason, probedAt, Date.now()];
      this.db.run('REPLACE INTO health VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)', ...values);
      return true;
    });
  }

  /** Notes on other callers' open breakers that the skill works, and clears a probe's outage that has expired. */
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

  /** Returns the skills that have a version out of service for at least one caller. */
  namesOutOfService(): Set<string> {
    return new Set(this.db.column<string>('SELECT skill FROM health WHERE out_until > ?', Date.now()));
  }

  clear(name: string): void {
    this.db.run('DELETE FROM health WHERE skill = ?', name);
  }
}
