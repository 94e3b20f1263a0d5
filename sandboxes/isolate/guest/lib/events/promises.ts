/** Implements `events.once`, `events.on` and `events.addAbortListener`. */
import type { EventEmitter } from 'node:events';
import {
  abortError,
  type Callback,
  invalidTypeError,
  validateAbortSignal,
  validateFunction,
  validateInteger,
} from '../support/errors.ts';

export type Source = (EventEmitter & { pause?(): void; resume?(): void }) | EventTarget;
interface Options {
  signal?: AbortSignal;
  /** Events that end the iteration. */
  close?: string[];
  /** The source is paused when more events than this are queued, until fewer than `lowWaterMark` remain. */
  highWaterMark?: number;
  lowWaterMark?: number;
}

export const isEmitter = (source: Source): source is EventEmitter => typeof Object(source).on === 'function';

/** Returns a function that removes the listener. */
function listen(source: Source, name: string, listener: Callback): () => void {
  if (isEmitter(source)) {
    source.on(name, listener);
    return () => source.removeListener(name, listener);
  }
  if (!Object(source).addEventListener) throw invalidTypeError('emitter', 'an instance of EventEmitter', source);
  source.addEventListener(name, listener);
  return () => source.removeEventListener(name, listener);
}

/** Calls `fail` on an `error` event or an abort. Returns the functions that remove those listeners. */
function listenForFailure(source: Source, name: string, { signal }: Options, fail: (error: unknown) => void) {
  validateAbortSignal('options.signal', signal);
  if (signal?.aborted) throw abortError(signal);
  return [
    ...(isEmitter(source) && name !== 'error' ? [listen(source, 'error', fail)] : []),
    ...(signal ? [listen(signal, 'abort', () => fail(abortError(signal)))] : []),
  ];
}

export async function once(source: Source, name: string, options: Options = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const settle = <Value>(settler: (value: Value) => void, value: Value) => {
      for (const stop of removers) stop();
      settler(value);
    };
    const removers = listenForFailure(source, name, options, (error) => settle(reject, error));
    removers.push(listen(source, name, (...args) => settle(resolve, args)));
  });
}

/** Returns an async iterator over an event. `pick` converts the event's arguments to the iterator's value. */
export function iterateEvents<Value>(source: Source, name: string, options: Options, pick: (args: unknown[]) => Value) {
  const high = validateInteger('options.highWaterMark', options.highWaterMark ?? Number.MAX_SAFE_INTEGER, 1);
  const low = validateInteger('options.lowWaterMark', options.lowWaterMark ?? 1, 1);
  const flow = source as { pause(): void; resume(): void };
  const DONE = { value: undefined, done: true } as const;
  /** Read through the index `front`, because `shift` is slow on a long array. */
  let queue: Value[] = [];
  let front = 0;
  const waiting: PromiseWithResolvers<IteratorResult<Value>>[] = [];
  let failure: { error: unknown } | undefined;
  let [paused, finished] = [false, false];

  function finish(): Promise<typeof DONE> {
    finished = true;
    for (const stop of removers.splice(0)) stop();
    for (const { resolve } of waiting.splice(0)) resolve(DONE);
    return Promise.resolve(DONE);
  }

  function fail(error: unknown): void {
    if (waiting.length === 0) failure = { error };
    waiting.shift()?.reject(error);
    finish();
  }

  function hear(...args: unknown[]): void {
    const next = waiting.shift();
    if (next) next.resolve({ value: pick(args), done: false });
    else if (queue.push(pick(args)) - front > high && !paused) {
      paused = true;
      flow.pause();
    }
  }

  function take(): IteratorResult<Value> {
    const value = queue[front++] as Value;
    if (front * 2 >= queue.length) [queue, front] = [queue.slice(front), 0];
    if (paused && !finished && queue.length - front < low) {
      paused = false;
      flow.resume();
    }
    return { value, done: false };
  }

  const removers = listenForFailure(source, name, options, fail);
  removers.push(listen(source, name, hear), ...(options.close ?? []).map((event) => listen(source, event, finish)));

  return {
    next(): Promise<IteratorResult<Value>> {
      if (front < queue.length) return Promise.resolve(take());
      if (failure) {
        const { error } = failure;
        failure = undefined;
        return Promise.reject(error);
      }
      if (finished) return finish();
      const next = Promise.withResolvers<IteratorResult<Value>>();
      waiting.push(next);
      return next.promise;
    },
    return: finish,
    throw(error: unknown) {
      fail(error);
      return finish();
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

export const on = (source: Source, name: string, options: Options = {}) =>
  iterateEvents(source, name, options, (args) => args);

export function addAbortListener(signal: AbortSignal, listener: unknown): Disposable {
  validateAbortSignal('signal', signal ?? null);
  validateFunction('listener', listener);
  if (signal.aborted) Promise.resolve().then(() => listener());
  return { [Symbol.dispose]: listen(signal, 'abort', listener) };
}
