/** Runs a failed call again after a pause, where the policy says that this is safe. */
import { setTimeout } from 'node:timers/promises';
import type { ErrorCode } from '../../errors.ts';
import type { Failure, Middleware, ResolvedCall } from '../services.ts';
import { isSkillFault } from './failures.ts';

/** Passing any other limit would only happen again. */
const TRANSIENT_CODES: ErrorCode[] = ['SKILL_ERROR', 'TIMEOUT', 'INTERRUPTED'];

export const retry: Middleware<ResolvedCall> = async (_host, resolved, next) => {
  const { execution, policy } = resolved;
  const { call, meta, eventLog, signal } = execution;
  const { attempts, delay, maxDelay } = policy.retry;
  // What has been read from a stream, or written to one, cannot be taken back.
  if (!policy.idempotent || attempts === 1 || call.tap || call.liveStdin) return next();

  const { ExponentialBackoff } = await import('cockatiel');
  const shouldRetry = (failure: Failure) =>
    meta.attempts < attempts && TRANSIENT_CODES.includes(failure.code) && isSkillFault(failure, meta.exitCode);
  const outer = resolved.isProvisional;
  resolved.isProvisional = (failure) => shouldRetry(failure) || Boolean(outer?.(failure));

  let envelope = await next();
  let backoff = new ExponentialBackoff({ initialDelay: delay, maxDelay }).next();
  for (let tries = 1; tries < attempts && envelope.error && shouldRetry(envelope.error); tries++) {
    const { code } = envelope.error;
    eventLog.emit({ type: 'call.retry', attempt: tries + 1, code, delayMs: Math.round(backoff.duration) });
    await setTimeout(backoff.duration, undefined, { signal });
    backoff = backoff.next(undefined);
    const before = meta.attempts;
    const again = await next();
    // A retry that the breaker or a quota has turned away says less than the failure before it.
    if (meta.attempts === before && !signal.aborted) break;
    envelope = again;
  }
  return envelope;
};
