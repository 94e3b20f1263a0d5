/** Runs an idempotent call on another of the fleet's workers if its worker is lost during the run. */
import type { ResolvedCall } from '../execution.ts';
import { isWorkerLost } from './failures.ts';
import type { Middleware } from './middleware.ts';

/** The call itself may be what crashes its workers, so it does not get to try them all. */
const MAX_WORKERS = 3;

export const failover: Middleware<ResolvedCall> = async (_services, resolved, next) => {
  const { policy, meta, eventLog, signal } = resolved;
  let outcome = await next(resolved);
  for (let tried = 1; policy.idempotent && tried < MAX_WORKERS; tried++) {
    const { error } = outcome.envelope;
    if (!error || !isWorkerLost(error)) break;
    const attemptsBefore = meta.attempts;
    eventLog.emit({ type: 'call.retry', attempt: attemptsBefore + 1, code: error.code, delayMs: 0 });
    const repeated = await next(resolved);
    // If no other worker started the skill, keep the first error, which tells the caller that the skill has partly run.
    if (meta.attempts === attemptsBefore && !signal.aborted) break;
    outcome = repeated;
  }
  return outcome;
};
