/**
 * Refuses a skill that an operator has disabled, or that is out of service. Each caller has its own circuit breaker, as
 * a failure may come from the caller's own input or key. Only a probe takes a skill out of service for everyone.
 */
import type { Envelope } from '../../broker/envelope.ts';
import { SandboxError } from '../../errors.ts';
import { ALL_CALLERS, type HealthRecord } from '../../store/health.ts';
import { parseCall } from '../call.ts';
import { isDirect, type Middleware, type ResolvedCall, type RuntimeServices, writeOrDefer } from '../services.ts';
import { isEntryCall, isSkillFault, isWorkerLost } from './failures.ts';

type HealthUpdate = (vitals: HealthRecord) => Partial<HealthRecord> | undefined;

const HEALTHY = { failures: 0, outUntil: null, reason: null };
const NO_CHANGE: HealthUpdate = () => undefined;

/** Applies `write`, and emits an event if that has changed whether the skill is in service for `caller`. */
function recordHealth(
  services: RuntimeServices,
  { skill, execution }: ResolvedCall,
  envelope: Envelope,
  caller: string,
  write: () => void,
): Envelope {
  const { health, database } = services.store;
  const isHealthy = () => [ALL_CALLERS, caller].every((one) => health.get(skill, one).outUntil === null);
  return writeOrDefer(services, envelope, "The skill's health", () => {
    const wasHealthy = isHealthy();
    database.transaction(write);
    if (isHealthy() !== wasHealthy)
      execution.eventLog.emit({ type: 'health.changed', skill: skill.name, healthy: !wasHealthy });
  });
}

/** Its verdict stands until the next one is overdue. One that could not run, as for want of an approval, has none. */
function updateAfterProbe({ policy: { health, limits } }: ResolvedCall, { error, meta }: Envelope): HealthUpdate {
  if (!error) return () => HEALTHY;
  if (health === 'off' || meta.attempts === 0 || error.code === 'CANCELED') return NO_CHANGE;
  if (isWorkerLost(error)) return () => ({ probedAt: null });
  return () => ({
    outUntil: Date.now() + 2 * health.every + limits.timeout,
    reason: `its health probe failed with ${error.code}`,
  });
}

function recordProbe(services: RuntimeServices, resolved: ResolvedCall, envelope: Envelope): Envelope {
  const { health } = services.store;
  return recordHealth(services, resolved, envelope, ALL_CALLERS, () => {
    health.update(resolved.skill, ALL_CALLERS, updateAfterProbe(resolved, envelope));
    if (!envelope.error) health.closeBreakers(resolved.skill);
  });
}

export function startProbe(
  services: RuntimeServices,
  target: string,
  input: unknown,
  signal: AbortSignal,
  byName: boolean,
): Promise<Envelope> {
  return services.start(parseCall(target, { input, byName }, { purpose: 'probe' }), signal).envelope;
}

/** Returns whether this call is its caller's one trial of a skill whose time out of service is over. */
function admit({ store: { health } }: RuntimeServices, { skill, policy, execution: { call } }: ResolvedCall): boolean {
  const assertInService = ({ outUntil, reason }: HealthRecord) => {
    const retryAfterMs = Number(outUntil) - Date.now();
    if (retryAfterMs <= 0) return;
    const hint = `Use another skill, or call again in ${Math.ceil(retryAfterMs / 1000)} s.`;
    const message = `The skill ${skill.name} is out of service: ${reason}. Nothing was run.`;
    throw new SandboxError('SKILL_UNAVAILABLE', message, hint, { retryAfterMs });
  };
  const [shared, own] = [health.get(skill, ALL_CALLERS), health.get(skill, call.caller)];
  assertInService(shared);
  assertInService(own);
  if (shared.outUntil === null && own.outUntil === null) return false;
  return health.update(skill, call.caller, (vitals) => {
    assertInService(vitals);
    // Another process may have closed the breaker meanwhile.
    if (vitals.outUntil === null && shared.outUntil === null) return undefined;
    return { outUntil: Date.now() + policy.limits.timeout, reason: vitals.reason ?? shared.reason };
  });
}

/** A trial that says nothing of the skill leaves the way open for the next. */
const leaveUndecided = (isTrial: boolean): HealthUpdate =>
  isTrial ? ({ outUntil }) => (outUntil ? { outUntil: Date.now() } : undefined) : NO_CHANGE;

async function updateAfterFault(
  services: RuntimeServices,
  { execution, skill, policy }: ResolvedCall,
  code: string,
  isTrial: boolean,
): Promise<HealthUpdate> {
  const { health, breaker, calls } = policy;
  const opens = (failures: number) => isTrial || (breaker !== 'off' && failures >= breaker.failures);
  // An input that is known to be good settles whether the skill is at fault, or its callers.
  if (health !== 'off' && opens(services.store.health.get(skill, execution.call.caller).failures + 1)) {
    // A probe is a call of its own. Inside another, one that makes calls could recurse, or wait for its own parent.
    if (execution.parent && calls.allow.length > 0) {
      services.store.health.update(skill, ALL_CALLERS, () => ({ probedAt: null }));
      return leaveUndecided(isTrial);
    }
    const { meta, error } = await startProbe(
      services,
      execution.call.target,
      health.input,
      execution.signal,
      execution.call.byName ?? false,
    );
    if (meta.attempts > 0 && meta.digest === skill.digest && !(error && isWorkerLost(error)))
      return leaveUndecided(isTrial);
  }
  if (breaker === 'off') return leaveUndecided(isTrial);
  return (vitals) => {
    const failures = vitals.failures + 1;
    const reason = `it has failed ${failures} times in a row for this caller, last with ${code}`;
    return opens(failures) ? { failures, outUntil: Date.now() + breaker.cooldown, reason } : { failures };
  };
}

/** With flags of its own, such as a limit of 1ms, a caller can make any skill fail. */
const reflectsHealth = (resolved: ResolvedCall): boolean =>
  isEntryCall(resolved) && !resolved.execution.call.grants && !resolved.execution.call.backend;

function updateAfterCall(
  services: RuntimeServices,
  resolved: ResolvedCall,
  { error, meta }: Envelope,
  isTrial: boolean,
): HealthUpdate | Promise<HealthUpdate> {
  if (!reflectsHealth(resolved)) return leaveUndecided(isTrial);
  // A call that was under way when the breaker opened does not close it.
  if (!error) return ({ failures, outUntil }) => (isTrial || (failures > 0 && !outUntil) ? HEALTHY : undefined);
  return isSkillFault(error, meta.exitCode)
    ? updateAfterFault(services, resolved, error.code, isTrial)
    : leaveUndecided(isTrial);
}

export const circuitBreaker: Middleware<ResolvedCall> = async (services, resolved, next) => {
  const { execution, skill, policy } = resolved;
  const { call, purpose } = execution;
  // The mended version of a disabled skill must be able to pass its examples.
  const isCandidate = purpose === 'example' && call.byName && call.target.includes('@');
  if (!isCandidate && services.store.versions.isDisabled(skill.name)) {
    const hint = `Use another skill. \`sandbox enable ${skill.name}\` brings it back.`;
    throw new SandboxError('SKILL_UNAVAILABLE', `The skill ${skill.name} is disabled.`, hint);
  }
  if (purpose === 'probe') return next().then((envelope) => recordProbe(services, resolved, envelope));
  if ((policy.breaker === 'off' && policy.health === 'off') || isDirect(execution)) return next();

  const isTrial = admit(services, resolved);
  const envelope = await next();
  // The run's result is not to be lost because the store cannot be read.
  const change = await Promise.try(() => updateAfterCall(services, resolved, envelope, isTrial)).catch(() => NO_CHANGE);
  return recordHealth(services, resolved, envelope, call.caller, () => {
    services.store.health.update(skill, call.caller, change);
    if (!envelope.error && reflectsHealth(resolved)) services.store.health.recordSuccess(skill, call.caller);
  });
};
