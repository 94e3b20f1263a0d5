/** Implements `node:timers`, `node:timers/promises` and `queueMicrotask` on the isolate's event loop. */
import type { TimerOptions } from 'node:timers';
import { addImmediate, addTimer, handleUncaught, removeImmediate, removeTimer, type Task } from '../core/api.ts';
import {
  abortError,
  invalidTypeError,
  validateAbortSignal,
  validateBooleanOptions,
  validateFunction,
  validateObject,
} from './support/errors.ts';
import { PROMISIFY } from './support/interfaces.ts';

const MAX_DELAY = 2 ** 31 - 1;
/** Holds only timeouts that were converted to a number, because only those can be cleared by their id. */
const timeoutsById = new Map<string, Timeout>();
let lastId = 0;

class Timeout {
  readonly #id = ++lastId;
  readonly #callback: () => void;
  readonly #delay: number;
  readonly #repeats: boolean;
  #task: Task | undefined;
  #ref = true;
  #closed = false;

  constructor(callback: unknown, delay: unknown, args: unknown[], repeats: boolean) {
    validateFunction('callback', callback);
    const ms = Number(delay);
    this.#callback = () => callback.apply(this, args);
    this.#delay = ms >= 1 && ms <= MAX_DELAY ? Math.trunc(ms) : 1;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    if (this.#task) removeTimer(this.#task);
    this.#task = this.#closed ? undefined : addTimer(() => this.#fire(), this.#delay);
    return this.#setRef(this.#ref);
  }

  ref(): this {
    return this.#setRef(true);
  }

  unref(): this {
    return this.#setRef(false);
  }

  hasRef(): boolean {
    return this.#ref;
  }

  close(): this {
    this.#closed = true;
    timeoutsById.delete(String(this.#id));
    return this.refresh();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.toPrimitive](): number {
    if (this.#task) timeoutsById.set(String(this.#id), this);
    return this.#id;
  }

  #setRef(ref: boolean): this {
    this.#ref = ref;
    if (this.#task) this.#task.ref = ref;
    return this;
  }

  #fire(): void {
    this.#task = undefined;
    if (this.#repeats) this.refresh();
    else timeoutsById.delete(String(this.#id));
    this.#callback();
  }
}

class Immediate {
  readonly #task: Task;

  constructor(callback: unknown, args: unknown[]) {
    validateFunction('callback', callback);
    this.#task = addImmediate(() => callback.apply(this, args));
  }

  ref(): this {
    this.#task.ref = true;
    return this;
  }

  unref(): this {
    this.#task.ref = false;
    return this;
  }

  hasRef(): boolean {
    return this.#task.ref;
  }

  [Symbol.dispose](): void {
    removeImmediate(this.#task);
  }
}

export const setTimeout = (callback: unknown, delay?: unknown, ...args: unknown[]) =>
  new Timeout(callback, delay, args, false);
export const setInterval = (callback: unknown, delay?: unknown, ...args: unknown[]) =>
  new Timeout(callback, delay, args, true);
export const setImmediate = (callback: unknown, ...args: unknown[]) => new Immediate(callback, args);

export function clearTimeout(timer: unknown): void {
  if (timer instanceof Timeout) timer.close();
  else if (typeof timer === 'number' || typeof timer === 'string') timeoutsById.get(String(timer))?.close();
}

export const clearInterval = clearTimeout;

export function clearImmediate(immediate: unknown): void {
  if (immediate instanceof Immediate) immediate[Symbol.dispose]();
}

const settled = Promise.resolve();

export function queueMicrotask(callback: unknown): void {
  validateFunction('callback', callback);
  settled.then(() => {
    try {
      callback();
    } catch (error) {
      handleUncaught(error, 'uncaughtException');
    }
  });
}

function validateDelay(delay: unknown): unknown {
  if (delay !== undefined && typeof delay !== 'number') throw invalidTypeError('delay', 'of type number', delay);
  return delay;
}

function validateWaitOptions(options: TimerOptions = {}): TimerOptions {
  validateObject('options', options);
  validateAbortSignal('options.signal', options.signal);
  validateBooleanOptions(options, 'ref');
  if (options.signal?.aborted) throw abortError(options.signal);
  return options;
}

function wait(start: (done: () => void) => Timeout | Immediate, value: unknown, options?: TimerOptions) {
  return new Promise((resolve, reject) => {
    const { signal, ref } = validateWaitOptions(options);
    const timer = start(() => {
      signal?.removeEventListener('abort', cancel);
      resolve(value);
    });
    function cancel(this: AbortSignal) {
      timer[Symbol.dispose]();
      reject(abortError(this));
    }
    if (ref === false) timer.unref();
    signal?.addEventListener('abort', cancel, { once: true });
  });
}

const sleep = (delay?: number, value?: unknown, options?: TimerOptions) =>
  wait((done) => setTimeout(done, validateDelay(delay)), value, options);
const pause = (value?: unknown, options?: TimerOptions) => wait(setImmediate, value, options);

/** The interval keeps running while the consumer is busy, and every tick is yielded. */
async function* repeat(delay?: number, value?: unknown, options?: TimerOptions) {
  const { signal, ref } = validateWaitOptions(options);
  let pendingTicks = 0;
  let wake = () => {};
  const timer = setInterval(() => {
    pendingTicks++;
    wake();
  }, validateDelay(delay));
  const stop = () => {
    timer.close();
    wake();
  };
  if (ref === false) timer.unref();
  signal?.addEventListener('abort', stop);
  try {
    while (!signal?.aborted) {
      if (pendingTicks === 0)
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      for (; pendingTicks > 0; pendingTicks--) yield value;
    }
    throw abortError(signal);
  } finally {
    stop();
    signal?.removeEventListener('abort', stop);
  }
}

export const promises = {
  setTimeout: sleep,
  setImmediate: pause,
  setInterval: repeat,
  scheduler: {
    wait: (delay: number, options?: TimerOptions) => sleep(delay, undefined, options),
    yield: () => pause(),
  },
};

Object.defineProperty(setTimeout, PROMISIFY, { value: sleep });
Object.defineProperty(setImmediate, PROMISIFY, { value: pause });

export default { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, clearImmediate, promises };
