/** A call with an `idempotencyKey` runs at most once. Each repeat gets the first one's result. */
import type { Envelope } from '../../broker/envelope.ts';
import { SandboxError } from '../../errors.ts';
import { parseKeepingFloats } from '../../json.ts';
import { INTERRUPTED } from '../../store/history.ts';
import type { KeyClaim } from '../../store/results.ts';
import { type Execution, type Middleware, type ResolvedCall, writeOrDefer } from '../services.ts';
import { hashCall } from './call-hash.ts';
import { poll } from './poll.ts';
import { toStoredEnvelope } from './stored-envelope.ts';

/** On top of its own time, the first call may wait for a worker. */
const QUEUE_ALLOWANCE_MS = 30_000;

function replay(execution: Execution, first: KeyClaim, fingerprint: string): Envelope {
  const details = { executionId: first.execution };
  if (first.fingerprint !== fingerprint) {
    const message = 'This idempotency key has been used for another skill or another input. Nothing was run.';
    throw new SandboxError('INVALID_INPUT', message, 'Give each new call a key of its own.', details);
  }
  if (first.envelope === null)
    throw new SandboxError(
      'INTERRUPTED',
      INTERRUPTED.message,
      'Find out what became of it before you call with a new key.',
      details,
    );
  if (first.envelope === '') {
    const message = 'The call with this idempotency key has run, and the store no longer has room for its result.';
    throw new SandboxError('STORE_UNAVAILABLE', message, 'Do not run it again unless that is safe.', details);
  }
  const envelope = parseKeepingFloats(first.envelope) as Envelope;
  execution.purpose = 'replay';
  return {
    ...envelope,
    meta: { ...envelope.meta, executionId: execution.meta.executionId, attempts: 0, replayOf: first.execution },
  };
}

/** Whether the call can be made again with the same key: nothing has run, or that is safe and may end otherwise. */
function canReuseKey({ execution: { meta, hasDelegated }, policy }: ResolvedCall, { error }: Envelope): boolean {
  if (!error) return false;
  if (error.retryable || (meta.attempts === 0 && !hasDelegated)) return true;
  return policy.idempotent && !hasDelegated && ['CANCELED', 'APPROVAL_REQUIRED'].includes(error.code);
}

export const idempotency: Middleware<ResolvedCall> = async (services, resolved, next) => {
  const { execution, policy } = resolved;
  const { call, meta, signal } = execution;
  const { idempotencyKey: key, caller } = call;
  if (key === undefined) return next();
  if (call.liveStdin && !call.stdin && !call.input)
    throw new SandboxError(
      'INVALID_INPUT',
      'A call with an idempotency key must have all of its input at the start.',
      'Pass --stdin -.',
    );
  const { results, database } = services.store;
  database.requireDurable('An idempotency key');
  const fingerprint = await hashCall(services, execution, () => resolved);

  const claim = () => {
    const first = results.claimKey(caller, key, fingerprint, meta.executionId);
    if (!first) return 'ours';
    if (first.fingerprint !== fingerprint || first.envelope !== null) return first;
    if (first.isAbandoned && !policy.idempotent) return first;
    if (first.isAbandoned) results.releaseKey(caller, key, first.execution);
    return undefined;
  };
  const first = await poll(claim, policy.limits.timeout + QUEUE_ALLOWANCE_MS, signal);
  if (!first)
    throw new SandboxError(
      'OVERLOADED',
      'The first call with this idempotency key is still under way.',
      'Call again shortly.',
    );
  if (first !== 'ours') return replay(execution, first, fingerprint);

  const envelope = await next();
  if (canReuseKey(resolved, envelope))
    return writeOrDefer(services, envelope, 'The idempotency key', () =>
      results.releaseKey(caller, key, meta.executionId),
    );
  if (envelope.error?.code === 'APPROVAL_REQUIRED')
    envelope.error.hint += ' As the skill has run, the repeat needs a new idempotency key.';
  const json = JSON.stringify(toStoredEnvelope(execution, envelope));
  return writeOrDefer(services, envelope, 'The result for the idempotency key', () =>
    results.completeKey(caller, key, json),
  );
};
