/**
 * How much the store keeps. The bounds are in the store and not in a policy: one call under another policy would
 * otherwise cut the history of everyone who shares it.
 */
import { DAY, GB } from '../units.ts';
import type { Database } from './database.ts';

export interface Retention {
  ageMs: number;
  calls: number;
  bytes: number;
}

const DEFAULTS: Retention = { ageMs: 30 * DAY, calls: 100_000, bytes: GB };
/** One transaction removes no more than this, so that no call waits long for the lock. */
const BATCH = 500;
const HAS_ENDED = "state NOT IN ('pending', 'running')";

/** What takes room: how to find the oldest of each, and how to be rid of it. */
const BULK = [
  {
    find: `SELECT seq AS id, created_at AS at FROM executions WHERE ${HAS_ENDED} ORDER BY seq LIMIT 1`,
    evict: `DELETE FROM executions WHERE seq BETWEEN ?1 AND ?1 + 19 AND ${HAS_ENDED}`,
  },
  {
    find: `SELECT rowid AS id, expires_at - ${DAY} AS at FROM results ORDER BY expires_at LIMIT 1`,
    evict: 'DELETE FROM results WHERE rowid = ?',
  },
  {
    find: 'SELECT rowid AS id, created_at AS at FROM approvals WHERE expires_at < unixepoch() * 1000 ORDER BY expires_at LIMIT 1',
    evict: 'DELETE FROM approvals WHERE rowid = ?',
  },
  // The key stays, or its call would run again.
  {
    find: `SELECT rowid AS id, expires_at - ${DAY} AS at FROM keys WHERE octet_length(envelope) > 0 ORDER BY expires_at LIMIT 1`,
    evict: "UPDATE keys SET envelope = '' WHERE rowid = ?",
  },
];

export function retentionOf(database: Database): Retention {
  const sql = "SELECT substr(name, 6) AS name, value FROM settings WHERE name LIKE 'keep.%'";
  const rows = database.all<{ name: string; value: number }>(sql);
  return { ...DEFAULTS, ...Object.fromEntries(rows.map(({ name, value }) => [name, value])) };
}

export function setRetention(database: Database, changes: Partial<Retention>): void {
  for (const [name, value] of Object.entries(changes))
    if (value !== undefined) database.run('REPLACE INTO settings VALUES (?, ?)', `keep.${name}`, value);
}

/** Without the approvals that are still good. They cannot go, and must not push all else out. */
function bytesInUse(database: Database): number {
  const sql = `SELECT (page_count - freelist_count) * page_size
    - (SELECT total(bytes) FROM approvals WHERE expires_at >= unixepoch() * 1000) AS bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return Number(database.get<{ bytes: number }>(sql)?.bytes);
}

/** Removes what is past its time or the bounds, oldest first. It yields after each transaction. */
export function* prune(database: Database): Generator<void> {
  const { ageMs, calls, bytes } = retentionOf(database);
  const now = Date.now();
  function* remove(table: string, condition: string, bound: number): Generator<void> {
    const sql = `DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE ${condition} LIMIT ${BATCH})`;
    while (database.run(sql, bound).changes > 0) yield;
  }

  const { newest = 0, firstYoung = newest + 1 } =
    database.get<{ newest: number; firstYoung: number }>(
      `SELECT seq AS newest, coalesce((SELECT seq FROM executions WHERE created_at >= ? ORDER BY seq LIMIT 1), seq + 1)
       AS firstYoung FROM executions ORDER BY seq DESC LIMIT 1`,
      now - ageMs,
    ) ?? {};
  yield* remove('executions', `seq < ? AND ${HAS_ENDED}`, Math.max(firstYoung, newest - calls + 1));
  yield* remove('approvals', 'expires_at < ?', now - ageMs);
  yield* remove('health', 'touched_at < ?', now - DEFAULTS.ageMs);
  for (const table of ['keys', 'results', 'ticks']) yield* remove(table, 'expires_at < ?', now);

  while (bytesInUse(database) > bytes) {
    const oldest = BULK.map(({ find, evict }) => ({ ...database.get<{ id: number; at: number }>(find), evict }))
      .filter(({ id }) => id !== undefined)
      .sort((a, b) => Number(a.at) - Number(b.at))[0];
    if (!oldest) return;
    database.run(oldest.evict, Number(oldest.id));
    yield;
  }
}
