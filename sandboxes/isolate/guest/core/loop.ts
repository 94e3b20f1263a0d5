/**
 * The event loop. The worker calls `turn` again and again, and V8 runs the microtasks between two calls, so a turn
 * runs one task and the ticks that it queued. With nothing ready, a turn blocks on the host.
 */
import type { WorkerMessage } from '../../../../src/backends/isolate/protocol.ts';
import { type Answer, type Body, notify, request, service, toError, type ValueOf } from './bridge.ts';

export interface Task {
  run: () => void;
  /** Whether the task keeps a program alive. */
  ref: boolean;
}
interface Timer extends Task {
  due: number;
}

let ticks: (() => void)[] = [];
let nextTickAt = 0;
const rejections: (() => void)[] = [];
let tasksRun = 0;
/** Latest first, so that the next one is popped from the end. */
const timers: Timer[] = [];
const immediates = new Set<Task>();
const operations = new Map<number, PromiseWithResolvers<Answer<unknown>>>();
let lastOperation = 0;
/** The phases of one pass, as in Node: timers, then I/O, then immediates. */
let pass: Generator<() => void> | undefined;

/** Milliseconds on a monotonic clock. */
export const now = (): number => service('clock', null).value;

let paused = 0;
const timerTime = () => now() - paused;

/** Node has its library loaded already, so the time that loading takes here must not reorder timers. */
export function withTimersPaused<Value>(work: () => Value): Value {
  if (timers.length === 0) return work();
  const start = timerTime();
  const value = work();
  paused = now() - start;
  return value;
}

export function nextTick(callback: () => void): void {
  ticks.push(callback);
}

/** The report of an unhandled rejection comes after the ticks, and before any other task. */
export function addRejection(report: () => void): void {
  rejections.push(report);
}

/** Changes whenever the loop has had something to wait for. Ticks and promises are not that. */
export const activity = (): number => tasksRun;

/** Runs a task after `delay` ms. Timers that fall due together run in the order in which they were set. */
export function addTimer(run: () => void, delay: number): Task {
  const timer = { run, ref: true, due: timerTime() + delay };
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

/** Starts something on the host that completes later. It keeps a program alive until then. */
export function begin<Message extends Operation>(
  make: (id: number) => Message,
  body?: Body,
): { id: number; done: Promise<Answer<ValueOf<Message>>> } {
  const id = ++lastOperation;
  notify(make(id), body);
  const pending = Promise.withResolvers<Answer<unknown>>();
  operations.set(id, pending);
  return { id, done: pending.promise as Promise<Answer<ValueOf<Message>>> };
}

function isAlive(): boolean {
  return operations.size > 0 || timers.some(({ ref }) => ref) || immediates.values().some(({ ref }) => ref);
}

/** Waits for the host or the next timer, and gives what settles the operation that has completed, if one has. */
function poll(): (() => void) | undefined {
  const next = timers.at(-1);
  const ms = immediates.size > 0 || !isAlive() ? 0 : next ? Math.max(0, Math.ceil(next.due - timerTime())) : null;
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

function* onePass(): Generator<() => void> {
  const time = timers.length > 0 ? timerTime() : 0;
  for (let timer = timers.at(-1); timer && timer.due <= time; timer = timers.at(-1)) {
    timers.pop();
    yield timer.run;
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
  while (pass || isAlive()) {
    pass ??= onePass();
    const task = pass.next();
    if (!task.done) {
      tasksRun++;
      return task.value;
    }
    pass = undefined;
  }
  return undefined;
}

/** Runs the next task. Returns false when nothing is left that could ever run. */
export function turn(): boolean {
  const task = ticks.length > 0 ? runTicks : (rejections.shift() ?? nextTask());
  task?.();
  return task !== undefined;
}
