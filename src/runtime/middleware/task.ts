/** Rejects an agent's calls under one `taskId` if they are too many, loop, keep failing, or write before any read. */
import { hashJson } from '../../approvals/hash.ts';
import { awaitsApproval, type Envelope } from '../../broker/envelope.ts';
import { type ErrorCode, SandboxError } from '../../errors.ts';
import type { TaskSettings } from '../../policy/call-handling.ts';
import { redactCredentials } from '../../redaction.ts';
import type { TaskKey, TaskState } from '../../store/tasks.ts';
import { buildErrorEnvelope, type Execution, type ResolvedCall } from '../execution.ts';
import { resolveCall } from '../resolve.ts';
import type { RuntimeServices } from '../services.ts';
import { locateWorkspace } from '../workspace.ts';
import { hashCall } from './call-hash.ts';
import { type Middleware, writeOrDefer } from './middleware.ts';
import { findChangedPath } from './workspace-changes.ts';

/** Repeating a call is the right response to these errors, so they count as neither a loop nor a failure. */
const RETRY_LATER_CODES: ErrorCode[] = ['RATE_LIMITED', 'OVERLOADED', 'CANCELED', 'STORE_UNAVAILABLE'];
const MAX_SEEN_CALLS = 100;
/** A file that keeps changing while the results do not is likely a log, and must not keep a loop going for ever. */
const MAX_RESTARTS_PER_PATH = 10;
const MAX_RESTARTING_PATHS = 100;
const MAX_LISTED_FAILURES = 10;
const SHORT_HASH_LENGTH = 16;

const countRepeats = ({ progress }: TaskState, callHash: string | undefined): number =>
  progress.seen.find(([seen]) => seen === callHash)?.[2] ?? 0;

/** `editedPath` is the cause, unless that is a new result. */
function restartCounts({ progress }: TaskState, editedPath?: string): void {
  for (const entry of progress.seen) entry[2] = 0;
  progress.countedSince = Date.now();
  const restarts = new Map(progress.restarts);
  if (editedPath) restarts.set(editedPath, (restarts.get(editedPath) ?? 0) + 1);
  progress.restarts = editedPath ? [...restarts].slice(-MAX_RESTARTING_PATHS) : undefined;
}

/**
 * An agent edits the project and runs the same check again, which is progress even if the result is the same. Looking
 * for an edit is slow in a large project, so it is done only for a call that would otherwise be rejected.
 */
async function findEditedPath(services: RuntimeServices, { call, signal }: Execution, key: TaskKey, callHash: string) {
  if (call.workspace === undefined) return undefined;
  const { steps, repeats } = services.policy.tasks;
  const task = services.store.tasks.get(key);
  const isStuck = countRepeats(task, callHash) >= repeats || (call.isConversation && task.steps >= steps);
  const workspace = isStuck && (await locateWorkspace(services, call));
  if (!workspace) return undefined;
  const { countedSince = 0, restarts = [] } = task.progress;
  const ignored = new Set(restarts.flatMap(([path, times]) => (times >= MAX_RESTARTS_PER_PATH ? path : [])));
  return findChangedPath(workspace.dir, countedSince, ignored, signal);
}

/** Returns the error that rejects the call, if any. It is not thrown, so that the step count is still stored. */
function takeStep(
  task: TaskState,
  { steps, repeats }: TaskSettings,
  callHash: string | undefined,
  isCounted: boolean,
): SandboxError | undefined {
  if (task.canceledBy !== null) {
    const message = `The task was canceled by ${task.canceledBy}. Nothing was run.`;
    return new SandboxError('CANCELED', message, 'Stop working on it.');
  }
  if (task.steps >= steps) {
    const message = `The task has used its ${steps} calls (tasks.steps). Nothing was run.`;
    const hint = 'Stop, and tell the person what is done and what is left.';
    return new SandboxError('STEP_LIMIT', message, hint, { steps });
  }
  if (isCounted) task.steps++;
  const times = countRepeats(task, callHash);
  if (times < repeats) return undefined;
  const message = `The same call has had the same result ${times} times, and the task has made no progress since. Nothing was run.`;
  return new SandboxError('LOOP_DETECTED', message, 'Use the result that you have, change the input, or ask the user.');
}

/** Returns whether the call made progress: a success with a new result. Progress resets all other repeat counts. */
function recordResult(task: TaskState, callHash: string, { data, error, meta }: Envelope): boolean {
  const { progress } = task;
  // A preview's reference is new on every call, so it is left out.
  const content = meta.reference ? [Object(data).preview, Object(data).bytes] : data;
  const result = [content, error?.code, error?.code === 'SKILL_ERROR' && error.message, meta.files];
  const resultHash = hashJson(JSON.stringify(result)).slice(0, SHORT_HASH_LENGTH);
  const [, lastResultHash, times = 0] = progress.seen.find(([seen]) => seen === callHash) ?? [];
  const isRepeat = lastResultHash === resultHash;
  const isProgress = !error && !isRepeat;
  if (isProgress) restartCounts(task);
  progress.countedSince ??= Date.now();
  const others = progress.seen.filter(([seen]) => seen !== callHash).slice(1 - MAX_SEEN_CALLS);
  progress.seen = [...others, [callHash, resultHash, isRepeat ? times + 1 : 1]];
  return isProgress;
}

/** Counts failures in a row. If the task must now be handed over to a person, returns the reason. */
function recordFailure(
  task: TaskState,
  maxFailures: number,
  execution: Execution,
  { error }: Envelope,
): string | undefined {
  const { progress } = task;
  progress.failuresInARow = error ? progress.failuresInARow + 1 : 0;
  if (!error) return undefined;
  const { call, meta, eventLog, credentials, redactForStorage } = execution;
  const failure = {
    executionId: meta.executionId,
    skill: meta.skill ?? redactForStorage(call.target).slice(0, 200),
    code: error.code,
    message: redactCredentials(redactForStorage(error.message), credentials).slice(0, 300),
  };
  progress.failures = [...progress.failures, failure].slice(-MAX_LISTED_FAILURES);
  // A skill that makes too many nested calls also fails with STEP_LIMIT, but without `steps`.
  const isOutOfSteps = error.code === 'STEP_LIMIT' && 'steps' in error.details;
  if (progress.failuresInARow < maxFailures && !isOutOfSteps) return undefined;
  const reason = isOutOfSteps ? 'it has run out of steps' : `${progress.failuresInARow} calls have failed in a row`;
  if (!task.handover) eventLog.emit({ type: 'task.handover', taskId: String(call.taskId), reason });
  task.handover = { at: new Date().toISOString(), reason, failures: progress.failures };
  return reason;
}

export const guardTask: Middleware<Execution> = async (services, execution, next) => {
  const { caller, taskId, isConversation } = execution.call;
  // Nested calls are part of their parent's step, and are limited by `calls.most`.
  if (taskId === undefined || execution.parent) return next(execution);
  const { store, policy } = services;
  const key = { caller, taskId };
  // If the files cannot be read, the pipeline reports that.
  const fullHash = await hashCall(services, execution, () => resolveCall(services, execution)).catch(() => undefined);
  const callHash = fullHash?.slice(0, SHORT_HASH_LENGTH);
  const editedPath = callHash && (await findEditedPath(services, execution, key, callHash));
  const rejection = store.tasks.update(key, (task) => {
    if (editedPath) restartCounts(task, editedPath);
    if (editedPath && isConversation) task.steps = 0;
    return takeStep(task, policy.tasks, callHash, !isConversation);
  });
  const outcome = rejection ? { envelope: buildErrorEnvelope(rejection, execution) } : await next(execution);
  const { envelope } = outcome;
  const { error } = envelope;
  if (error && (awaitsApproval(error) || RETRY_LATER_CODES.includes(error.code) || 'retryAfterMs' in error.details))
    return outcome;

  return writeOrDefer(store, outcome, "The task's progress", () => {
    const reason = store.tasks.update(key, (task) => {
      const isProgress = callHash && !rejection && recordResult(task, callHash, envelope);
      if (isConversation) task.steps = isProgress ? 0 : task.steps + 1;
      return recordFailure(task, policy.tasks.failures, execution, envelope);
    });
    if (!reason || !error) return;
    error.details = { ...error.details, handover: { taskId, reason } };
    error.hint += ` The task has been handed to a person, as ${reason}: tell them so.`;
  });
};

/** Enforces `tasks.readBeforeWrite`. It applies to nested calls too, or an agent could write through another skill. */
export const requireReadBeforeWrite: Middleware<ResolvedCall> = async (
  { store, policy: { tasks } },
  resolved,
  next,
) => {
  const { call, skill, policy } = resolved;
  const { caller, taskId } = call;
  if (taskId === undefined || !tasks.readBeforeWrite || store.tasks.get({ caller, taskId }).progress.hasRead)
    return next(resolved);
  if (policy.tier !== 'read') {
    const message = `${skill.name} has the tier ${policy.tier}, and this task has read nothing yet (tasks.readBeforeWrite). Nothing was run.`;
    throw new SandboxError('PERMISSION_DENIED', message, 'Check the current state first, with a read-tier skill.');
  }
  const outcome = await next(resolved);
  if (outcome.envelope.error) return outcome;
  return writeOrDefer(store, outcome, "The task's progress", () =>
    store.tasks.update({ caller, taskId }, ({ progress }) => Object.assign(progress, { hasRead: true })),
  );
};
