/**
 * Implements `EventEmitter` as a function with public state, because packages inherit with `EventEmitter.call(this)`,
 * copy its methods onto plain objects, and read `_events`.
 */
import { nextTick } from '../../core/api.ts';
import { type Callback, codedError, outOfRangeError, validateFunction, validateNumber } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';

type Name = string | symbol;
/** The wrapper that `once` registers keeps the original function in `listener`. */
type Listener = Callback & { listener?: Callback };
/** A single listener is stored without an array. Arrays are replaced, never mutated, so `emit` needs no copy. */
type ListenerTable = Record<Name, Listener | (Listener[] & { warned?: boolean }) | undefined>;

export const errorMonitor = Symbol('events.errorMonitor');
export const captureRejectionSymbol = Symbol.for('nodejs.rejection');
const CAPTURE_REJECTIONS = Symbol('kCapture');

interface Emitter {
  emit(name: Name, ...args: unknown[]): boolean;
  prependListener(name: Name, listener: Listener): unknown;
  removeListener(name: Name, listener: Listener): unknown;
  eventNames(): Name[];
  _events?: ListenerTable;
  _eventsCount: number;
  _maxListeners?: number;
  [CAPTURE_REJECTIONS]?: boolean;
  [captureRejectionSymbol]?: Callback;
}

export const defaults = { maxListeners: 10, captureRejections: false };

export function validateMaxListeners(name: string, limit: unknown): number {
  validateNumber(name, limit);
  if (!(limit >= 0)) throw outOfRangeError(name, '>= 0', limit);
  return limit;
}

export function EventEmitter(this: Emitter, options?: { captureRejections?: boolean }): void {
  if (!this._events || this._events === Object.getPrototypeOf(this)._events) resetListeners(this);
  this._maxListeners ??= undefined;
  this[CAPTURE_REJECTIONS] = Boolean(options?.captureRejections) || defaults.captureRejections;
}

function resetListeners(emitter: Emitter): ListenerTable {
  emitter._events = Object.create(null) as ListenerTable;
  emitter._eventsCount = 0;
  return emitter._events;
}

function getListeners(emitter: Emitter, name: Name): Listener[] & { warned?: boolean } {
  const found = emitter._events?.[name];
  return typeof found === 'function' ? [found] : (found ?? []);
}

function setListeners(emitter: Emitter, name: Name, list: Listener[], warned?: boolean): void {
  const table = emitter._events ?? resetListeners(emitter);
  emitter._eventsCount += Number(list.length > 0) - Number(name in table);
  if (list.length === 0) delete table[name];
  else table[name] = list.length === 1 ? list[0] : warned ? Object.assign(list, { warned }) : list;
}

const unwrapListener = (listener: Listener): Callback => listener.listener ?? listener;

function warnOfLeak(emitter: Emitter, type: Name, count: number, limit: number): void {
  const added = `${count} ${String(type)} listeners added to [${emitter.constructor.name}]`;
  const message = `Possible EventEmitter memory leak detected. ${added}. MaxListeners is ${limit}. Use emitter.setMaxListeners() to increase limit`;
  const name = 'MaxListenersExceededWarning';
  lazy.process().emitWarning(Object.assign(new Error(message), { name, emitter, type, count }));
}

function insertListener(emitter: Emitter, name: Name, listener: unknown, first: boolean): Emitter {
  validateFunction('listener', listener);
  if (emitter._events?.newListener) emitter.emit('newListener', name, unwrapListener(listener));
  const others = getListeners(emitter, name);
  const limit = emitter._maxListeners ?? defaults.maxListeners;
  const isOver = limit > 0 && others.length >= limit;
  setListeners(emitter, name, first ? [listener, ...others] : [...others, listener], others.warned || isOver);
  if (isOver && !others.warned) warnOfLeak(emitter, name, others.length + 1, limit);
  return emitter;
}

function wrapOnce(emitter: Emitter, name: Name, listener: unknown): Listener {
  validateFunction('listener', listener);
  let fired = false;
  const wrapper = (...args: unknown[]) => {
    if (fired) return undefined;
    fired = true;
    emitter.removeListener(name, wrapper);
    return listener.apply(emitter, args);
  };
  return Object.assign(wrapper, { listener });
}

function toUnhandledError(context: unknown): unknown {
  if (context instanceof Error) return context;
  const error = codedError(Error, 'ERR_UNHANDLED_ERROR', `Unhandled error. (${lazy.inspect().inspect(context)})`);
  return Object.assign(error, { context });
}

function reportRejection(emitter: Emitter, error: unknown, name: Name, args: unknown[]): void {
  if (emitter[captureRejectionSymbol]) return void emitter[captureRejectionSymbol](error, name, ...args);
  // Turn capturing off, so that an `error` listener that rejects does not cause an infinite loop.
  emitter[CAPTURE_REJECTIONS] = false;
  try {
    emitter.emit('error', error);
  } finally {
    emitter[CAPTURE_REJECTIONS] = true;
  }
}

const methods = {
  setMaxListeners(this: Emitter, limit: unknown): unknown {
    this._maxListeners = validateMaxListeners('setMaxListeners', limit);
    return this;
  },
  getMaxListeners(this: Emitter): number {
    return this._maxListeners ?? defaults.maxListeners;
  },
  emit(this: Emitter, name: Name, ...args: unknown[]): boolean {
    if (name === 'error' && this._events?.[errorMonitor]) this.emit(errorMonitor, ...args);
    const listeners = getListeners(this, name);
    if (name === 'error' && listeners.length === 0) throw toUnhandledError(args[0]);
    for (const listener of listeners) {
      const result = listener.apply(this, args) as Partial<Promise<unknown>> | undefined;
      if (this[CAPTURE_REJECTIONS] && typeof result?.then === 'function')
        result.then(undefined, (error) => nextTick(() => reportRejection(this, error, name, args)));
    }
    return listeners.length > 0;
  },
  addListener(this: Emitter, name: Name, listener: unknown): unknown {
    return insertListener(this, name, listener, false);
  },
  prependListener(this: Emitter, name: Name, listener: unknown): unknown {
    return insertListener(this, name, listener, true);
  },
  once(this: Emitter & { on: Callback }, name: Name, listener: unknown): unknown {
    this.on(name, wrapOnce(this, name, listener));
    return this;
  },
  prependOnceListener(this: Emitter, name: Name, listener: unknown): unknown {
    this.prependListener(name, wrapOnce(this, name, listener));
    return this;
  },
  removeListener(this: Emitter, name: Name, listener: unknown): unknown {
    validateFunction('listener', listener);
    const all = getListeners(this, name);
    const index = all.findLastIndex((each) => each === listener || each.listener === listener);
    if (index < 0) return this;
    setListeners(this, name, all.toSpliced(index, 1), all.warned);
    if (this._events?.removeListener) this.emit('removeListener', name, unwrapListener(listener));
    return this;
  },
  removeAllListeners(this: Emitter, ...args: Name[]): unknown {
    // As in Node, `removeListener` listeners are removed last.
    const names = args.length > 0 ? args.slice(0, 1) : this.eventNames();
    for (const name of names.sort((a, b) => Number(a === 'removeListener') - Number(b === 'removeListener'))) {
      if (!this._events?.removeListener) setListeners(this, name, []);
      for (const listener of getListeners(this, name).toReversed()) this.removeListener(name, listener);
    }
    return this;
  },
  listeners(this: Emitter, name: Name): Callback[] {
    return getListeners(this, name).map(unwrapListener);
  },
  rawListeners(this: Emitter, name: Name): Callback[] {
    return [...getListeners(this, name)];
  },
  listenerCount(this: Emitter, name: Name, listener?: Callback): number {
    const all = getListeners(this, name);
    return (listener ? all.filter((each) => each === listener || each.listener === listener) : all).length;
  },
  eventNames(this: Emitter): Name[] {
    return Reflect.ownKeys(this._events ?? {});
  },
};

Object.assign(EventEmitter.prototype, { _events: undefined, _eventsCount: 0, _maxListeners: undefined }, methods, {
  on: methods.addListener,
  off: methods.removeListener,
});
