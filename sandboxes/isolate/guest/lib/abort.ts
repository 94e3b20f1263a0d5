/** Implements `AbortSignal` and `AbortController`. */
import { addTimer } from '../core/api.ts';
import { Event, EventTarget, getDispatchState } from './event-target.ts';
import { domError, illegalConstructorError, invalidTypeError, validateInteger } from './support/errors.ts';
import { defineWebInterface } from './support/interfaces.ts';

/** Private to this file, so that a skill cannot construct a signal directly. */
const CONSTRUCTOR_KEY = Symbol();
let abortSignal: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #aborted = false;
  #reason: unknown;
  #onabort: ((event: Event) => unknown) | null = null;
  readonly #callOnabort = (event: Event) => this.#onabort?.(event);
  /** The signals that `AbortSignal.any` derived from this one. */
  readonly #dependents: AbortSignal[] = [];

  static {
    abortSignal = (signal, reason = domError('AbortError', 'This operation was aborted')) => {
      for (const aborted of signal.#markAborted(reason)) {
        const event = new Event('abort');
        getDispatchState(event).isTrusted = true;
        aborted.dispatchEvent(event);
      }
    };
  }

  constructor(key?: symbol) {
    if (key !== CONSTRUCTOR_KEY) throw illegalConstructorError();
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(CONSTRUCTOR_KEY);
    abortSignal(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal(CONSTRUCTOR_KEY);
    const expire = () => abortSignal(signal, domError('TimeoutError', 'The operation was aborted due to timeout'));
    addTimer(expire, validateInteger('delay', delay, 0, 2 ** 32 - 1)).ref = false;
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    if (!(Symbol.iterator in Object(signals))) throw invalidTypeError('signals', 'an iterable', signals);
    const sources = [...signals];
    for (const [index, source] of sources.entries())
      if (!(source instanceof AbortSignal))
        throw invalidTypeError(`signals[${index}]`, 'an instance of AbortSignal', source);
    const aborted = sources.find((source) => source.#aborted);
    if (aborted) return AbortSignal.abort(aborted.#reason);
    const signal = new AbortSignal(CONSTRUCTOR_KEY);
    for (const source of sources) source.#dependents.push(signal);
    return signal;
  }

  get aborted(): boolean {
    return this.#aborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  get onabort(): ((event: Event) => unknown) | null {
    return this.#onabort;
  }

  set onabort(handler: ((event: Event) => unknown) | null) {
    this.#onabort = typeof handler === 'function' ? handler : null;
    this.addEventListener('abort', this.#callOnabort);
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }

  /** Marks all dependent signals before any listener runs, as the standard requires. Returns those that changed. */
  #markAborted(reason: unknown): AbortSignal[] {
    if (this.#aborted) return [];
    this.#aborted = true;
    this.#reason = reason;
    return [this, ...this.#dependents.splice(0).flatMap((dependent) => dependent.#markAborted(reason))];
  }
}

export class AbortController {
  readonly #signal = new AbortSignal(CONSTRUCTOR_KEY);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abortSignal(this.#signal, reason);
  }
}

defineWebInterface(AbortSignal, ['aborted']);
defineWebInterface(AbortController, ['signal']);
