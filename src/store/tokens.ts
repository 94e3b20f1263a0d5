/** Stores the tokens that the HTTP server accepts. Only a hash of each token is stored. */
import { parseJson } from '../json.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import { toIsoTime } from '../units.ts';
import { Table } from './table.ts';

export const ROLES = ['caller', 'approver', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export interface Token {
  id: string;
  /** The caller's name. Tokens with the same name are the same caller, so a token can be rotated. */
  name: string;
  role: Role;
  /** Globs for the names of the skills that the token may call. Null allows all. */
  only: string[] | null;
  /** This token's own sources for the policy's secrets. */
  secrets: [name: string, from: SecretDefinition['from']][];
  createdBy: string;
  createdAt: string;
  expiresAt: string | null;
  revokedBy: string | null;
  revokedAt: string | null;
}

type Row = Omit<Token, 'only' | 'secrets' | `${string}At`> &
  Record<'only' | 'secrets', string> &
  Record<'expiresAt' | 'revokedAt', number | null> & { createdAt: number };

/** `?1` is the current time. */
const IS_LIVE = 'revoked_at IS NULL AND coalesce(expires_at > ?1, 1)';

export class Tokens extends Table {
  add(
    hash: string,
    { id, name, role, only, secrets, createdBy }: Omit<Token, `${string}At` | 'revokedBy'>,
    lifetime?: number,
  ): void {
    const now = Date.now();
    this.db.run(
      'INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)',
      ...[id, hash, name, role, JSON.stringify(only), JSON.stringify(secrets), createdBy, now],
      lifetime === undefined ? null : now + lifetime,
    );
  }

  findByHash(hash: string): Token | undefined {
    return this.#select(`${IS_LIVE} AND hash = ?2`, hash)[0];
  }

  isLive(id: string): boolean {
    return this.db.exists(`SELECT 1 FROM tokens WHERE ${IS_LIVE} AND id = ?2`, Date.now(), id);
  }

  /** Oldest first. */
  list(includeInactive: boolean): Token[] {
    return this.#select(`(${IS_LIVE}) OR ?2 ORDER BY rowid`, Number(includeInactive));
  }

  revoke(id: string, actor: string): void {
    this.db.run('UPDATE tokens SET revoked_by = ?, revoked_at = ? WHERE id = ?', actor, Date.now(), id);
  }

  #select(condition: string, value: string | number): Token[] {
    const sql = `SELECT id, name, role, scope AS only, secrets, created_by AS createdBy, created_at AS createdAt,
      expires_at AS expiresAt, revoked_by AS revokedBy, revoked_at AS revokedAt FROM tokens WHERE ${condition}`;
    return this.db.all<Row>(sql, Date.now(), value).map((row) => ({
      ...row,
      only: parseJson(row.only),
      secrets: parseJson(row.secrets),
      createdAt: toIsoTime(row.createdAt),
      expiresAt: row.expiresAt === null ? null : toIsoTime(row.expiresAt),
      revokedAt: row.revokedAt === null ? null : toIsoTime(row.revokedAt),
    }));
  }
}
