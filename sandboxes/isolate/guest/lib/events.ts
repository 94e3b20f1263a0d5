/** npm's `events`, with the functions that Node has added since. */
import EventEmitter from 'events/events.js';
import { abortError, type Callback } from './support/errors.ts';

type Source = EventEmitter | EventTarget;
interface Options {
  signal?: AbortSignal;
  /** Events that end the iteration. */
  close?: string[];
}

/** Returns the function that stops listening. */
function listen(source: Source, name: string, listener: Callback): () => void {
  if ('on' in source) {
    source.on(name, listener);
    return () => source.removeListener(name, listener);
  }
  source.addEventListener(name, listener);
  return () => source.removeEventListener(name, listener);
}

/** Hears an emitter's errors, and an abort. */
function listenForFailure(
  source: Source,
  name: string,
  signal: AbortSignal | undefined,
  fail: (error: unknown) => void,
) {
  if (signal?.aborted) throw abortError(signal);
  return [
    ...('on' in source && name !== 'error' ? [listen(source, 'error', fail)] : []),
    ...(signal ? [listen(signal, 'abort', () => fail(abortError(signal)))] : []),
  ];
}

function once(source: Source, name: string, { signal }: Options = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const settle = <Value>(how: (value: Value) => void, value: Value) => {
      for (const stop of stops) stop();
      how(value);
    };
    const stops = listenForFailure(source, name, signal, (error) => settle(reject, error));
    stops.push(listen(source, name, (...args) => settle(resolve, args)));
  });
}

function on(source: Source, name: string, { signal, close = [] }: Options = {}): AsyncGenerator<unknown[]> {
  let heard: unknown[][] = [];
  let ending: { error?: unknown } | undefined;
  let wake = () => {};

  function finish(how: { error?: unknown }): void {
    ending ??= how;
    for (const stop of stops) stop();
    wake();
  }

  // Listening starts now, and not with the first `next`, so that no event is missed.
  const stops = listenForFailure(source, name, signal, (error) => finish({ error }));
  stops.push(
    ...close.map((event) => listen(source, event, () => finish({}))),
    listen(source, name, (...args) => {
      heard.push(args);
      wake();
    }),
  );

  async function* iterate() {
    try {
      while (heard.length > 0 || !ending) {
        if (heard.length === 0)
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        const batch = heard;
        heard = [];
        yield* batch;
      }
      if ('error' in ending) throw ending.error;
    } finally {
      finish({});
    }
  }
  return iterate();
}

export default Object.assign(EventEmitter, {
  on,
  once,
  addAbortListener(signal: AbortSignal, listener: Callback): Disposable {
    if (signal.aborted) Promise.resolve().then(() => listener());
    return { [Symbol.dispose]: listen(signal, 'abort', listener) };
  },
  setMaxListeners(count: number, ...sources: Source[]): void {
    if (sources.length === 0) EventEmitter.defaultMaxListeners = count;
    // An EventTarget here has no such limit to raise.
    for (const source of sources) if ('on' in source) source.setMaxListeners(count);
  },
});
