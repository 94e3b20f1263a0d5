import { addTimer } from '../core/api.ts';
import { dispatchOf, Event, EventTarget } from './event-target.ts';
import { codedError, domError, integer, invalidType } from './support/errors.ts';
import { declareInterface, pick } from './support/interfaces.ts';

/** Only this file can make a signal or fire one. */
const KEY = Symbol();
let fire: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #aborted = false;
  #reason: unknown;
  #onabort: ((event: Event) => unknown) | null = null;
  readonly #callOnabort = (event: Event) => this.#onabort?.(event);
  /** The signals that `any` made from this one. */
  readonly #followers: AbortSignal[] = [];

  static {
    fire = (signal, reason = domError('AbortError', 'This operation was aborted')) => {
      for (const each of signal.#mark(reason)) {
        const event = new Event('abort');
        dispatchOf(event).isTrusted = true;
        each.dispatchEvent(event);
      }
    };
  }

  constructor(key?: symbol) {
    if (key !== KEY) throw codedError(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(KEY);
    fire(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal(KEY);
    const expire = () => fire(signal, domError('TimeoutError', 'The operation was aborted due to timeout'));
    addTimer(expire, integer('delay', delay, 0, 2 ** 32 - 1)).ref = false;
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    if (!(Symbol.iterator in Object(signals))) throw invalidType('signals', 'an iterable', signals);
    const sources = [...signals];
    for (const [index, source] of sources.entries())
      if (!(source instanceof AbortSignal))
        throw invalidType(`signals[${index}]`, 'an instance of AbortSignal', source);
    const aborted = sources.find((source) => source.#aborted);
    if (aborted) return AbortSignal.abort(aborted.#reason);
    const signal = new AbortSignal(KEY);
    for (const source of sources) source.#followers.push(signal);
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

  /** Every follower is aborted before any listener runs. Returns the signals that changed. */
  #mark(reason: unknown): AbortSignal[] {
    if (this.#aborted) return [];
    this.#aborted = true;
    this.#reason = reason;
    return [this, ...this.#followers.splice(0).flatMap((follower) => follower.#mark(reason))];
  }
}

export class AbortController {
  readonly #signal = new AbortSignal(KEY);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    fire(this.#signal, reason);
  }
}

declareInterface(AbortSignal, (signal) => pick(signal, ['aborted']));
declareInterface(AbortController, (controller) => pick(controller, ['signal']));
