/** Refuses a skill that an operator has disabled, or that its breaker or a probe has taken out of service. */
import type { Envelope } from '../../broker/envelope.ts';
import { SandboxError } from '../../errors.ts';
import type { Vitals } from '../../store/health.ts';
import { afterwards, type Host, isDirect, type Job, type Layer } from '../execution.ts';
import { parseCall } from '../options.ts';
import { callsTheEntry, isBreakdown } from './blame.ts';

const IN_SERVICE = { failures: 0, outUntil: null, reason: null };

function note(host: Host, { skill, execution }: Job, change: (vitals: Vitals) => Partial<Vitals> | undefined): void {
  let turned: boolean | undefined;
  host.store.health.update(skill, (before) => {
    const after = change(before);
    const wasHealthy = before.outUntil === null;
    if (after?.outUntil !== undefined && (after.outUntil === null) !== wasHealthy) turned = !wasHealthy;
    return after;
  });
  if (turned !== undefined) execution.journal.emit({ type: 'health.changed', skill: skill.name, healthy: turned });
}

/** Its verdict stands until the next one is overdue. One that could not run, as for want of an approval, has none. */
function noteProbe(host: Host, job: Job, { error, meta }: Envelope): void {
  const { health, limits } = job.policy;
  if (!error) note(host, job, () => IN_SERVICE);
  else if (health !== 'off' && meta.attempts > 0 && error.code !== 'CANCELED') {
    const outUntil = Date.now() + 2 * health.every + limits.timeout;
    note(host, job, () => ({ outUntil, reason: `its health probe failed with ${error.code}` }));
  }
}

export function startProbe(
  host: Host,
  target: string,
  input: unknown,
  signal: AbortSignal,
  byName: boolean,
): Promise<Envelope> {
  return host.start(parseCall(target, { input, byName }, { purpose: 'probe' }), signal).envelope;
}

/** Returns whether this call is the one trial of a skill whose time out of service is over. */
function admit({ store }: Host, { skill, policy }: Job): boolean {
  if (store.health.of(skill).outUntil === null) return false;
  return store.health.update(skill, ({ outUntil, reason }) => {
    if (outUntil === null) return undefined;
    const retryAfterMs = outUntil - Date.now();
    if (retryAfterMs <= 0) return { outUntil: Date.now() + policy.limits.timeout };
    const hint = `Use another skill, or call again in ${Math.ceil(retryAfterMs / 1000)} s.`;
    const message = `The skill ${skill.name} is out of service: ${reason}. Nothing was run.`;
    throw new SandboxError('SKILL_UNAVAILABLE', message, hint, { retryAfterMs });
  });
}

async function countFailure(host: Host, job: Job, code: string, isTrial: boolean): Promise<() => void> {
  const { execution, skill, policy } = job;
  const { health, breaker } = policy;
  const { failures, cooldown } = breaker !== 'off' ? breaker : { failures: Infinity, cooldown: Object(health).every };
  // An input that is known to be good settles whether the skill is at fault, or its callers.
  if (health !== 'off' && (isTrial || host.store.health.of(skill).failures + 1 >= failures)) {
    const { target, byName = false } = execution.call;
    const { meta } = await startProbe(host, target, health.input, execution.signal, byName);
    if (meta.attempts > 0 && meta.digest === skill.digest) return () => {};
  }
  const { ConsecutiveBreaker } = await import('cockatiel');
  return () =>
    note(host, job, (vitals) => {
      const counter = Object.assign(new ConsecutiveBreaker(failures), { state: vitals.failures });
      if (!counter.failure() && !isTrial) return { failures: counter.state };
      const reason = `it has failed ${counter.state} times in a row, last with ${code}`;
      return { failures: counter.state, outUntil: Date.now() + cooldown, reason };
    });
}

export const keepHealthy: Layer<Job> = async (host, job, next) => {
  const { execution, skill, policy } = job;
  const { call, purpose } = execution;
  // The mended version of a disabled skill must be able to pass its examples.
  const isCandidate = purpose === 'example' && call.byName && call.target.includes('@');
  if (!isCandidate && host.store.versions.isDisabled(skill.name)) {
    const hint = `Use another skill. \`sandbox enable ${skill.name}\` brings it back.`;
    throw new SandboxError('SKILL_UNAVAILABLE', `The skill ${skill.name} is disabled.`, hint);
  }
  if (purpose === 'probe') {
    const envelope = await next();
    return afterwards(envelope, "The skill's health", () => noteProbe(host, job, envelope));
  }
  if ((policy.breaker === 'off' && policy.health === 'off') || isDirect(execution)) return next();

  const isTrial = admit(host, job);
  const envelope = await next();
  // With flags of its own, such as a limit of 1ms, a caller can make any skill fail.
  const isFair = callsTheEntry(job) && !call.grants && !call.backend;
  let write = () =>
    isTrial ? note(host, job, ({ outUntil }) => (outUntil ? { outUntil: Date.now() } : undefined)) : undefined;
  // A call that was under way when the breaker opened does not close it.
  if (isFair && !envelope.error)
    write = () =>
      note(host, job, ({ failures, outUntil }) => (isTrial || (failures > 0 && !outUntil) ? IN_SERVICE : undefined));
  else if (isFair && envelope.error && isBreakdown(envelope))
    write = await countFailure(host, job, envelope.error.code, isTrial).catch((error) => () => {
      throw error;
    });
  return afterwards(envelope, "The skill's health", write);
};
