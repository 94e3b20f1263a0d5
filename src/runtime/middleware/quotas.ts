/**
 * Holds each caller of a skill to the policy's `concurrency` and `rate`, and all of them together to `totalConcurrency`
 * and `totalRate`. A call that does not run uses up none of them.
 */
import { addAbortListener } from 'node:events';
import { SandboxError } from '../../errors.ts';
import { formatRate } from '../../policy/call-handling.ts';
import type { QuotaScope } from '../../store/quotas.ts';
import { type Middleware, type ResolvedCall, type RuntimeServices, writeOrDefer } from '../services.ts';
import { poll } from './poll.ts';

type ConcurrencyKey = 'concurrency' | 'totalConcurrency';
type RateKey = 'rate' | 'totalRate';

const isTotal = (key: ConcurrencyKey | RateKey) => key === 'totalConcurrency' || key === 'totalRate';
const describeScope = (key: ConcurrencyKey | RateKey) =>
  isTotal(key) ? 'for all callers together' : 'for each caller';
const scopeOf = ({ skill, execution }: ResolvedCall, key: ConcurrencyKey | RateKey): QuotaScope => ({
  skill: skill.name,
  caller: isTotal(key) ? null : execution.call.caller,
});

/** For each scope with waiting calls, a promise that resolves when the last of them has left the queue. */
const queueTails = new Map<string, Promise<unknown>>();

/**
 * Resolves once the calls ahead have left the queue, at the deadline, or when the call is canceled. Only the first in a
 * queue polls the store, so a thousand waiting calls cost no more than one.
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
 * Adds the call's seats to `seats` as it gets them. A call heads its caller's queue until it has them all, so the queue
 * for the total holds one call of each caller, and callers take turns.
 */
async function acquireSlots({ store }: RuntimeServices, resolved: ResolvedCall, slots: number[]): Promise<void> {
  const { execution, skill, policy } = resolved;
  const { signal, parent, call } = execution;
  // A skill that calls others may hold its seats while it waits for this very call.
  const mayWait = !parent?.calls || policy.calls.allow.length === 0;
  const deadline = performance.now() + (mayWait ? policy.limits.timeout : 0);
  const timeLeft = () => Math.max(0, deadline - performance.now());
  const queueOf = (caller: string | null) =>
    joinQueue(JSON.stringify([store.dir, skill.name, caller]), timeLeft(), signal);

  const acquire = async (key: ConcurrencyKey) => {
    const limit = policy[key];
    if (limit === 'off') return;
    signal.throwIfAborted();
    const slot = await poll(() => store.quotas.acquireSlot(scopeOf(resolved, key), limit), timeLeft(), signal);
    if (slot !== undefined) return void slots.push(slot);
    const message = `${skill.name} may run ${limit} at a time ${describeScope(key)} (${key}), and no place came free. Nothing was run.`;
    throw new SandboxError('RATE_LIMITED', message, 'Call again shortly.', { limit: key, retryAfterMs: 1000 });
  };

  using _ownTurn = await queueOf(call.caller);
  await acquire('concurrency');
  using _sharedTurn = policy.totalConcurrency === 'off' ? undefined : await queueOf(null);
  await acquire('totalConcurrency');
}

const limitConcurrency: Middleware<ResolvedCall> = async (services, resolved, next) => {
  const { concurrency, totalConcurrency } = resolved.policy;
  if (concurrency === 'off' && totalConcurrency === 'off') return next();
  const slots: number[] = [];
  const releaseSlots = () => {
    // A freed seat's number can be given to another call, so a second try must not free it again.
    for (; slots[0] !== undefined; slots.shift()) services.store.quotas.releaseSlot(slots[0]);
  };
  try {
    await acquireSlots(services, resolved, slots);
  } catch (error) {
    await Promise.try(releaseSlots).catch(() => services.store.retryLater(releaseSlots));
    throw error;
  }
  return writeOrDefer(services, await next(), 'The end of the call', releaseSlots);
};

const limitRate =
  (key: RateKey): Middleware<ResolvedCall> =>
  async (services, resolved, next) => {
    const { execution, skill, policy } = resolved;
    const [{ quotas }, rate] = [services.store, policy[key]];
    if (rate === 'off') return next();
    const counted = quotas.countCall(scopeOf(resolved, key), rate);
    if (counted.waitMs !== undefined) {
      const message = `${skill.name} is at its rate of ${formatRate(rate)} ${describeScope(key)}. Nothing was run.`;
      const hint = `Call again in ${Math.ceil(counted.waitMs / 1000)} s.`;
      throw new SandboxError('RATE_LIMITED', message, hint, { limit: key, retryAfterMs: counted.waitMs });
    }
    const before = execution.meta.attempts;
    const envelope = await next();
    if (execution.meta.attempts > before) return envelope;
    return writeOrDefer(services, envelope, 'The end of the call', () => quotas.uncountCall(counted.tick));
  };

/** A caller's own rate comes first, so that the calls which it refuses never count toward the total. */
export const QUOTA_MIDDLEWARE = [limitConcurrency, limitRate('rate'), limitRate('totalRate')];
