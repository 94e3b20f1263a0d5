/** What the breakers and the probes know of each version of a skill. */
import type { Database } from './database.ts';

export interface Vitals {
  /** In a row. */
  failures: number;
  /** Null while it is in service. Once this time has passed, one call may try it. */
  outUntil: number | null;
  reason: string | null;
  probedAt: number | null;
}

type Version = { name: string; digest: string };

export class Health {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  of({ name, digest }: Version): Vitals {
    const sql =
      'SELECT failures, out_until AS outUntil, reason, probed_at AS probedAt FROM health WHERE skill = ? AND digest = ?';
    return (
      this.#database.get<Vitals>(sql, name, digest) ?? { failures: 0, outUntil: null, reason: null, probedAt: null }
    );
  }

  /** `change` runs in a transaction, and returns the fields to set, or undefined. Says whether it set any. */
  update(version: Version, change: (vitals: Vitals) => Partial<Vitals> | undefined): boolean {
    return this.#database.transaction(() => {
      const before = this.of(version);
      const changed = change(before);
      if (!changed) return false;
      const { failures, outUntil, reason, probedAt } = { ...before, ...changed };
      const values = [version.name, version.digest, failures, outUntil, reason, probedAt, Date.now()];
      this.#database.run('REPLACE INTO health VALUES (?, ?, ?, ?, ?, ?, ?)', ...values);
      return true;
    });
  }

  /** The names of which some version is out of service now. */
  namesOut(): Set<string> {
    const rows = this.#database.all<{ skill: string }>('SELECT skill FROM health WHERE out_until > ?', Date.now());
    return new Set(rows.map(({ skill }) => skill));
  }

  clear(name: string): void {
    this.#database.run('DELETE FROM health WHERE skill = ?', name);
  }
}
