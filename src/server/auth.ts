/** Who a request is from, and what they may see. */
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
  /** The token's own scope. */
  only: string[] | undefined;
  /** Whether a skill is in that scope, and in the server's. */
  covers(skill: string): boolean;
}

function findTokenHolder(tokens: Tokens, adminToken: string | undefined, authorization = ''): Omit<Identity, 'covers'> {
  const [, given] = /^bearer +(.+)$/i.exec(authorization) ?? [];
  const hash = hashToken(given ?? '');
  if (adminToken && timingSafeEqual(Buffer.from(hash), Buffer.from(hashToken(adminToken))))
    return { name: 'admin', role: 'admin', only: undefined };
  const token = given === undefined ? undefined : tokens.findByHash(hash);
  if (token) {
    const { id: tokenId, name, role, only, secrets } = token;
    return { tokenId, name, role, only: only ?? undefined, secretSources: new Map(secrets) };
  }
  const message = given === undefined ? 'This needs a token.' : 'The token is unknown, revoked or expired.';
  throw new HttpError(
    401,
    'PERMISSION_DENIED',
    message,
    'Send "Authorization: Bearer TOKEN". `sandbox token create` makes one.',
  );
}

/** It is looked up for each request, so that a token which is revoked stops working at once. */
export function authenticate(
  tokens: Tokens,
  server: { adminToken?: string; only?: string[] },
  authorization: string | undefined,
): Identity {
  const holder = findTokenHolder(tokens, server.adminToken, authorization);
  return { ...holder, covers: (skill) => isInScope(holder.only, skill) && isInScope(server.only, skill) };
}

/** What a skill has called in turn may be hidden, so it is for an admin to see. */
export function canSeeExecution(
  { name, role, only, covers }: Identity,
  { caller, parentId, skill }: ExecutionSummary,
): boolean {
  const isOwn = caller === name && parentId === null;
  // A call that found no skill is in nobody's scope.
  if (skill === null) return isOwn || (role === 'admin' && !only);
  return covers(skill) && (isOwn || role === 'admin');
}
