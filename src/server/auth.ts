/** Authenticates a request's bearer token, and decides which executions its holder may see. */
import { timingSafeEqual } from 'node:crypto';
import { hashToken } from '../operations/tokens.ts';
import type { InternalCallOptions } from '../runtime/call.ts';
import { isInScope } from '../runtime/resolve.ts';
import type { ExecutionSummary } from '../store/history.ts';
import type { Role, Tokens } from '../store/tokens.ts';
import { HttpError } from './responses.ts';

export interface Identity extends Pick<InternalCallOptions, 'secretSources' | 'tokenId'> {
  name: string;
  role: Role;
  /** Globs for the skills that the token may reach. Undefined for all. */
  only: string[] | undefined;
  /** Whether a skill is within both the token's `only` and the server's. */
  covers(skill: string): boolean;
}

function findTokenHolder(tokens: Tokens, adminToken: string | undefined, authorization = ''): Omit<Identity, 'covers'> {
  const [, bearer] = /^bearer +(.+)$/i.exec(authorization) ?? [];
  const hash = hashToken(bearer ?? '');
  if (adminToken && timingSafeEqual(Buffer.from(hash), Buffer.from(hashToken(adminToken))))
    return { name: 'admin', role: 'admin', only: undefined };
  const token = bearer === undefined ? undefined : tokens.findByHash(hash);
  if (token) {
    const { id: tokenId, name, role, only, secrets } = token;
    return { tokenId, name, role, only: only ?? undefined, secretSources: new Map(secrets) };
  }
  const message = bearer === undefined ? 'A bearer token is required.' : 'The token is unknown, revoked or expired.';
  const hint = 'Send "Authorization: Bearer TOKEN". The operator creates tokens with `sandbox token create`.';
  throw new HttpError(401, 'PERMISSION_DENIED', message, hint);
}

/** The token is looked up on every request, so that revocation takes effect immediately. */
export function authenticate(
  tokens: Tokens,
  server: { adminToken?: string; only?: string[] },
  authorization: string | undefined,
): Identity {
  const holder = findTokenHolder(tokens, server.adminToken, authorization);
  return { ...holder, covers: (skill) => isInScope(holder.only, skill) && isInScope(server.only, skill) };
}

/** Only an admin sees nested calls, because they may reveal hidden skills. */
export function canSeeExecution(identity: Identity, { caller, parentId, skill }: ExecutionSummary): boolean {
  const { name, role, only, covers } = identity;
  const isOwn = caller === name && parentId === null;
  // A call that matched no skill is outside every token's scope.
  if (skill === null) return isOwn || (role === 'admin' && !only);
  return covers(skill) && (isOwn || role === 'admin');
}
