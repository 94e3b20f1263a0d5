/** Ends a call whose token is revoked, and a waiting call whose skill is disabled. */
import { type Execution, firstOf, type Host, type Job, type Layer } from '../execution.ts';

/** The new version of a disabled skill must be able to run its examples, and a simulated run has no effect. */
const dependsOnSkill = ({ purpose, call }: Execution) => purpose !== 'example' && !call.study?.simulation;

/** Nested calls end with the call that made them. */
export const stopOnRevocation: Layer<Execution> = async ({ revocations }, { call, abort }, next) => {
  using _watch = call.tokenId === undefined ? undefined : revocations.watch({ kind: 'token', id: call.tokenId }, abort);
  return await next();
};

export const stopOnDisable: Layer<Job> = async ({ revocations }, { execution, skill }, next) => {
  if (!dependsOnSkill(execution)) return next();
  const { meta, abort } = execution;
  const before = meta.attempts;
  using _watch = revocations.watch({ kind: 'skill', id: skill.name }, (reason) => {
    if (meta.attempts === before) abort(reason);
  });
  return await next();
};

/** The watches above only poll. This check, just before the skill starts, leaves no gap. */
export function requireNotRevoked({ revocations }: Host, { execution, skill }: Job): void {
  const { tokenId } = firstOf(execution).call;
  if (tokenId !== undefined) revocations.require({ kind: 'token', id: tokenId });
  if (dependsOnSkill(execution)) revocations.require({ kind: 'skill', id: skill.name });
}
