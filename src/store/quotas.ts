/** Rate and concurrency, counted over all the processes that share a state. */
import type { Rate } from '../policy/handling.ts';
import type { Database } from './database.ts';
import type { Presence } from './presence.ts';

export class Quotas {
  readonly #database: Database;
  readonly #presence: Presence;

  constructor(database: Database, presence: Presence) {
    this.#database = database;
    this.#presence = presence;
  }

  /** Undefined if all `most` seats are taken. Those of a dead process are free. */
  takeSeat(skill: string, most: number): number | undefined {
    const own = this.#presence.owner;
    return this.#database.transaction(() => {
      const holders = this.#database.all<{ owner: string }>('SELECT owner FROM seats WHERE skill = ?', skill);
      let taken = holders.length;
      for (const owner of taken < most ? [] : new Set(holders.map(({ owner }) => owner)))
        if (!this.#presence.isAlive(owner))
          taken -= this.#database.run('DELETE FROM seats WHERE skill = ? AND owner = ?', skill, owner).changes;
      return taken < most ? this.#database.run('INSERT INTO seats VALUES (NULL, ?, ?)', skill, own).id : undefined;
    });
  }

  leaveSeat(seat: number): void {
    this.#database.run('DELETE FROM seats WHERE id = ?', seat);
  }

  /** Counts one call in a sliding window, or says how long it is until one would fit. */
  tick(skill: string, { calls, per }: Rate): { tick: number; waitMs?: undefined } | { waitMs: number } {
    return this.#database.transaction(() => {
      const now = Date.now();
      const sql =
        'SELECT expires_at AS at FROM ticks WHERE skill = ? AND expires_at > ? ORDER BY expires_at DESC LIMIT 1 OFFSET ?';
      const blocking = this.#database.get<{ at: number }>(sql, skill, now, calls - 1);
      if (blocking) return { waitMs: blocking.at - now };
      return { tick: this.#database.run('INSERT INTO ticks VALUES (NULL, ?, ?)', skill, now + per).id };
    });
  }

  untick(tick: number): void {
    this.#database.run('DELETE FROM ticks WHERE id = ?', tick);
  }
}
