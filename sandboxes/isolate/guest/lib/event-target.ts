/** DOM events without a tree, as in Node: an event has one target, and nothing to bubble to. */
import { nextTick, now } from '../core/api.ts';
import { invalidType } from './support/errors.ts';
import { declareInterface, pick } from './support/interfaces.ts';

type Handler = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };
type Options = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal } | null;
interface Listener {
  handler: Handler;
  capture: boolean;
  once: boolean;
}
interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

/** The part of an event that its target changes, and that a skill can only read. */
const dispatches = new WeakMap<Event, { target: EventTarget; active: boolean; stopped: boolean }>();

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly timeStamp = now();
  readonly isTrusted = false;
  cancelBubble = false;
  #prevented = false;

  constructor(type: string, options?: EventOptions) {
    if (type === undefined) throw invalidType('type', 'specified', type);
    this.type = String(type);
    this.bubbles = Boolean(options?.bubbles);
    this.cancelable = Boolean(options?.cancelable);
    this.composed = Boolean(options?.composed);
  }

  get target(): EventTarget | null {
    return dispatches.get(this)?.target ?? null;
  }

  get currentTarget(): EventTarget | null {
    return dispatches.get(this)?.active ? this.target : null;
  }

  get eventPhase(): number {
    return this.currentTarget ? 2 : 0;
  }

  get defaultPrevented(): boolean {
    return this.#prevented;
  }

  composedPath(): EventTarget[] {
    return this.currentTarget ? [this.currentTarget] : [];
  }

  preventDefault(): void {
    this.#prevented = this.cancelable;
  }

  stopPropagation(): void {
    this.cancelBubble = true;
  }

  stopImmediatePropagation(): void {
    this.stopPropagation();
    const dispatch = dispatches.get(this);
    if (dispatch) dispatch.stopped = true;
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, options?: EventOptions & { detail?: unknown }) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

const isCapture = (options?: Options) => Boolean(typeof options === 'object' ? options?.capture : options);

export class EventTarget {
  readonly #listeners = new Map<string, Set<Listener>>();

  addEventListener(type: string, handler: Handler | null, options?: Options): void {
    const { once = false, signal } = (typeof options === 'object' && options) || {};
    if (!handler || signal?.aborted || this.#find(type, handler, options)) return;
    const listeners = this.#listeners.get(String(type)) ?? new Set();
    this.#listeners.set(String(type), listeners.add({ handler, capture: isCapture(options), once }));
    signal?.addEventListener('abort', () => this.removeEventListener(type, handler, options), { once: true });
  }

  removeEventListener(type: string, handler: Handler | null, options?: Options): void {
    const listener = this.#find(type, handler, options);
    if (listener) this.#listeners.get(String(type))?.delete(listener);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw invalidType('event', 'an instance of Event', event);
    const dispatch = { target: this, active: true, stopped: false };
    dispatches.set(event, dispatch);
    const listeners = this.#listeners.get(event.type) ?? new Set();
    for (const listener of [...listeners]) {
      if (dispatch.stopped || !listeners.has(listener)) continue;
      if (listener.once) listeners.delete(listener);
      this.#deliver(listener.handler, event);
    }
    dispatch.active = false;
    return !event.defaultPrevented;
  }

  #find(type: string, handler: Handler | null, options?: Options): Listener | undefined {
    const capture = isCapture(options);
    return this.#listeners
      .get(String(type))
      ?.values()
      .find((known) => known.handler === handler && known.capture === capture);
  }

  /** A listener that throws is an uncaught exception, but the other listeners run first. */
  #deliver(handler: Handler, event: Event): void {
    try {
      if (typeof handler === 'function') handler.call(this, event);
      else handler.handleEvent(event);
    } catch (error) {
      nextTick(() => {
        throw error;
      });
    }
  }
}

declareInterface(Event, (event) => pick(event, ['type', 'defaultPrevented', 'cancelable', 'timeStamp']));
declareInterface(CustomEvent);
declareInterface(EventTarget, () => ({}));
