/** Runs a failed call again after a pause, where the policy says that this is safe. */
import { setTimeout } from 'node:timers/promises';
import type { ErrorCode } from '../../errors.ts';
import { type Failure, isDirect, type Job, type Layer } from '../execution.ts';
import { hasBrokenDown } from './blame.ts';

/** Passing any other limit would only happen again. */
const MAY_PASS: ErrorCode[] = ['SKILL_ERROR', 'TIMEOUT', 'INTERRUPTED'];

export const retry: Layer<Job> = async (_host, job, next) => {
  const { execution, policy } = job;
  const { call, meta, journal, signal } = execution;
  const { attempts, delay, maxDelay } = policy.retry;
  // What has been read from a stream, or written to one, cannot be taken back.
  if (!policy.idempotent || attempts === 1 || isDirect(execution) || call.tap || call.liveStdin) return next();

  const { ExponentialBackoff } = await import('cockatiel');
  const goesOn = (failure: Failure) =>
    meta.attempts < attempts && MAY_PASS.includes(failure.code) && hasBrokenDown(failure, meta.exitCode);
  const outer = job.isProvisional;
  job.isProvisional = (failure) => goesOn(failure) || Boolean(outer?.(failure));

  let envelope = await next();
  let backoff = new ExponentialBackoff({ initialDelay: delay, maxDelay }).next();
  for (let tries = 1; tries < attempts && envelope.error && goesOn(envelope.error); tries++) {
    const { code } = envelope.error;
    journal.emit({ type: 'call.retry', attempt: tries + 1, code, delayMs: Math.round(backoff.duration) });
    await setTimeout(backoff.duration, undefined, { signal });
    backoff = backoff.next(undefined);
    journal.cause = undefined;
    const before = meta.attempts;
    const again = await next();
    // A retry that the breaker or a quota has turned away says less than the failure before it.
    if (meta.attempts === before && !signal.aborted) break;
    envelope = again;
  }
  return envelope;
};
