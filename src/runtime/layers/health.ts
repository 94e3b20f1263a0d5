/**
 * Refuses a skill that an operator has disabled, or that is out of service. Each caller has its own circuit breaker, as
 * a failure may come from the caller's own input or key. Only a probe takes a skill out of service for everyone.
 */
import type { Envelope } from '../../broker/envelope.ts';
import { SandboxError } from '../../errors.ts';
import { ALL_CALLERS, type Vitals } from '../../store/health.ts';
import { afterwards, type Host, isDirect, type Job, type Layer } from '../execution.ts';
import { parseCall } from '../options.ts';
import { callsTheEntry, hasBrokenDown, hasLostItsWorker } from './blame.ts';

type Change = (vitals: Vitals) => Partial<Vitals> | undefined;

const IN_SERVICE = { failures: 0, outUntil: null, reason: null };
const NO_CHANGE: Change = () => undefined;

/** Applies `write`, and emits an event if that has changed whether the skill is in service for `caller`. */
function note(host: Host, { skill, execution }: Job, envelope: Envelope, caller: string, write: () => void): Envelope {
  const { health, database } = host.store;
  const isHealthy = () => [ALL_CALLERS, caller].every((one) => health.of(skill, one).outUntil === null);
  return afterwards(host, envelope, "The skill's health", () => {
    const wasHealthy = isHealthy();
    database.transaction(write);
    if (isHealthy() !== wasHealthy)
      execution.journal.emit({ type: 'health.changed', skill: skill.name, healthy: !wasHealthy });
  });
}

/** Its verdict stands until the next one is overdue. One that could not run, as for want of an approval, has none. */
function afterProbe({ policy: { health, limits } }: Job, { error, meta }: Envelope): Change {
  if (!error) return () => IN_SERVICE;
  if (health === 'off' || meta.attempts === 0 || error.code === 'CANCELED') return NO_CHANGE;
  if (hasLostItsWorker(error)) return () => ({ probedAt: null });
  return () => ({
    outUntil: Date.now() + 2 * health.every + limits.timeout,
    reason: `its health probe failed with ${error.code}`,
  });
}

function noteProbe(host: Host, job: Job, envelope: Envelope): Envelope {
  const { health } = host.store;
  return note(host, job, envelope, ALL_CALLERS, () => {
    health.update(job.skill, ALL_CALLERS, afterProbe(job, envelope));
    if (!envelope.error) health.closeBreakers(job.skill);
  });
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

/** Returns whether this call is its caller's one trial of a skill whose time out of service is over. */
function admit({ store: { health } }: Host, { skill, policy, execution: { call } }: Job): boolean {
  const refuseIfOut = ({ outUntil, reason }: Vitals) => {
    const retryAfterMs = Number(outUntil) - Date.now();
    if (retryAfterMs <= 0) return;
    const hint = `Use another skill, or call again in ${Math.ceil(retryAfterMs / 1000)} s.`;
    const message = `The skill ${skill.name} is out of service: ${reason}. Nothing was run.`;
    throw new SandboxError('SKILL_UNAVAILABLE', message, hint, { retryAfterMs });
  };
  const [shared, own] = [health.of(skill, ALL_CALLERS), health.of(skill, call.caller)];
  refuseIfOut(shared);
  refuseIfOut(own);
  if (shared.outUntil === null && own.outUntil === null) return false;
  return health.update(skill, call.caller, (vitals) => {
    refuseIfOut(vitals);
    // Another process may have closed the breaker meanwhile.
    if (vitals.outUntil === null && shared.outUntil === null) return undefined;
    return { outUntil: Date.now() + policy.limits.timeout, reason: vitals.reason ?? shared.reason };
  });
}

/** A trial that says nothing of the skill leaves the way open for the next. */
const undecided = (isTrial: boolean): Change =>
  isTrial ? ({ outUntil }) => (outUntil ? { outUntil: Date.now() } : undefined) : NO_CHANGE;

async function afterBreakdown(
  host: Host,
  { execution, skill, policy }: Job,
  code: string,
  isTrial: boolean,
): Promise<Change> {
  const { health, breaker, calls } = policy;
  const opens = (failures: number) => isTrial || (breaker !== 'off' && failures >= breaker.failures);
  // An input that is known to be good settles whether the skill is at fault, or its callers.
  if (health !== 'off' && opens(host.store.health.of(skill, execution.call.caller).failures + 1)) {
    // A probe is a call of its own. Inside another, one that makes calls could recurse, or wait for its own parent.
    if (execution.parent && calls.allow.length > 0) {
      host.store.health.update(skill, ALL_CALLERS, () => ({ probedAt: null }));
      return undecided(isTrial);
    }
    const { meta, error } = await startProbe(
      host,
      execution.call.target,
      health.input,
      execution.signal,
      execution.call.byName ?? false,
    );
    if (meta.attempts > 0 && meta.digest === skill.digest && !(error && hasLostItsWorker(error)))
      return undecided(isTrial);
  }
  if (breaker === 'off') return undecided(isTrial);
  return (vitals) => {
    const failures = vitals.failures + 1;
    const reason = `it has failed ${failures} times in a row for this caller, last with ${code}`;
    return opens(failures) ? { failures, outUntil: Date.now() + breaker.cooldown, reason } : { failures };
  };
}

/** With flags of its own, such as a limit of 1ms, a caller can make any skill fail. */
const showsHealth = (job: Job): boolean =>
  callsTheEntry(job) && !job.execution.call.grants && !job.execution.call.backend;

function afterCall(host: Host, job: Job, { error, meta }: Envelope, isTrial: boolean): Change | Promise<Change> {
  if (!showsHealth(job)) return undecided(isTrial);
  // A call that was under way when the breaker opened does not close it.
  if (!error) return ({ failures, outUntil }) => (isTrial || (failures > 0 && !outUntil) ? IN_SERVICE : undefined);
  return hasBrokenDown(error, meta.exitCode) ? afterBreakdown(host, job, error.code, isTrial) : undecided(isTrial);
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
  if (purpose === 'probe') return next().then((envelope) => noteProbe(host, job, envelope));
  if ((policy.breaker === 'off' && policy.health === 'off') || isDirect(execution)) return next();

  const isTrial = admit(host, job);
  const envelope = await next();
  // The run's result is not to be lost because the store cannot be read.
  const change = await Promise.try(() => afterCall(host, job, envelope, isTrial)).catch(() => NO_CHANGE);
  return note(host, job, envelope, call.caller, () => {
    host.store.health.update(skill, call.caller, change);
    if (!envelope.error && showsHealth(job)) host.store.health.noteSuccess(skill, call.caller);
  });
};
