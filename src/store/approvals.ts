/** Stores approval requests that wait for a person, and the grants that are remembered for a skill's digest. */
import { hash, randomUUID } from 'node:crypto';
import type { ApprovalKind } from '../broker/events.ts';
import { SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import { MB, toIsoTime } from '../units.ts';
import type { CallIdentity } from './denials.ts';
import { Table } from './table.ts';

export const APPROVAL_STATES = ['pending', 'approved', 'denied', 'spent', 'expired'] as const;
export type ApprovalState = (typeof APPROVAL_STATES)[number];

export interface ApprovalAnswer {
  approved: boolean;
  kinds: ApprovalKind[];
  by: string;
  at: string;
  reason: string | null;
  /** Set if a host was allowed for all later calls of the digest. */
  always?: true;
  /** Set if a dangerous call was approved by an operator, or by a person with one of the tier's roles. */
  hasRole?: true;
}

export interface ApprovalStatus {
  id: string;
  state: ApprovalState;
  caller: string;
  skill: string;
  digest: string;
  kinds: ApprovalKind[];
  answers: ApprovalAnswer[];
  /** The id of the execution that consumed the approval. */
  spentBy: string | null;
  createdAt: string;
  expiresAt: string;
}

export interface StoredApproval extends ApprovalStatus {
  /** The call that would run, as JSON. */
  request: string;
}

export interface RememberedGrant {
  id: string;
  skill: string;
  digest: string;
  kind: 'network' | 'host' | 'install' | 'files';
  /** What was granted: a declared host, an unlisted host, a package, or the path of a skill's own state directory. */
  subject: string;
  by: string;
  at: string;
}

type ApprovalQuery = { state?: ApprovalState; caller?: string; before?: string; after?: string; ids?: string[] };

/** Identifies the queued question about a held change set. */
export const toChangesFingerprint = (changeSetId: string): string => `files ${changeSetId}`;

type Row = Omit<ApprovalStatus, 'kinds' | 'answers' | 'createdAt' | 'expiresAt'> &
  Record<'kinds' | 'answers', string> &
  Record<'createdAt' | 'expiresAt', number>;

const MAX_PENDING = { count: 1000, bytes: 128 * MB };
/** SQL for a row's state with expiry applied. `?1` is the current time. */
const EFFECTIVE_STATE = "iif(state IN ('pending', 'approved') AND expires_at <= ?1, 'expired', state)";

export class Approvals extends Table {
  get(id: string): StoredApproval | undefined {
    return this.#withRequest(id, 'request')[0];
  }

  /** Here `request` has no previews, and is abbreviated if it is large. */
  getBrief(id: string): StoredApproval | undefined {
    return this.#withRequest(id, 'coalesce(brief, request)')[0];
  }

  /** Returns whether the request was made with this hash. Only an HMAC of the hash is stored. */
  matchesHash(id: string, column: 'fingerprint' | 'cause', hash: string): boolean {
    const sql = `SELECT 1 FROM approvals WHERE id = ? AND ${column} = ?`;
    return this.db.exists(sql, id, this.db.cipher.hash(hash));
  }

  /** If false, no denial applies to this caller's calls of the skill, and none can be given while a call waits. */
  hasRequestOrDenial(caller: string, skill: string): boolean {
    const sql = `SELECT 1 FROM approvals WHERE caller = ?1 AND skill = ?2 AND expires_at > ?3
      UNION ALL SELECT 1 FROM denials WHERE caller = ?1 AND skill = ?2 LIMIT 1`;
    return this.db.exists(sql, caller, skill, Date.now());
  }

  idsWithPrefix(prefix: string): string[] {
    return this.db.idsWithPrefix('approvals', prefix);
  }

  /** Lists the newest first, without decrypting anything. */
  list({ state, caller, before, after, ids }: ApprovalQuery): { id: string; skill: string }[] {
    const sql = `SELECT id, skill FROM approvals WHERE ${state === 'pending' ? 'expires_at > ?1 AND' : ''}
      ${EFFECTIVE_STATE} = coalesce(?2, ${EFFECTIVE_STATE}) AND caller = coalesce(?3, caller)
      AND (?4 IS NULL OR rowid < (SELECT rowid FROM approvals WHERE id = ?4))
      AND (?6 IS NULL OR rowid > (SELECT rowid FROM approvals WHERE id = ?6))
      AND ${ids ? 'id IN (SELECT value FROM json_each(?5))' : '?5 IS NULL'} ORDER BY +rowid DESC`;
    const values = [state, caller, before, JSON.stringify(ids), after].map((value) => value ?? null);
    return this.db.all(sql, Date.now(), ...values);
  }

  countPending(): number {
    const sql = "SELECT count(*) FROM approvals WHERE expires_at > ? AND state = 'pending'";
    return this.db.value<number>(sql, Date.now()) ?? 0;
  }

  /** Returns the requests for exactly this call that are neither consumed nor expired. */
  findActive(fingerprint: string): ApprovalStatus[] {
    return this.#select("fingerprint = ?2 AND state != 'spent' AND expires_at > ?1", this.db.cipher.hash(fingerprint));
  }

  /** Returns the digest of the skill version for which this call has a pending or approved request. */
  findAwaitedDigest(cause: string, skill: string): string | undefined {
    const sql = `SELECT digest FROM approvals WHERE cause = ? AND skill = ? AND +expires_at > ?
      AND state IN ('pending', 'approved') ORDER BY state = 'approved' DESC, rowid DESC LIMIT 1`;
    return this.db.value(sql, this.db.cipher.hash(cause), skill, Date.now());
  }

  add(
    call: CallIdentity & Pick<StoredApproval, 'digest' | 'kinds' | 'request'> & { fingerprint: string },
    lifetime: number,
    brief: string | null,
  ): ApprovalStatus {
    const { fingerprint, cause, callHash, caller, skill, digest, kinds } = call;
    const [id, now] = [randomUUID(), Date.now()];
    const pendingSql = `SELECT count(*) AS count, total(bytes) AS bytes FROM approvals
      WHERE expires_at > ? AND caller = ? AND state = 'pending'`;
    const { count = 0, bytes = 0 } = this.db.get<typeof MAX_PENDING>(pendingSql, now, caller) ?? {};
    if (count >= MAX_PENDING.count || bytes >= MAX_PENDING.bytes) {
      const message = `The call needs a person's approval, and ${count} of this caller's requests are waiting already.`;
      throw new SandboxError('OVERLOADED', message, 'Call again once those have been answered.');
    }
    const { cipher } = this.db;
    const [request, listed] = [cipher.encrypt(call.request), brief && cipher.encrypt(brief)];
    this.db.run(
      `INSERT INTO approvals (id, state, answers, fingerprint, cause, call_hash, caller, skill, digest, kinds, created_at,
       lifetime, expires_at, bytes, brief, request) VALUES (?, 'pending', '[]', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, ...[fingerprint, cause, callHash].map((hash) => cipher.hash(hash))],
      ...[caller, skill, digest, JSON.stringify(kinds)],
      ...[now, lifetime, now + lifetime, request.length + (listed?.length ?? 0), listed, request],
    );
    return this.#select('id = ?2', id)[0] as ApprovalStatus;
  }

  /** Records an answer and restarts the request's lifetime, so that a late approval can still be used. */
  answer({ id, answers }: ApprovalStatus, answer: ApprovalAnswer, state: 'pending' | 'approved' | 'denied'): void {
    const sql = 'UPDATE approvals SET state = ?, answers = ?, expires_at = ? + lifetime WHERE id = ?';
    this.db.run(sql, state, JSON.stringify([...answers, answer]), Date.now(), id);
  }

  /** Ends the pending question about a change set that is no longer stored. */
  expireForChangeSet(id: string): void {
    const sql = "UPDATE approvals SET expires_at = min(expires_at, ?) WHERE fingerprint = ? AND state = 'pending'";
    this.db.run(sql, Date.now(), this.db.cipher.hash(toChangesFingerprint(id)));
  }

  /** Sets the approval aside for one execution. Its state stays `approved`, so it can still be denied. */
  reserve(id: string, executionId: string): void {
    const sql = 'REPLACE INTO reservations (approval, execution, owner) VALUES (?, ?, ?)';
    this.db.run(sql, id, executionId, this.processes.owner);
  }

  /** A reservation counts only while the process that made it is alive. */
  isReserved(id: string): boolean {
    const owner = this.db.value<string>('SELECT owner FROM reservations WHERE approval = ?', id);
    return owner !== undefined && this.processes.isAlive(owner);
  }

  reservedBy(executionId: string): ApprovalStatus | undefined {
    return this.#select('id IN (SELECT approval FROM reservations WHERE execution = ?2)', executionId)[0];
  }

  release(executionId: string): void {
    if (this.db.exists('SELECT 1 FROM reservations WHERE execution = ?', executionId))
      this.db.run('DELETE FROM reservations WHERE execution = ?', executionId);
  }

  consume(id: string, executionId: string): void {
    this.db.run("UPDATE approvals SET state = 'spent', spent_by = ? WHERE id = ?", executionId, id);
    this.release(executionId);
  }

  remember({ skill, digest, kind, by }: Omit<RememberedGrant, 'id' | 'subject' | 'at'>, subjects: string[]): void {
    for (const subject of subjects)
      this.db.run('REPLACE INTO consents VALUES (?, ?, ?, ?, ?, ?)', digest, kind, subject, skill, by, Date.now());
  }

  isRemembered(digest: string, kind: RememberedGrant['kind'], subjects: string[]): boolean {
    const sql = 'SELECT 1 FROM consents WHERE digest = ? AND kind = ? AND subject = ?';
    return subjects.every((subject) => this.db.exists(sql, digest, kind, subject));
  }

  listRemembered(): RememberedGrant[] {
    const sql =
      'SELECT skill, digest, kind, subject, given_by AS by, given_at AS at FROM consents ORDER BY skill, rowid';
    return this.db.all<Omit<RememberedGrant, 'id'>>(sql).map((row) => ({
      id: hash('sha256', JSON.stringify([row.digest, row.kind, row.subject])).slice(0, 32),
      ...row,
      at: toIsoTime(Number(row.at)),
    }));
  }

  revoke({ digest, kind, subject }: RememberedGrant): void {
    this.db.run('DELETE FROM consents WHERE digest = ? AND kind = ? AND subject = ?', digest, kind, subject);
  }

  /** Deletes the remembered grants of a skill or a digest, and returns how many there were. */
  forget(skillOrDigest: string): number {
    return this.db.run('DELETE FROM consents WHERE skill = ?1 OR digest = ?1', skillOrDigest).changes;
  }

  /** Like `forget`, for the grants of one host, whether it was declared or unlisted. */
  forgetHost(skillOrDigest: string, host: string): number {
    const sql =
      "DELETE FROM consents WHERE (skill = ?1 OR digest = ?1) AND kind IN ('network', 'host') AND subject = ?2";
    return this.db.run(sql, skillOrDigest, host).changes;
  }

  #withRequest(id: string, column: string): StoredApproval[] {
    const encrypted = this.db.value<string>(`SELECT ${column} FROM approvals WHERE id = ?`, id);
    if (encrypted === undefined) return [];
    return this.#select('id = ?2', id).map((status) => ({ ...status, request: this.db.cipher.decrypt(encrypted) }));
  }

  #select(condition: string, value: string): ApprovalStatus[] {
    const sql = `SELECT id, ${EFFECTIVE_STATE} AS state, caller, skill, digest, kinds, answers, spent_by AS spentBy,
      created_at AS createdAt, expires_at AS expiresAt FROM approvals WHERE ${condition}`;
    return this.db.all<Row>(sql, Date.now(), value).map((row) => ({
      ...row,
      kinds: parseJson(row.kinds),
      answers: parseJson(row.answers),
      createdAt: toIsoTime(row.createdAt),
      expiresAt: toIsoTime(row.expiresAt),
    }));
  }
}
