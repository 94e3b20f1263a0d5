/** Ends a call whose token is revoked, and a waiting call whose skill is disabled. */
import { type Execution, type Middleware, type ResolvedCall, type RuntimeServices, rootOf } from '../services.ts';

/** The new version of a disabled skill must be able to run its examples, and a stateless call has no effect. */
const dependsOnSkill = ({ purpose, call }: Execution) => purpose !== 'example' && !call.stateless;

/** Nested calls end with the call that made them. */
export const stopOnRevocation: Middleware<Execution> = async ({ revocations }, { call, abort }, next) => {
  using _watch = call.tokenId === undefined ? undefined : revocations.watch({ kind: 'token', id: call.tokenId }, abort);
  return await next();
};

export const stopOnDisable: Middleware<ResolvedCall> = async ({ revocations }, { execution, skill }, next) => {
  if (!dependsOnSkill(execution)) return next();
  const { meta, abort } = execution;
  const before = meta.attempts;
  using _watch = revocations.watch({ kind: 'skill', id: skill.name }, (reason) => {
    if (meta.attempts === before) abort(reason);
  });
  return await next();
};

/** The watches above only poll. This check, just before the skill starts, leaves no gap. */
export function assertNotRevoked({ revocations }: RuntimeServices, { execution, skill }: ResolvedCall): void {
  const { tokenId } = rootOf(execution).call;
  if (tokenId !== undefined) revocations.assertNotRevoked({ kind: 'token', id: tokenId });
  if (dependsOnSkill(execution)) revocations.assertNotRevoked({ kind: 'skill', id: skill.name });
}
