/** A call with an `idempotencyKey` runs at most once. Each repeat gets the first one's result. */
import { setTimeout } from 'node:timers/promises';
import type { Envelope } from '../../broker/envelope.ts';
import { SandboxError } from '../../errors.ts';
import { INTERRUPTED } from '../../store/history.ts';
import { afterwards, type Execution, type Layer } from '../execution.ts';
import { findJob } from '../find.ts';
import { fingerprintOfCall } from '../fingerprint.ts';

const LONGEST_POLL_MS = 250;

function replay(execution: Execution, stored: string): Envelope {
  const first: Envelope = JSON.parse(stored);
  const { executionId, skill, version, digest } = first.meta;
  execution.purpose = 'replay';
  Object.assign(execution.meta, { skill, version, digest });
  return {
    ...first,
    meta: { ...first.meta, executionId: execution.meta.executionId, attempts: 0, replayOf: executionId },
  };
}

export const runOnce: Layer<Execution> = async (host, execution, next) => {
  const { call, meta, signal } = execution;
  const { idempotencyKey: key, caller } = call;
  if (key === undefined) return next();
  if (call.liveStdin && !call.stdin && !call.input)
    throw new SandboxError(
      'INVALID_INPUT',
      'A call with an idempotency key must have all of its input at the start.',
      'Pass --stdin -.',
    );
  const { results } = host.store;
  const fingerprint = await fingerprintOfCall(host, execution);

  for (let pause = 5; ; pause = Math.min(2 * pause, LONGEST_POLL_MS)) {
    const first = results.claim(caller, key, fingerprint, meta.executionId);
    if (!first) break;
    const details = { executionId: first.execution };
    if (first.fingerprint !== fingerprint) {
      const message = 'This idempotency key has been used for another skill or another input. Nothing was run.';
      throw new SandboxError('INVALID_INPUT', message, 'Give each new call a key of its own.', details);
    }
    if (first.envelope === '') {
      const message = 'The call with this idempotency key has run, and the store no longer has room for its result.';
      throw new SandboxError('STORE_UNAVAILABLE', message, 'Do not run it again unless that is safe.', details);
    }
    if (first.envelope !== null) return replay(execution, first.envelope);
    if (!first.isAbandoned) await setTimeout(pause, undefined, { signal });
    else if ((await findJob(host, execution)).policy.idempotent) results.release(caller, key, first.execution);
    else
      throw new SandboxError(
        'INTERRUPTED',
        INTERRUPTED.message,
        'Find out what became of it before you call with a new key.',
        details,
      );
  }

  const envelope = await next();
  // A refusal, such as for want of an approval, must not stand in the way of the repeat that it asks for.
  const isFree = envelope.error?.retryable || !(meta.attempts > 0 || execution.hasDelegated);
  return afterwards(envelope, 'The result for the idempotency key', () =>
    isFree
      ? results.release(caller, key, meta.executionId)
      : results.settle(caller, key, JSON.stringify(execution.conceal(envelope))),
  );
};
