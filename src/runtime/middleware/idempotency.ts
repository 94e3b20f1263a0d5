/** Runs a call with an `idempotencyKey` at most once, and gives each repeat the first call's result. */
import { awaitsApproval, type Envelope } from '../../broker/envelope.ts';
import { invalidInput, SandboxError } from '../../errors.ts';
import { parseKeepingFloats } from '../../json.ts';
import { INTERRUPTED } from '../../store/history.ts';
import type { KeyClaim } from '../../store/results.ts';
import type { CallOutcome, ResolvedCall } from '../execution.ts';
import { hashCall } from './call-hash.ts';
import { type Middleware, writeOrDefer } from './middleware.ts';
import { poll } from './poll.ts';
import { toStoredEnvelope } from './stored-envelope.ts';

/** A repeat waits this much longer than the skill's timeout, because the first call may itself wait for a sandbox. */
const QUEUE_ALLOWANCE_MS = 30_000;

function replay(executionId: string, first: KeyClaim, fingerprint: string): Envelope {
  const details = { executionId: first.execution };
  if (first.fingerprint !== fingerprint) {
    const message =
      'This idempotency key has been used for another skill or another input, or in another workspace. Nothing was run.';
    throw invalidInput(message, 'Give each new call a key of its own.', details);
  }
  if (first.envelope === null) {
    const hint = 'Find out what the first call did before you call with a new key.';
    throw new SandboxError('INTERRUPTED', INTERRUPTED.message, hint, details);
  }
  if (first.envelope === '') {
    const message = 'The call with this idempotency key has run, and the store no longer has room for its result.';
    throw new SandboxError('STORE_UNAVAILABLE', message, 'Do not run it again unless that is safe.', details);
  }
  const envelope = parseKeepingFloats(first.envelope) as Envelope;
  return { ...envelope, meta: { ...envelope.meta, executionId, attempts: 0, replayOf: first.execution } };
}

/** Whether a failed call frees its key: nothing has run, or running again is safe and may end differently. */
function canReuseKey({ meta, policy }: ResolvedCall, { envelope: { error }, hasFallbackRun }: CallOutcome): boolean {
  if (!error) return false;
  if (error.retryable) return true;
  if (hasFallbackRun) return false;
  return meta.attempts === 0 || (policy.idempotent && (error.code === 'CANCELED' || awaitsApproval(error)));
}

export const idempotency: Middleware<ResolvedCall> = async (services, resolved, next) => {
  const { call, policy, meta, signal } = resolved;
  const { idempotencyKey: key, caller } = call;
  // A dry run must leave the key unused for the real call, and must not be answered with that call's result.
  if (key === undefined || call.dryRun) return next(resolved);
  if (call.liveStdin && !call.stdin && !call.input) {
    const message = 'A call with an idempotency key must have all of its input at the start.';
    throw invalidInput(message, 'Pass --stdin -.');
  }
  const { store } = services;
  const { results } = store;
  store.database.requireDurable('An idempotency key');
  const fingerprint = await hashCall(services, resolved, async () => resolved);

  // Returns undefined to keep waiting for the first call.
  const tryClaim = () => {
    const first = results.claimKey(caller, key, fingerprint, meta.executionId);
    if (!first) return 'claimed';
    if (first.fingerprint !== fingerprint || first.envelope !== null) return first;
    if (first.isAbandoned && !policy.idempotent) return first;
    if (first.isAbandoned) results.releaseKey(caller, key, first.execution);
    return undefined;
  };
  const claim = await poll(tryClaim, policy.limits.timeout + QUEUE_ALLOWANCE_MS, signal);
  if (!claim) {
    const message = 'The first call with this idempotency key is still under way.';
    throw new SandboxError('OVERLOADED', message, 'Call again shortly.');
  }
  if (claim !== 'claimed') return { envelope: replay(meta.executionId, claim, fingerprint) };

  const outcome = await next(resolved);
  if (canReuseKey(resolved, outcome))
    return writeOrDefer(store, outcome, 'The idempotency key', () => results.releaseKey(caller, key, meta.executionId));
  const { envelope } = outcome;
  if (envelope.error && awaitsApproval(envelope.error))
    envelope.error.hint += ' As the skill has run, the repeat needs a new idempotency key.';
  const json = JSON.stringify(toStoredEnvelope(resolved, envelope));
  return writeOrDefer(store, outcome, 'The result for the idempotency key', () =>
    results.completeKey(caller, key, json),
  );
};
