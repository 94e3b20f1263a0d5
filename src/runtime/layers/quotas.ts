/** Holds a skill to the policy's `concurrency` and `rate`. A call that does not run uses up neither. */
import { setTimeout } from 'node:timers/promises';
import { SandboxError } from '../../errors.ts';
import { formatRate } from '../../policy/handling.ts';
import type { Quotas } from '../../store/quotas.ts';
import { afterwards, isDirect, type Job, type Layer } from '../execution.ts';

const LONGEST_POLL_MS = 100;

async function waitForSeat(quotas: Quotas, { execution, skill, policy }: Job, most: number): Promise<number> {
  // A skill that calls others may hold its seats while it waits for this very call.
  const mayWait = !execution.parent?.calls || policy.calls.allow.length === 0;
  const deadline = performance.now() + (mayWait ? policy.limits.timeout : 0);
  for (let pause = 5; ; pause = Math.min(2 * pause, LONGEST_POLL_MS)) {
    const seat = quotas.takeSeat(skill.name, most);
    if (seat !== undefined) return seat;
    if (performance.now() >= deadline) {
      const message = `${skill.name} may run ${most} at a time (concurrency), and no place came free. Nothing was run.`;
      throw new SandboxError('RATE_LIMITED', message, 'Call again shortly.', {
        limit: 'concurrency',
        retryAfterMs: 1000,
      });
    }
    await setTimeout(pause * (0.5 + Math.random()), undefined, { signal: execution.signal });
  }
}

const holdToConcurrency: Layer<Job> = async ({ store: { quotas } }, job, next) => {
  const { concurrency } = job.policy;
  if (concurrency === 'off' || isDirect(job.execution)) return next();
  const seat = await waitForSeat(quotas, job, concurrency);
  return afterwards(await next(), 'The end of the call', () => quotas.leaveSeat(seat));
};

const holdToRate: Layer<Job> = async ({ store: { quotas } }, { execution, skill, policy: { rate } }, next) => {
  if (rate === 'off' || isDirect(execution)) return next();
  const counted = quotas.tick(skill.name, rate);
  if (counted.waitMs !== undefined) {
    const message = `${skill.name} is at its rate of ${formatRate(rate)}. Nothing was run.`;
    const hint = `Call again in ${Math.ceil(counted.waitMs / 1000)} s.`;
    throw new SandboxError('RATE_LIMITED', message, hint, { limit: 'rate', retryAfterMs: counted.waitMs });
  }
  const before = execution.meta.attempts;
  const envelope = await next();
  if (execution.meta.attempts > before) return envelope;
  return afterwards(envelope, 'The end of the call', () => quotas.untick(counted.tick));
};

export const holdToQuotas = [holdToConcurrency, holdToRate];
