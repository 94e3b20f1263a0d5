/**
 * Rejects calls of a skill that is disabled or out of service. Each caller has its own circuit breaker, because a
 * failure may come from that caller's input or API key. Only a failed health probe affects every caller.
 */

import type { Envelope } from '../../broker/envelope.ts';
import { SandboxError } from '../../errors.ts';
import { listNames } from '../../policy/effective.ts';
import { ALL_CALLERS, type HealthRecord } from '../../store/health.ts';
import type { Store } from '../../store/store.ts';
import { parseCall } from '../call.ts';
import { type CallOutcome, isDirect, type ResolvedCall } from '../execution.ts';
import type { RuntimeServices } from '../services.ts';
import { isEntryCall, isSkillFault, isWorkerLost } from './failures.ts';
import { type Middleware, writeOrDefer } from './middleware.ts';

type HealthUpdate = (record: HealthRecord) => Partial<HealthRecord> | undefined;

const HEALTHY = { failures: 0, openUntil: null, reason: null };
const NO_CHANGE: HealthUpdate = () => undefined;

/** Runs `write`, and emits an event if that changes whether the skill is in service for `caller`. */
function recordHealth(
  store: Store,
  { skill, eventLog }: ResolvedCall,
  outcome: CallOutcome,
  caller: string,
  write: () => void,
): CallOutcome {
  const isHealthy = () => [ALL_CALLERS, caller].every((scope) => store.health.get(skill, scope).openUntil === null);
  return writeOrDefer(store, outcome, "The skill's health", () => {
    const wasHealthy = isHealthy();
    store.database.transaction(write);
    if (isHealthy() !== wasHealthy) eventLog.emit({ type: 'health.changed', skill: skill.name, healthy: !wasHealthy });
  });
}

/** A failed probe counts until the next probe is overdue. A probe whose skill never started changes nothing. */
function updateAfterProbe({ policy: { health, limits } }: ResolvedCall, { error, meta }: Envelope): HealthUpdate {
  if (!error) return () => HEALTHY;
  if (health === 'off' || meta.attempts === 0 || error.code === 'CANCELED') return NO_CHANGE;
  if (isWorkerLost(error)) return () => ({ probedAt: null });
  return () => ({
    openUntil: Date.now() + 2 * health.every + limits.timeout,
    reason: `its health probe failed with ${error.code}`,
  });
}

function recordProbe(store: Store, resolved: ResolvedCall, outcome: CallOutcome): CallOutcome {
  return recordHealth(store, resolved, outcome, ALL_CALLERS, () => {
    store.health.update(resolved.skill, ALL_CALLERS, updateAfterProbe(resolved, outcome.envelope));
    if (!outcome.envelope.error) store.health.closeBreakers(resolved.skill);
  });
}

export async function startProbe(
  services: RuntimeServices,
  target: string,
  input: unknown,
  signal: AbortSignal,
  byName: boolean,
): Promise<Envelope> {
  const { outcome } = services.start(parseCall(target, { input, byName }, { purpose: 'probe' }), signal);
  return (await outcome).envelope;
}

/** Throws while the breaker is open. Returns true if the cooldown is over and this call is the half-open trial. */
function admit({ health }: Store, { call, skill, policy }: ResolvedCall): boolean {
  const assertInService = ({ openUntil, reason }: HealthRecord) => {
    const retryAfterMs = Number(openUntil) - Date.now();
    if (retryAfterMs <= 0) return;
    const hint = `Use another skill, or call again in ${Math.ceil(retryAfterMs / 1000)} s.`;
    const message = `The skill ${skill.name} is out of service: ${reason}. Nothing was run.`;
    throw new SandboxError('SKILL_UNAVAILABLE', message, hint, { retryAfterMs });
  };
  const [shared, own] = [health.get(skill, ALL_CALLERS), health.get(skill, call.caller)];
  assertInService(shared);
  assertInService(own);
  if (shared.openUntil === null && own.openUntil === null) return false;
  return health.update(skill, call.caller, (record) => {
    assertInService(record);
    // Another process may have closed the breaker meanwhile.
    if (record.openUntil === null && shared.openUntil === null) return undefined;
    // Keeps this caller's other calls out for as long as the trial may run.
    return { openUntil: Date.now() + policy.limits.timeout, reason: record.reason ?? shared.reason };
  });
}

/** For a call that says nothing about the skill's health. If it was the trial, the next call becomes the trial. */
const leaveUndecided = (isTrial: boolean): HealthUpdate =>
  isTrial ? ({ openUntil }) => (openUntil ? { openUntil: Date.now() } : undefined) : NO_CHANGE;

async function updateAfterFault(
  services: RuntimeServices,
  { call, skill, policy, parent, signal }: ResolvedCall,
  code: string,
  isTrial: boolean,
): Promise<HealthUpdate> {
  const { health, breaker, calls } = policy;
  const opens = (failures: number) => isTrial || (breaker !== 'off' && failures >= breaker.failures);
  // Before the breaker opens, a probe with a known good input settles whether the skill or its caller is at fault.
  if (health !== 'off' && opens(services.store.health.get(skill, call.caller).failures + 1)) {
    // In a nested call, probing a skill that makes calls could recurse or deadlock, so only mark the probe as due.
    if (parent && calls.allow.length > 0) {
      services.store.health.update(skill, ALL_CALLERS, () => ({ probedAt: null }));
      return leaveUndecided(isTrial);
    }
    const { meta, error } = await startProbe(services, call.target, health.input, signal, call.byName ?? false);
    const hasVerdict = meta.attempts > 0 && meta.digest === skill.digest && !(error && isWorkerLost(error));
    // The probe has recorded its own verdict.
    if (hasVerdict) return leaveUndecided(isTrial);
  }
  if (breaker === 'off') return leaveUndecided(isTrial);
  return (record) => {
    const failures = record.failures + 1;
    const reason = `it has failed ${failures} times in a row for this caller, last with ${code}`;
    return opens(failures) ? { failures, openUntil: Date.now() + breaker.cooldown, reason } : { failures };
  };
}

/** A caller can make any skill fail with its own options, such as a timeout of 1 ms, so such calls are not counted. */
const reflectsHealth = (resolved: ResolvedCall): boolean =>
  isEntryCall(resolved) && !resolved.call.grants && !resolved.call.backend;

async function updateAfterCall(
  services: RuntimeServices,
  resolved: ResolvedCall,
  { error, meta }: Envelope,
  isTrial: boolean,
): Promise<HealthUpdate> {
  if (!reflectsHealth(resolved)) return leaveUndecided(isTrial);
  // A call that was already running when the breaker opened does not close it.
  if (!error) return ({ failures, openUntil }) => (isTrial || (failures > 0 && !openUntil) ? HEALTHY : undefined);
  if (!isSkillFault(error, meta.exitCode)) return leaveUndecided(isTrial);
  return updateAfterFault(services, resolved, error.code, isTrial);
}

export const circuitBreaker: Middleware<ResolvedCall> = async (services, resolved, next) => {
  const { store } = services;
  const { call, skill, policy } = resolved;
  // A new version of a disabled skill must be able to run its examples, to show that it is fixed.
  const isTestOfVersion = call.purpose === 'example' && call.byName && call.target.includes('@');
  const disabledName = !isTestOfVersion && store.versions.findDisabled(listNames(skill));
  if (disabledName) {
    const hint = `Use another skill. \`sandbox enable ${disabledName}\` brings it back.`;
    throw new SandboxError('SKILL_UNAVAILABLE', `The skill ${skill.name} is disabled.`, hint);
  }
  if (call.purpose === 'probe') return recordProbe(store, resolved, await next(resolved));
  if ((policy.breaker === 'off' && policy.health === 'off') || isDirect(resolved)) return next(resolved);

  const isTrial = admit(store, resolved);
  const outcome = await next(resolved);
  // The run's result must reach the caller even if the store cannot be read.
  const update = await updateAfterCall(services, resolved, outcome.envelope, isTrial).catch(() => NO_CHANGE);
  return recordHealth(store, resolved, outcome, call.caller, () => {
    store.health.update(skill, call.caller, update);
    if (!outcome.envelope.error && reflectsHealth(resolved)) store.health.recordSuccess(skill, call.caller);
  });
};
