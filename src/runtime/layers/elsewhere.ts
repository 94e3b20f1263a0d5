/** Gives a call whose worker has gone to another one, where the policy says that a second run is safe. */
import type { Job, Layer } from '../execution.ts';
import { hasLostItsWorker } from './blame.ts';

/** A call may itself be what brings its workers down. */
const MOST_WORKERS = 3;

export const runElsewhere: Layer<Job> = async (_host, { execution: { meta, journal, signal }, policy }, next) => {
  let envelope = await next();
  for (let tried = 1; policy.idempotent && tried < MOST_WORKERS; tried++) {
    if (!envelope.error || !hasLostItsWorker(envelope.error)) break;
    const before = meta.attempts;
    journal.emit({ type: 'call.retry', attempt: before + 1, code: envelope.error.code, delayMs: 0 });
    const again = await next();
    // That no other worker could be reached must not hide that the call has run in part.
    if (meta.attempts === before && !signal.aborted) break;
    envelope = again;
  }
  return envelope;
};
