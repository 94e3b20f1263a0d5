/** Starts the calls that a call leads to. They keep its caller, scope and task, and get none of its flags. */

import type { Envelope } from '../broker/envelope.ts';
import type { NestedCaller } from '../broker/nested-calls.ts';
import { getErrorMessage, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { decodeUtf8, parseExactly } from '../json.ts';
import { type Call, parseCall, toInputBuffer } from './call.ts';
import { redactHiddenName } from './hidden-names.ts';
import type { ParentLink, ResolvedCall, RuntimeServices } from './services.ts';

export function startChildCall(
  services: RuntimeServices,
  resolved: ResolvedCall,
  own: Pick<Call, 'target' | 'purpose'> & Partial<Call>,
  ties: Pick<ParentLink, 'calls' | 'standsIn'> & { signal: AbortSignal },
): Promise<Envelope> {
  const { execution, skill, policy } = resolved;
  const { caller, taskId, only, secretSources } = execution.call;
  const depth = (execution.parent?.depth ?? 0) + 1;
  resolved.budget ??= execution.parent?.budget ?? { most: policy.calls.most, used: 0 };
  const { budget } = resolved;
  if (depth > HARD_LIMITS.callDepth) {
    const message = `Calls may lie at most ${HARD_LIMITS.callDepth} deep, and that of ${own.target} would be deeper.`;
    throw new SandboxError('STEP_LIMIT', message, 'The skills may be calling each other in a circle.');
  }
  if (own.purpose === 'nested' && ++budget.used > budget.most) {
    const message = `One call may lead to at most ${budget.most} others (calls.most).`;
    throw new SandboxError('STEP_LIMIT', message, 'Give the skill less to do, or raise "calls: {most}" in the policy.');
  }
  const call = { ...parseCall(own.target, { byName: true, caller, taskId, only }, { secretSources }), ...own };
  const { executionId, envelope } = services.start(call, ties.signal, { execution, skill, depth, budget, ...ties });
  const type = own.purpose === 'nested' ? 'call.nested' : 'call.fallback';
  execution.eventLog.emit({ type, childId: executionId });
  return envelope;
}

function parseNestedInput(json: Buffer): Buffer | undefined {
  if (json.length === 0) return undefined;
  try {
    const input = toInputBuffer(decodeUtf8(json));
    parseExactly(String(input));
    return input;
  } catch (error) {
    if (error instanceof SandboxError) throw error;
    throw new SandboxError(
      'INVALID_INPUT',
      `The input of a nested call is not JSON: ${getErrorMessage(error)}`,
      'Send JSON, as UTF-8.',
    );
  }
}

export function createDelegate(services: RuntimeServices, resolved: ResolvedCall): NestedCaller | undefined {
  const { execution, policy } = resolved;
  if (execution.call.stateless) return undefined;
  return {
    depth: execution.parent?.depth ?? 0,
    call: (target, json, signal) =>
      startChildCall(
        services,
        resolved,
        { target, purpose: 'nested', input: parseNestedInput(json) },
        { signal, calls: policy.calls },
      ).then((envelope) => redactHiddenName(services, execution, target, envelope)),
  };
}
