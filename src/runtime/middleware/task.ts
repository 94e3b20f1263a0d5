/** Guard rails for an agent's calls that share a `taskId`. */

import { hashJson } from '../../approvals/hash.ts';
import type { Envelope } from '../../broker/envelope.ts';
import { type ErrorCode, SandboxError } from '../../errors.ts';
import type { TaskSettings } from '../../policy/call-handling.ts';
import { redactCredentials } from '../../redaction.ts';
import type { TaskState } from '../../store/tasks.ts';
import { resolveCall } from '../resolve.ts';
import { buildEnvelope, type Execution, type Middleware, type ResolvedCall, writeOrDefer } from '../services.ts';
import { hashCall } from './call-hash.ts';

/** After these, to repeat the call later is the right thing to do. */
const RETRY_LATER_CODES: ErrorCode[] = [
  'APPROVAL_REQUIRED',
  'RATE_LIMITED',
  'OVERLOADED',
  'CANCELED',
  'STORE_UNAVAILABLE',
];
const MAX_SEEN_CALLS = 100;
const MAX_LISTED_FAILURES = 10;

/** Takes a step, or says why not. */
function takeStep(
  task: TaskState,
  { steps, repeats }: TaskSettings,
  call: string | undefined,
  counts: boolean,
): SandboxError | undefined {
  if (task.canceledBy !== null)
    return new SandboxError(
      'CANCELED',
      `The task was canceled by ${task.canceledBy}. Nothing was run.`,
      'Stop working on it.',
    );
  if (task.steps >= steps) {
    const message = `The task has used its ${steps} calls (tasks.steps). Nothing was run.`;
    return new SandboxError('STEP_LIMIT', message, 'Stop, and tell the person what is done and what is left.', {
      steps,
    });
  }
  if (counts) task.steps++;
  const [, , times = 0] = task.progress.seen.find(([seen]) => seen === call) ?? [];
  if (times < repeats) return undefined;
  const message = `This very call has had the same result ${times} times, and the task has not moved on since. Nothing was run.`;
  return new SandboxError(
    'LOOP_DETECTED',
    message,
    'Use the result that you have, change the input, or ask the person.',
  );
}

/** Progress is a success that tells the task something new. It gives every earlier call a new chance. */
function recordOutcome({ progress }: TaskState, call: string, { data, error, meta }: Envelope): boolean {
  const content = meta.reference ? [Object(data).preview, Object(data).bytes] : data;
  const outcome = hashJson(
    JSON.stringify([content, error?.code, error?.code === 'SKILL_ERROR' && error.message, meta.files]),
  ).slice(0, 16);
  const [, last, times = 0] = progress.seen.find(([seen]) => seen === call) ?? [];
  const others = progress.seen.filter(([seen]) => seen !== call).slice(1 - MAX_SEEN_CALLS);
  const isProgress = !error && last !== outcome;
  if (isProgress) for (const other of others) other[2] = 0;
  progress.seen = [...others, [call, outcome, last === outcome ? times + 1 : 1]];
  return isProgress;
}

/** Returns the reason, if the task now needs a person. */
function recordFailure(
  task: TaskState,
  maxFailures: number,
  execution: Execution,
  { error }: Envelope,
): string | undefined {
  const { progress } = task;
  progress.failuresInARow = error ? progress.failuresInARow + 1 : 0;
  if (!error) return undefined;
  const { executionId, skill } = execution.meta;
  const message = redactCredentials(execution.redactForStorage(error.message), execution.credentials).slice(0, 300);
  const failure = {
    executionId,
    skill: skill ?? execution.redactForStorage(execution.call.target).slice(0, 200),
    code: error.code,
    message,
  };
  progress.failures = [...progress.failures, failure].slice(-MAX_LISTED_FAILURES);
  // A skill that has made too many calls of its own has the same code.
  const isOutOfSteps = error.code === 'STEP_LIMIT' && 'steps' in error.details;
  if (progress.failuresInARow < maxFailures && !isOutOfSteps) return undefined;
  const reason = isOutOfSteps ? 'it has run out of steps' : `${progress.failuresInARow} calls have failed in a row`;
  if (!task.handover) execution.eventLog.emit({ type: 'task.handover', taskId: String(execution.call.taskId), reason });
  task.handover = { at: new Date().toISOString(), reason, failures: progress.failures };
  return reason;
}

export const guardTask: Middleware<Execution> = async (services, execution, next) => {
  const { caller, taskId, isConversation } = execution.call;
  // What a skill calls is part of the one step, and is bounded by `calls.most`.
  if (taskId === undefined || execution.parent) return next();
  const [{ tasks }, key] = [services.store, { caller, taskId }];
  // Files that cannot be read are for the pipeline to report.
  const call = (
    await hashCall(services, execution, () => resolveCall(services, execution)).catch(() => undefined)
  )?.slice(0, 16);
  const error = tasks.update(key, (task) => takeStep(task, services.policy.tasks, call, !isConversation));
  const envelope = error ? buildEnvelope({ data: null, error }, execution) : await next();
  if (envelope.error && (RETRY_LATER_CODES.includes(envelope.error.code) || 'retryAfterMs' in envelope.error.details))
    return envelope;

  return writeOrDefer(services, envelope, "The task's progress", () => {
    const reason = tasks.update(key, (task) => {
      const isProgress = call && !error && recordOutcome(task, call, envelope);
      if (isConversation) task.steps = isProgress ? 0 : task.steps + 1;
      return recordFailure(task, services.policy.tasks.failures, execution, envelope);
    });
    if (!reason || !envelope.error) return;
    envelope.error.details = { ...envelope.error.details, handover: { taskId, reason } };
    envelope.error.hint += ` The task has been handed to a person, as ${reason}: tell them so.`;
  });
};

/** This holds for nested calls too, or a write could be had by way of another skill. */
export const requireReadBeforeWrite: Middleware<ResolvedCall> = async (
  services,
  { execution, skill, policy },
  next,
) => {
  const [{ store }, { tasks }] = [services, services.policy];
  const { caller, taskId } = execution.call;
  if (taskId === undefined || !tasks.readBeforeWrite || store.tasks.get({ caller, taskId }).progress.hasRead)
    return next();
  if (policy.tier !== 'read') {
    const message = `${skill.name} has the tier ${policy.tier}, and this task has read nothing yet (tasks.readBeforeWrite). Nothing was run.`;
    throw new SandboxError(
      'PERMISSION_DENIED',
      message,
      'First look at the present state, with a skill of the tier read.',
    );
  }
  const envelope = await next();
  if (envelope.error) return envelope;
  return writeOrDefer(services, envelope, "The task's progress", () =>
    store.tasks.update({ caller, taskId }, ({ progress }) => Object.assign(progress, { hasRead: true })),
  );
};
