/** Gives a call whose worker has gone to another one, where the policy says that a second run is safe. */
import type { Middleware, ResolvedCall } from '../services.ts';
import { isWorkerLost } from './failures.ts';

/** A call may itself be what brings its workers down. */
const MAX_WORKERS = 3;

export const failover: Middleware<ResolvedCall> = async (
  _host,
  { execution: { meta, eventLog, signal }, policy },
  next,
) => {
  let envelope = await next();
  for (let tried = 1; policy.idempotent && tried < MAX_WORKERS; tried++) {
    if (!envelope.error || !isWorkerLost(envelope.error)) break;
    const before = meta.attempts;
    eventLog.emit({ type: 'call.retry', attempt: before + 1, code: envelope.error.code, delayMs: 0 });
    const again = await next();
    // That no other worker could be reached must not hide that the call has run in part.
    if (meta.attempts === before && !signal.aborted) break;
    envelope = again;
  }
  return envelope;
};
