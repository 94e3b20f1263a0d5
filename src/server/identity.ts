/** Who a request is from, and what they may see. */
import { timingSafeEqual } from 'node:crypto';
import { hashOf } from '../operations/tokens.ts';
import { isInScope } from '../runtime/find.ts';
import type { DoorOptions } from '../runtime/options.ts';
import type { ExecutionSummary } from '../store/history.ts';
import type { Role, Tokens } from '../store/tokens.ts';
import { Refusal } from './answers.ts';

export interface Identity extends Pick<DoorOptions, 'secretSources'> {
  name: string;
  role: Role;
  /** The token's own scope. */
  only: string[] | undefined;
}

/** It is looked up for each request, so that a token which is revoked stops working at once. */
export function identify(tokens: Tokens, firstToken: string | undefined, authorization = ''): Identity {
  const [, given] = /^bearer +(.+)$/i.exec(authorization) ?? [];
  const hash = hashOf(given ?? '');
  if (firstToken && timingSafeEqual(Buffer.from(hash), Buffer.from(hashOf(firstToken))))
    return { name: 'admin', role: 'admin', only: undefined };
  const token = given === undefined ? undefined : tokens.withHash(hash);
  if (token)
    return { name: token.name, role: token.role, only: token.only ?? undefined, secretSources: new Map(token.secrets) };
  const message = given === undefined ? 'This needs a token.' : 'The token is unknown, revoked or expired.';
  throw new Refusal(
    401,
    'PERMISSION_DENIED',
    message,
    'Send "Authorization: Bearer TOKEN". `sandbox token create` makes one.',
  );
}

/** What a skill has called in turn may be hidden, so it is for an admin to see. */
export const canSee = ({ name, role, only }: Identity, { caller, parentId, skill }: ExecutionSummary): boolean =>
  role === 'admin'
    ? skill === null
      ? !only || caller === name
      : isInScope(only, skill)
    : caller === name && parentId === null && (skill === null || isInScope(only, skill));
