/** Starts nested calls and fallbacks. A child inherits its parent's caller, scope and task, but none of its grants. */
import type { NestedCaller } from '../broker/nested-calls.ts';
import { getErrorMessage, invalidInput, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { decodeUtf8, parseExactly } from '../json.ts';
import { type Call, parseCall, toInputBuffer } from './call.ts';
import type { CallOutcome, ParentLink, ResolvedCall } from './execution.ts';
import { redactHiddenName } from './hidden-names.ts';
import type { RuntimeServices } from './services.ts';

export function startChildCall(
  services: RuntimeServices,
  parent: ResolvedCall,
  child: Partial<Call> & { target: string; purpose: 'nested' | 'fallback' },
  signal: AbortSignal,
  link: Pick<ParentLink, 'calls' | 'fallback'>,
): Promise<CallOutcome> {
  const { caller, taskId, only, secretSources } = parent.call;
  const depth = (parent.parent?.depth ?? 0) + 1;
  const budget = parent.nestedCallBudget;
  if (depth > HARD_LIMITS.callDepth) {
    const message = `Calls may be nested at most ${HARD_LIMITS.callDepth} deep, and the call of ${child.target} would be deeper.`;
    throw new SandboxError('STEP_LIMIT', message, 'The skills may be calling each other in a circle.');
  }
  if (child.purpose === 'nested' && ++budget.used > budget.max) {
    const message = `One call may lead to at most ${budget.max} others (calls.most).`;
    throw new SandboxError('STEP_LIMIT', message, 'Give the skill less to do, or raise "calls: {most}" in the policy.');
  }
  const call = { ...parseCall(child.target, { byName: true, caller, taskId, only }, { secretSources }), ...child };
  const { executionId, outcome } = services.start(call, signal, { execution: parent, depth, ...link });
  parent.eventLog.emit({ type: `call.${child.purpose}`, childId: executionId });
  return outcome;
}

function parseNestedInput(json: Buffer): Buffer | undefined {
  if (json.length === 0) return undefined;
  try {
    const input = toInputBuffer(decodeUtf8(json));
    parseExactly(String(input));
    return input;
  } catch (error) {
    if (error instanceof SandboxError) throw error;
    const message = `The input of a nested call is not JSON: ${getErrorMessage(error)}`;
    throw invalidInput(message, 'Send JSON, as UTF-8.');
  }
}

/** Returns what the broker uses to start the skill's calls of other skills. A stateless call may make none. */
export function createNestedCaller(services: RuntimeServices, resolved: ResolvedCall): NestedCaller | undefined {
  if (resolved.call.stateless) return undefined;
  return {
    depth: resolved.parent?.depth ?? 0,
    call(target, json, signal) {
      const child = { target, purpose: 'nested', input: parseNestedInput(json) } as const;
      const ended = startChildCall(services, resolved, child, signal, { calls: resolved.policy.calls });
      return ended.then(({ envelope }) => redactHiddenName(services, resolved, target, envelope));
    },
  };
}
