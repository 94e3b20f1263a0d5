/**
 * The guest's event loop. The worker calls `turn` repeatedly, and V8 runs microtasks between the calls, so each turn
 * runs one task and the `nextTick` callbacks that it queued. If no task is ready, a turn blocks on the host.
 */
import type { WorkerMessage } from '../../../../src/backends/isolate/protocol.ts';
import { isSafeMethod, UNAWAITED_TIMEOUT_MS } from '../../../function-end.ts';
import {
  type Body,
  type BridgeResult,
  callWorker,
  countFileChanges,
  notify,
  type ReplyValue,
  request,
  toError,
} from './bridge.ts';

export interface Task {
  run: () => void;
  /** Whether the task keeps a program alive. */
  ref: boolean;
}
interface Timer extends Task {
  due: number;
  delay: number;
}
interface PendingOperation extends PromiseWithResolvers<BridgeResult<unknown>> {
  /** `change`: a request that may modify a server. `read`: other network I/O. `stop`: waits for cancellation. */
  kind: 'change' | 'read' | 'stop';
}

let ticks: (() => void)[] = [];
let nextTickAt = 0;
const rejections: (() => void)[] = [];
let tasksRun = 0;
/** Sorted latest first, so that the next timer can be popped from the end. */
const timers: Timer[] = [];
const immediates = new Set<Task>();
const operations = new Map<number, PendingOperation>();
let lastOperation = 0;
/** The phases of one pass, as in Node: timers, then I/O, then immediates. */
let phases: Generator<() => void> | undefined;
/** Set when a function has settled. From then on, the loop runs only to finish its pending I/O. */
let windingDown: { until?: number; fileChanges?: number } | undefined;
let isInTimer = false;

/** Milliseconds on a monotonic clock. */
export const now = (): number => callWorker('clock', null).value;

let pausedMs = 0;
const timerTime = () => now() - pausedMs;

/** Stops the timers' clock during `work`. Node's library is preloaded, so loading it here must not reorder timers. */
export function withTimersPaused<Value>(work: () => Value): Value {
  if (timers.length === 0) return work();
  const start = timerTime();
  const value = work();
  pausedMs = now() - start;
  return value;
}

export function nextTick(callback: () => void): void {
  ticks.push(callback);
}

/** An unhandled rejection is reported after the `nextTick` callbacks, and before any other task. */
export function addRejection(report: () => void): void {
  rejections.push(report);
}

/** Counts timers, I/O completions and immediates, but not `nextTick` callbacks or promises. */
export const countTasksRun = (): number => tasksRun;

/** Runs a task after `delay` ms. Timers that fall due together run in the order in which they were set. */
export function addTimer(run: () => void, delay: number): Task {
  const timer = { run, ref: true, delay, due: timerTime() + delay };
  // While winding down, a timer cannot set another. An interval or a polling loop would never let the call end.
  if (windingDown && isInTimer) return timer;
  // A new timer is usually the latest, so the search starts there.
  const index = timers.findIndex(({ due }) => due <= timer.due);
  timers.splice(index < 0 ? timers.length : index, 0, timer);
  return timer;
}

export function removeTimer(timer: Task): void {
  const index = timers.lastIndexOf(timer as Timer);
  if (index >= 0) timers.splice(index, 1);
}

export function addImmediate(run: () => void): Task {
  const task = { run, ref: true };
  immediates.add(task);
  return task;
}

export function removeImmediate(task: Task): void {
  immediates.delete(task);
}

type Operation = Extract<WorkerMessage, { id: number }>;

/** Starts an asynchronous operation on the host. It keeps a program alive until it completes. */
export function beginOperation<Message extends Operation>(
  toMessage: (id: number) => Message,
  body?: Body,
): { id: number; done: Promise<BridgeResult<ReplyValue<Message>>> } {
  const id = ++lastOperation;
  const message: Operation = toMessage(id);
  notify(message, body);
  const isChange = message.op === 'fetch' && !isSafeMethod(message.method);
  const pending = Promise.withResolvers<BridgeResult<unknown>>();
  operations.set(id, { ...pending, kind: isChange ? 'change' : message.op === 'await-stop' ? 'stop' : 'read' });
  return { id, done: pending.promise as Promise<BridgeResult<ReplyValue<Message>>> };
}

export function windDown(): void {
  windingDown = {};
  isInTimer = false;
}

const isPending = (wantedKind: PendingOperation['kind']) => operations.values().some(({ kind }) => kind === wantedKind);
const hasImmediates = () => immediates.values().some(({ ref }) => ref);

/** Whether a request or a response was still in progress when the loop ended. */
export const hasAbandonedReads = (): boolean => isPending('read');

/** Returns how much longer the loop may run, in ms. */
function timeLeft(): number {
  if (!windingDown) return operations.size > 0 || timers.some(({ ref }) => ref) || hasImmediates() ? Infinity : 0;
  const isChanging = isPending('change');
  if (isChanging || windingDown.fileChanges !== countFileChanges()) windingDown = { fileChanges: countFileChanges() };
  if (isChanging) return Infinity;
  // A timer with no delay only defers its work, so it still gets to run.
  if (!isPending('read') && !hasImmediates() && !timers.some(({ ref, delay }) => ref && delay <= 1)) return 0;
  const time = now();
  windingDown.until ??= time + UNAWAITED_TIMEOUT_MS;
  return Math.max(0, windingDown.until - time);
}

/** Waits for an operation to complete or a timer to be due. Returns a task that settles the operation, if any. */
function poll(): (() => void) | undefined {
  const next = timers.at(-1);
  const maxWaitMs = immediates.size > 0 ? 0 : Math.min(timeLeft(), next ? next.due - timerTime() : Infinity);
  const ms = maxWaitMs === Infinity ? null : Math.max(0, Math.ceil(maxWaitMs));
  if (ms === 0 && operations.size === 0) return undefined;
  const { value: completion, bytes } = request({ op: 'wait', ms });
  if (!completion) return undefined;
  const pending = operations.get(completion.id);
  operations.delete(completion.id);
  return () =>
    completion.error
      ? pending?.reject(toError(completion.error))
      : pending?.resolve({ value: completion.value, bytes });
}

function* runPhases(): Generator<() => void> {
  const time = timers.length > 0 ? timerTime() : 0;
  for (let timer = timers.at(-1); timer && timer.due <= time; timer = timers.at(-1)) {
    timers.pop();
    isInTimer = true;
    yield timer.run;
    isInTimer = false;
  }
  const settle = poll();
  if (settle) yield settle;
  for (const task of [...immediates]) if (immediates.delete(task)) yield task.run;
}

export function runTicks(): void {
  while (nextTickAt < ticks.length) {
    const tick = ticks[nextTickAt++];
    // An endless chain of ticks should run out of time, as it does in Node, rather than out of memory.
    if (nextTickAt === ticks.length) [ticks, nextTickAt] = [[], 0];
    tick?.();
  }
}

function nextTask(): (() => void) | undefined {
  while (phases || timeLeft() > 0) {
    phases ??= runPhases();
    const task = phases.next();
    if (!task.done) {
      tasksRun++;
      return task.value;
    }
    phases = undefined;
  }
  return undefined;
}

/** Runs the next task. Returns false when nothing is left that could ever run. */
export function turn(): boolean {
  const task = ticks.length > 0 ? runTicks : (rejections.shift() ?? nextTask());
  task?.();
  return task !== undefined;
}
