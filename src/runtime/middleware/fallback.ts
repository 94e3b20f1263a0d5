/** Has another skill answer for one that has failed. That is a call of its own, with its own policy and approvals. */

import { assertNoDenial } from '../../approvals/call-approval.ts';
import { createMeta, type Envelope } from '../../broker/envelope.ts';
import { mayCall } from '../../broker/nested-calls.ts';
import { type ErrorCode, SandboxError } from '../../errors.ts';
import { startChildCall } from '../child-calls.ts';
import { mayRevealName } from '../hidden-names.ts';
import {
  buildEnvelope,
  type Execution,
  type Failure,
  type Middleware,
  type ResolvedCall,
  type RuntimeServices,
  toErrorResult,
} from '../services.ts';
import { isEntryCall, isSkillFault } from './failures.ts';

const UNAVAILABLE_CODES: ErrorCode[] = ['SKILL_UNAVAILABLE', 'BACKEND_UNAVAILABLE', 'RATE_LIMITED'];

/** For a sandbox to start in, so that a fallback that is only slow ends by its own timeout. */
const GRACE_MS = 2000;

const hasBeenTried = (name: string, { meta, purpose, parent }: Execution): boolean =>
  meta.skill === name || (purpose === 'fallback' && parent !== undefined && hasBeenTried(name, parent.execution));

async function callFallback(services: RuntimeServices, resolved: ResolvedCall, target: string): Promise<Envelope> {
  const { execution, policy } = resolved;
  const { call, parent, signal, meta } = execution;
  const { input, args, stdin, files, filesFrom, outDir, defaultOutDir } = call;
  assertNoDenial(services, resolved);
  const calls = parent?.calls;
  if (calls && !mayCall(calls, target))
    throw new SandboxError('PERMISSION_DENIED', `The skill that made this call may not call ${target}.`, '');
  const same = {
    input,
    args,
    stdin,
    files,
    filesFrom,
    outDir,
    defaultOutDir: defaultOutDir && (() => defaultOutDir(meta.executionId)),
  };
  const { timeout } = policy.limits;
  // A rule or a manifest that gives the skill less time than the policy does leaves the rest for its fallback.
  const whole = call.grants?.layer.limits?.timeout ?? Math.max(timeout, services.policy.settings.limits.timeout);
  const deadline = parent?.standsIn?.deadline ?? (execution.startedAt ?? performance.now()) + whole;
  const left = Math.floor(deadline - performance.now());
  if (left < 1) throw new SandboxError('TIMEOUT', 'The call had no time left for its fallback.', '');
  const standsIn = { tier: execution.approved ? 'read' : policy.tier, timeout, left, deadline } as const;
  // `left` bounds its run, and this the waits before it. A cancellation is not held against the skill.
  const late = new AbortController();
  const tooLate = () =>
    late.abort(new SandboxError('CANCELED', "The call's time ran out before its fallback had answered.", ''));
  using _deadline = setTimeout(tooLate, left + GRACE_MS);
  const ties = { signal: AbortSignal.any([signal, late.signal]), calls, standsIn };
  return await startChildCall(services, resolved, { ...same, target, purpose: 'fallback' }, ties);
}

export const withFallback: Middleware<ResolvedCall> = async (services, resolved, next) => {
  const { execution, policy, skill } = resolved;
  const { call, meta, signal } = execution;
  const { fallback } = policy;
  const applies = fallback !== 'off' && isEntryCall(resolved) && !call.tap && !call.liveStdin;
  if (!applies || hasBeenTried(fallback, execution)) return next();
  const needsFallback = (failure: Failure) =>
    UNAVAILABLE_CODES.includes(failure.code) || isSkillFault(failure, meta.exitCode);
  resolved.isProvisional = needsFallback;

  const own = await next();
  if (!own.error || !needsFallback(own.error)) return own;
  const other = await callFallback(services, resolved, fallback).catch((error) =>
    buildEnvelope(toErrorResult(error), { ...execution, meta: createMeta('') }),
  );
  signal.throwIfAborted();
  execution.hasDelegated ||= other.meta.attempts > 0 || other.meta.degraded;
  const isNamed = await mayRevealName(services, execution, fallback);
  // A fallback whose changes are held has answered, and its data must reach the caller.
  if (other.error && other.error.code !== 'CHANGES_HELD') {
    const { code, message, details } = other.error;
    const about = { ...(isNamed && { skill: fallback, message }), code, approvalId: details.approvalId };
    own.error.details = { ...own.error.details, fallback: about };
    // The same call would start the fallback again too.
    own.error.retryable &&= other.meta.attempts === 0 || other.error.retryable;
    return own;
  }
  execution.masked = own.error.code;
  const note = `${skill.name} failed with ${own.error.code}, and its fallback${isNamed ? ` ${fallback}` : ''} has answered.`;
  const unnamed = { skill: meta.skill, version: meta.version, digest: meta.digest, warnings: [note] };
  const denials = [...own.meta.denials, ...other.meta.denials];
  const about = isNamed ? { warnings: [note, ...other.meta.warnings] } : unnamed;
  return { ...other, meta: { ...other.meta, ...about, executionId: meta.executionId, degraded: true, denials } };
};
