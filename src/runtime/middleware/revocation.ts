/** Cancels a call whose token is revoked, and rejects a waiting call whose skill is disabled. */
import { listNames } from '../../policy/effective.ts';
import type { Skill } from '../../skill/skill.ts';
import type { Revocable, RevocationWatcher } from '../../store/revocation-watcher.ts';
import { type Execution, type ResolvedCall, rootOf } from '../execution.ts';
import type { Middleware } from './middleware.ts';

/** A new version of a disabled skill must be able to run its examples, and a stateless call has no effects. */
const needsEnabledSkill = ({ call }: Execution) => call.purpose !== 'example' && !call.stateless;

const toRevocable = (skill: Skill): Revocable => ({ kind: 'skill', id: skill.name, names: listNames(skill) });

/** A nested call has no token of its own, and is canceled together with its parent. */
export const stopOnRevocation: Middleware<Execution> = async ({ revocations }, execution, next) => {
  const { tokenId } = execution.call;
  using _watch = tokenId === undefined ? undefined : revocations.watch({ kind: 'token', id: tokenId }, execution.abort);
  return await next(execution);
};

export const stopOnDisable: Middleware<ResolvedCall> = async ({ revocations }, resolved, next) => {
  if (!needsEnabledSkill(resolved)) return next(resolved);
  const { skill, meta, abort } = resolved;
  const attemptsBefore = meta.attempts;
  using _watch = revocations.watch(toRevocable(skill), (reason) => {
    // A run that has already started may finish.
    if (meta.attempts === attemptsBefore) abort(reason);
  });
  return await next(resolved);
};

/** The middleware above only polls, and could miss a late change. The pipeline calls this just before a start. */
export function assertNotRevoked(revocations: RevocationWatcher, resolved: ResolvedCall): void {
  const { tokenId } = rootOf(resolved).call;
  if (tokenId !== undefined) revocations.assertNotRevoked({ kind: 'token', id: tokenId });
  if (needsEnabledSkill(resolved)) revocations.assertNotRevoked(toRevocable(resolved.skill));
}
