/** Implements `EventTarget`. As in Node there is no DOM tree, so an event has a single target and does not bubble. */
import { nextTick } from '../core/api.ts';
import { CustomEvent, Event, getDispatchState } from './event-target/event.ts';
import { codedError, invalidTypeError, requireArguments } from './support/errors.ts';
import { defineWebInterface } from './support/interfaces.ts';

export { CustomEvent, Event, getDispatchState };

type Handler = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };
type Options = boolean | { capture?: boolean; once?: boolean; passive?: boolean; signal?: AbortSignal } | null;
interface Listener {
  handler: Handler;
  capture: boolean;
  once: boolean;
  passive: boolean;
}

/** Exposes a target's private listeners to `events.getEventListeners`. */
export let getListeners: (target: EventTarget, type: string) => Handler[];

function throwOnNextTick(error: unknown): void {
  nextTick(() => {
    throw error;
  });
}

const isCapture = (options?: Options) => Boolean(typeof options === 'object' ? options?.capture : options);

export class EventTarget {
  readonly #listeners = new Map<string, Set<Listener>>();

  static {
    getListeners = (target, type) => Array.from(target.#listeners.get(type) ?? [], ({ handler }) => handler);
  }

  addEventListener(...args: [type: string, handler: Handler | null, options?: Options]): void {
    const [type, handler, options] = args;
    requireArguments(args, 'type', 'listener');
    if (handler !== null && handler !== undefined && Object(handler) !== handler)
      throw invalidTypeError('listener', 'an instance of EventListener', handler);
    const { once = false, passive = false, signal } = (typeof options === 'object' && options) || {};
    if (signal !== undefined && !('aborted' in Object(signal)))
      throw invalidTypeError('options.signal', 'an instance of AbortSignal', signal);
    if (!handler || signal?.aborted || this.#find(type, handler, options)) return;
    const listeners = this.#listeners.get(String(type)) ?? new Set();
    this.#listeners.set(String(type), listeners.add({ handler, capture: isCapture(options), once, passive }));
    signal?.addEventListener('abort', () => this.removeEventListener(type, handler, options), { once: true });
  }

  removeEventListener(type: string, handler: Handler | null, options?: Options): void {
    const listener = this.#find(type, handler, options);
    if (listener) this.#listeners.get(String(type))?.delete(listener);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw invalidTypeError('event', 'an instance of Event', event);
    const dispatch = getDispatchState(event);
    if (dispatch.isActive)
      throw codedError(Error, 'ERR_EVENT_RECURSION', `The event "${event.type}" is already being dispatched`);
    Object.assign(dispatch, { target: this, isActive: true });
    const listeners = this.#listeners.get(event.type) ?? new Set();
    for (const listener of [...listeners]) {
      if (dispatch.isStopped || !listeners.has(listener)) continue;
      if (listener.once) listeners.delete(listener);
      dispatch.isPassive = listener.passive;
      this.#invoke(listener.handler, event);
    }
    Object.assign(dispatch, { isActive: false, isPassive: false });
    return !event.defaultPrevented;
  }

  #find(type: string, handler: Handler | null, options?: Options): Listener | undefined {
    const capture = isCapture(options);
    return this.#listeners
      .get(String(type))
      ?.values()
      .find((listener) => listener.handler === handler && listener.capture === capture);
  }

  /** An error or rejection in a listener becomes an uncaught exception, after the other listeners have run. */
  #invoke(handler: Handler, event: Event): void {
    try {
      const result = typeof handler === 'function' ? handler.call(this, event) : handler.handleEvent?.(event);
      if (result instanceof Promise) result.catch(throwOnNextTick);
    } catch (error) {
      throwOnNextTick(error);
    }
  }
}

defineWebInterface(EventTarget, () => ({}));
