/** Requests that wait for a person, and the yeses that are remembered for a digest. */

import { randomUUID } from 'node:crypto';
import type { ApprovalKind } from '../broker/events.ts';
import { SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import { MB } from '../units.ts';
import type { Database } from './database.ts';
import { isoTime } from './history.ts';

export const APPROVAL_STATES = ['pending', 'approved', 'denied', 'spent', 'expired'] as const;
export type ApprovalState = (typeof APPROVAL_STATES)[number];

export interface Answer {
  approved: boolean;
  kinds: ApprovalKind[];
  by: string;
  at: string;
  reason: string | null;
}

export interface StoredApproval {
  id: string;
  state: ApprovalState;
  /** The hash of all that a yes binds. */
  fingerprint: string;
  /** The hash of the caller's own request, which may have led to this call by way of other skills. */
  cause: string;
  caller: string;
  skill: string;
  digest: string;
  kinds: ApprovalKind[];
  answers: Answer[];
  /** The execution that used it. */
  spentBy: string | null;
  createdAt: string;
  expiresAt: string;
  /** What would run, as JSON. */
  request: string;
}

export interface Consent {
  skill: string;
  digest: string;
  kind: 'network' | 'install';
  /** A host, or a package. */
  subject: string;
  by: string;
  at: string;
}

type Row = Omit<StoredApproval, 'kinds' | 'answers' | 'createdAt' | 'expiresAt'> &
  Record<'kinds' | 'answers', string> &
  Record<'createdAt' | 'expiresAt', number>;

const MOST_WAITING = { count: 1000, bytes: 128 * MB };
/** `?1` is the time. */
const STATE = "iif(state IN ('pending', 'approved') AND expires_at <= ?1, 'expired', state)";

export class Approvals {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(id: string): StoredApproval | undefined {
    return this.#select('id = ?2', id)[0];
  }

  idsLike(prefix: string): string[] {
    const sql = 'SELECT id FROM approvals WHERE id >= ? AND id < ? LIMIT 2';
    return this.#database.all<{ id: string }>(sql, prefix, `${prefix}~`).map(({ id }) => id);
  }

  /** Newest first. Of a large request it gives the brief. */
  list(
    state: ApprovalState | undefined,
    caller: string | undefined,
    isWanted: (skill: string) => boolean,
    before: string | undefined,
  ): IteratorObject<StoredApproval> {
    const sql = `SELECT id, skill FROM approvals WHERE ${state === 'pending' ? 'expires_at > ?1 AND' : ''}
      ${STATE} = coalesce(?2, ${STATE}) AND caller = coalesce(?3, caller)
      AND (?4 IS NULL OR rowid < (SELECT rowid FROM approvals WHERE id = ?4)) ORDER BY +rowid DESC`;
    const rows = this.#database.all<{ id: string; skill: string }>(
      sql,
      Date.now(),
      state ?? null,
      caller ?? null,
      before ?? null,
    );
    return rows
      .values()
      .flatMap(({ id, skill }) => (isWanted(skill) ? this.#select('id = ?2', id, 'coalesce(brief, request)') : []));
  }

  countPending(): number {
    const sql = "SELECT count(*) AS count FROM approvals WHERE expires_at > ? AND state = 'pending'";
    return Number(this.#database.get<{ count: number }>(sql, Date.now())?.count);
  }

  /** Those for exactly this call that are neither spent nor past their time. */
  standing(fingerprint: string): StoredApproval[] {
    return this.#select("fingerprint = ?2 AND state != 'spent' AND expires_at > ?1", fingerprint);
  }

  /** The version of the skill for which this request has got, or waits for, an approval that it can still use. */
  awaitedDigest(cause: string, skill: string): string | undefined {
    const sql = `SELECT digest FROM approvals WHERE cause = ? AND skill = ? AND +expires_at > ?
      AND state IN ('pending', 'approved') ORDER BY state = 'approved' DESC, rowid DESC LIMIT 1`;
    return this.#database.get<{ digest: string }>(sql, cause, skill, Date.now())?.digest;
  }

  add(
    asked: Pick<StoredApproval, 'fingerprint' | 'cause' | 'caller' | 'skill' | 'digest' | 'kinds' | 'request'>,
    lifetime: number,
    brief: string | null,
  ): StoredApproval {
    const { fingerprint, cause, caller, skill, digest, kinds, request } = asked;
    const [id, now] = [randomUUID(), Date.now()];
    const { count = 0, bytes = 0 } =
      this.#database.get<typeof MOST_WAITING>(
        "SELECT count(*) AS count, total(bytes) AS bytes FROM approvals WHERE expires_at > ? AND caller = ? AND state = 'pending'",
        ...[now, caller],
      ) ?? {};
    if (count >= MOST_WAITING.count || bytes >= MOST_WAITING.bytes) {
      const message = `The call needs a person's approval, and ${count} of this caller's requests are waiting already.`;
      throw new SandboxError('OVERLOADED', message, 'Call again once those have been answered.');
    }
    this.#database.run(
      "INSERT INTO approvals VALUES (?, 'pending', ?, ?, ?, ?, ?, ?, '[]', NULL, ?, ?, ?, ?, ?, ?)",
      ...[id, fingerprint, cause, caller, skill, digest, JSON.stringify(kinds)],
      ...[now, lifetime, now + lifetime, request.length, brief, request],
    );
    return this.get(id) as StoredApproval;
  }

  /** An answer starts the request's time anew, so that a late yes can still be used. */
  answer({ id, answers }: StoredApproval, answer: Answer, state: 'pending' | 'approved' | 'denied'): void {
    const sql = 'UPDATE approvals SET state = ?, answers = ?, expires_at = ? + lifetime WHERE id = ?';
    this.#database.run(sql, state, JSON.stringify([...answers, answer]), Date.now(), id);
  }

  spend(id: string, executionId: string): void {
    this.#database.run("UPDATE approvals SET state = 'spent', spent_by = ? WHERE id = ?", executionId, id);
  }

  remember({ skill, digest, kind, by }: Omit<Consent, 'subject' | 'at'>, subjects: string[]): void {
    for (const subject of subjects)
      this.#database.run(
        'REPLACE INTO consents VALUES (?, ?, ?, ?, ?, ?)',
        digest,
        kind,
        subject,
        skill,
        by,
        Date.now(),
      );
  }

  remembers(digest: string, kind: Consent['kind'], subjects: string[]): boolean {
    const sql = 'SELECT 1 FROM consents WHERE digest = ? AND kind = ? AND subject = ?';
    return subjects.every((subject) => this.#database.get(sql, digest, kind, subject));
  }

  consents(): Consent[] {
    const sql =
      'SELECT skill, digest, kind, subject, given_by AS by, given_at AS at FROM consents ORDER BY skill, rowid';
    return this.#database
      .all<Omit<Consent, 'at'> & { at: number }>(sql)
      .map((row) => ({ ...row, at: isoTime(row.at) }));
  }

  /** Returns how many were forgotten. */
  forget(skillOrDigest: string): number {
    return this.#database.run('DELETE FROM consents WHERE skill = ?1 OR digest = ?1', skillOrDigest).changes;
  }

  #select(condition: string, value: string, request = 'request'): StoredApproval[] {
    const sql = `SELECT id, ${STATE} AS state, fingerprint, cause, caller, skill, digest, kinds, answers, spent_by AS spentBy,
      created_at AS createdAt, expires_at AS expiresAt, ${request} AS request FROM approvals WHERE ${condition}`;
    return this.#database.all<Row>(sql, Date.now(), value).map((row) => ({
      ...row,
      kinds: parseJson(row.kinds),
      answers: parseJson(row.answers),
      createdAt: isoTime(row.createdAt),
      expiresAt: isoTime(row.expiresAt),
    }));
  }
}
