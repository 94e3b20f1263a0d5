/** Holds a skill to the policy's `concurrency` and `rate`. A call that does not run uses up neither. */
import { SandboxError } from '../../errors.ts';
import { formatRate } from '../../policy/handling.ts';
import type { Quotas } from '../../store/quotas.ts';
import { afterwards, isDirect, type Job, type Layer } from '../execution.ts';
import { poll } from '../poll.ts';

async function waitForSeat(quotas: Quotas, { execution, skill, policy }: Job, most: number): Promise<number> {
  // A skill that calls others may hold its seats while it waits for this very call.
  const mayWait = !execution.parent?.calls || policy.calls.allow.length === 0;
  const seat = await poll(
    () => quotas.takeSeat(skill.name, most),
    mayWait ? policy.limits.timeout : 0,
    execution.signal,
  );
  if (seat !== undefined) return seat;
  const message = `${skill.name} may run ${most} at a time (concurrency), and no place came free. Nothing was run.`;
  throw new SandboxError('RATE_LIMITED', message, 'Call again shortly.', { limit: 'concurrency', retryAfterMs: 1000 });
}

const holdToConcurrency: Layer<Job> = async (host, job, next) => {
  const { quotas } = host.store;
  const { concurrency } = job.policy;
  if (concurrency === 'off' || isDirect(job.execution)) return next();
  const seat = await waitForSeat(quotas, job, concurrency);
  return afterwards(host, await next(), 'The end of the call', () => quotas.leaveSeat(seat));
};

const holdToRate: Layer<Job> = async (host, { execution, skill, policy: { rate } }, next) => {
  const { quotas } = host.store;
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
  return afterwards(host, envelope, 'The end of the call', () => quotas.untick(counted.tick));
};

export const holdToQuotas = [holdToConcurrency, holdToRate];
