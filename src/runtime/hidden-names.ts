/** Keeps the names of hidden skills out of the errors that an agent gets from a nested call or a fallback. */
import type { Envelope } from '../broker/envelope.ts';
import type { ErrorCode } from '../errors.ts';
import { type Execution, rootOf } from './execution.ts';
import { isKnownToAgents } from './resolve.ts';
import type { RuntimeServices } from './services.ts';

/** The real messages for these codes name the skill, and some also list its hosts and packages. */
const GENERIC_MESSAGES: Partial<Record<ErrorCode, string>> = {
  APPROVAL_REQUIRED: "needs a person's approval",
  APPROVAL_DENIED: 'was not approved',
  PERMISSION_DENIED: 'is not permitted by the policy',
  SKILL_UNAVAILABLE: 'is unavailable',
  RATE_LIMITED: 'is at its rate or concurrency limit',
  INVALID_SKILL: 'cannot be loaded',
  STEP_LIMIT: 'has made too many calls',
};

/** Whether the caller of the root call may know about the skill. */
export async function mayRevealName(services: RuntimeServices, execution: Execution, name: string): Promise<boolean> {
  const { forAgent, only } = rootOf(execution).call;
  return !forAgent || isKnownToAgents(services, name, only);
}

/** Returns a nested call's envelope as the calling skill may see it. The history keeps the whole error. */
export async function redactHiddenName(
  services: RuntimeServices,
  caller: Execution,
  name: string,
  envelope: Envelope,
): Promise<Envelope> {
  const { error, meta } = envelope;
  const refusal = error && GENERIC_MESSAGES[error.code];
  if (!error || !refusal || (await mayRevealName(services, caller, name))) return envelope;
  const { approvalId, kinds, retryAfterMs } = error.details;
  const hint =
    approvalId && error.code === 'APPROVAL_REQUIRED'
      ? `Once an operator has run \`sandbox approvals approve ${approvalId}\`, repeat the call.`
      : `An operator can see why with \`sandbox executions show ${meta.executionId}\`.`;
  const details = Object.entries({ approvalId, kinds, retryAfterMs }).filter(([, value]) => value !== undefined);
  return {
    ...envelope,
    error: { ...error, message: `The called skill ${refusal}.`, hint, details: Object.fromEntries(details) },
    meta: { ...meta, skill: null, version: null, digest: null },
  } as Envelope;
}
