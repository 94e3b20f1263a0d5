/** Retries a failed call with exponential backoff, if the policy says that the skill is idempotent. */
import { setTimeout } from 'node:timers/promises';
import type { ErrorCode } from '../../errors.ts';
import type { Failure, ResolvedCall } from '../execution.ts';
import { isSkillFault } from './failures.ts';
import type { Middleware } from './middleware.ts';

/** A run that exceeded any limit other than its timeout would only exceed it again. */
const TRANSIENT_CODES: ErrorCode[] = ['SKILL_ERROR', 'TIMEOUT', 'INTERRUPTED'];

export const retry: Middleware<ResolvedCall> = async (_services, resolved, next) => {
  const { call, policy, meta, eventLog, signal } = resolved;
  const { attempts, delay, maxDelay } = policy.retry;
  // Streamed input cannot be read twice, and streamed output cannot be taken back.
  if (!policy.idempotent || attempts === 1 || call.tap || call.liveStdin) return next(resolved);

  const { ExponentialBackoff } = await import('cockatiel');
  const shouldRetry = (failure: Failure, exitCode: number | null) =>
    meta.attempts < attempts && TRANSIENT_CODES.includes(failure.code) && isSkillFault(failure, exitCode);
  const retried: ResolvedCall = {
    ...resolved,
    willRunAgain: (failure, exitCode) => shouldRetry(failure, exitCode) || resolved.willRunAgain(failure, exitCode),
  };

  let outcome = await next(retried);
  let backoff = new ExponentialBackoff({ initialDelay: delay, maxDelay }).next();
  for (let attempt = 2; attempt <= attempts; attempt++) {
    const { error } = outcome.envelope;
    if (!error || !shouldRetry(error, outcome.envelope.meta.exitCode)) break;
    eventLog.emit({ type: 'call.retry', attempt, code: error.code, delayMs: Math.round(backoff.duration) });
    await setTimeout(backoff.duration, undefined, { signal });
    backoff = backoff.next(undefined);
    const attemptsBefore = meta.attempts;
    const repeated = await next(retried);
    // If the circuit breaker or a quota rejected the retry, the earlier failure is the more useful error.
    if (meta.attempts === attemptsBefore && !signal.aborted) break;
    outcome = repeated;
  }
  return outcome;
};
