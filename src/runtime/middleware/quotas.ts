/**
 * Enforces the policy's `concurrency` and `rate` for each caller of a skill, and `totalConcurrency` and `totalRate` for
 * all its callers together. A call whose skill does not start uses up none of them.
 */
import { addAbortListener } from 'node:events';
import { SandboxError } from '../../errors.ts';
import { formatRate } from '../../policy/call-handling.ts';
import type { QuotaScope } from '../../store/quotas.ts';
import type { Store } from '../../store/store.ts';
import type { ResolvedCall } from '../execution.ts';
import { type Middleware, writeOrDefer } from './middleware.ts';
import { poll } from './poll.ts';

type ConcurrencyKey = 'concurrency' | 'totalConcurrency';
type RateKey = 'rate' | 'totalRate';

const isTotal = (key: ConcurrencyKey | RateKey) => key === 'totalConcurrency' || key === 'totalRate';
const describeScope = (key: ConcurrencyKey | RateKey) =>
  isTotal(key) ? 'for all callers together' : 'for each caller';
const toScope = ({ call, skill }: ResolvedCall, key: ConcurrencyKey | RateKey): QuotaScope => ({
  skill: skill.name,
  caller: isTotal(key) ? null : call.caller,
});

/** For each scope with waiting calls, a promise that resolves when the last of them has left the queue. */
const queueTails = new Map<string, Promise<unknown>>();

/**
 * Resolves once the calls ahead have left the queue, after `waitMs`, or on cancellation. Only the first call in a queue
 * polls the store, so a thousand waiting calls cost no more than one. Dispose of the result to leave the queue.
 */
async function joinQueue(key: string, waitMs: number, signal: AbortSignal): Promise<Disposable> {
  const [ahead, left] = [queueTails.get(key), Promise.withResolvers<void>()];
  const tail: Promise<unknown> = Promise.all([ahead, left.promise]).then(
    () => queueTails.get(key) === tail && queueTails.delete(key),
  );
  queueTails.set(key, tail);
  if (ahead) {
    const { promise, resolve } = Promise.withResolvers<unknown>();
    using _deadline = setTimeout(resolve, waitMs);
    using _cancel = addAbortListener(signal, resolve);
    ahead.then(resolve);
    await promise;
  }
  return { [Symbol.dispose]: () => left.resolve() };
}

/**
 * Adds each slot to `slots` as it is acquired, so that it can be released if this throws. A call leads its caller's
 * queue until it has all its slots, so the queue for the total has one call per caller, and callers take turns.
 */
async function acquireSlots(store: Store, resolved: ResolvedCall, slots: number[]): Promise<void> {
  const { call, skill, policy, parent, signal } = resolved;
  // A skill that makes nested calls may be its own ancestor, and would then wait for a slot that it holds itself.
  const mayWait = !parent?.calls || policy.calls.allow.length === 0;
  const deadline = performance.now() + (mayWait ? policy.limits.timeout : 0);
  const timeLeft = () => Math.max(0, deadline - performance.now());
  const waitForTurn = (caller: string | null) =>
    joinQueue(JSON.stringify([store.dir, skill.name, caller]), timeLeft(), signal);

  const acquire = async (key: ConcurrencyKey) => {
    const limit = policy[key];
    if (limit === 'off') return;
    signal.throwIfAborted();
    const slot = await poll(() => store.quotas.acquireSlot(toScope(resolved, key), limit), timeLeft(), signal);
    if (slot !== undefined) return void slots.push(slot);
    const message = `${skill.name} may run ${limit} at a time ${describeScope(key)} (${key}), and no slot became free. Nothing was run.`;
    throw new SandboxError('RATE_LIMITED', message, 'Call again shortly.', { limit: key, retryAfterMs: 1000 });
  };

  using _ownTurn = await waitForTurn(call.caller);
  await acquire('concurrency');
  using _sharedTurn = policy.totalConcurrency === 'off' ? undefined : await waitForTurn(null);
  await acquire('totalConcurrency');
}

const limitConcurrency: Middleware<ResolvedCall> = async ({ store }, resolved, next) => {
  const { concurrency, totalConcurrency } = resolved.policy;
  if (concurrency === 'off' && totalConcurrency === 'off') return next(resolved);
  const slots: number[] = [];
  const releaseSlots = () => {
    // A released slot's number can be given to another call, so a retry of this function must not release it again.
    for (; slots[0] !== undefined; slots.shift()) store.quotas.releaseSlot(slots[0]);
  };
  try {
    await acquireSlots(store, resolved, slots);
  } catch (error) {
    await Promise.try(releaseSlots).catch(() => store.retryLater(releaseSlots));
    throw error;
  }
  return writeOrDefer(store, await next(resolved), 'The end of the call', releaseSlots);
};

const limitRate =
  (key: RateKey): Middleware<ResolvedCall> =>
  async ({ store }, resolved, next) => {
    const { skill, policy, meta } = resolved;
    const rate = policy[key];
    if (rate === 'off') return next(resolved);
    const counted = store.quotas.countCall(toScope(resolved, key), rate);
    if (counted.waitMs !== undefined) {
      const message = `${skill.name} is at its rate of ${formatRate(rate)} ${describeScope(key)}. Nothing was run.`;
      const hint = `Call again in ${Math.ceil(counted.waitMs / 1000)} s.`;
      throw new SandboxError('RATE_LIMITED', message, hint, { limit: key, retryAfterMs: counted.waitMs });
    }
    const attemptsBefore = meta.attempts;
    const outcome = await next(resolved);
    if (meta.attempts > attemptsBefore) return outcome;
    return writeOrDefer(store, outcome, 'The end of the call', () => store.quotas.uncountCall(counted.tick));
  };

/** A caller's own rate comes first, so that the calls that it rejects never count toward the total. */
export const QUOTA_MIDDLEWARE = [limitConcurrency, limitRate('rate'), limitRate('totalRate')];
