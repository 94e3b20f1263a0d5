/** Assembles `node:events` from `EventEmitter` and its static helpers. */
import { requireLib } from '../core/api.ts';
import {
  captureRejectionSymbol,
  defaults,
  EventEmitter,
  errorMonitor,
  validateMaxListeners,
} from './events/emitter.ts';
import { addAbortListener, isEmitter, iterateEvents, on, once, type Source } from './events/promises.ts';
import { invalidTypeError } from './support/errors.ts';

export { iterateEvents };

/** The limit is stored only so that it can be read back. This EventTarget never warns about listener leaks. */
const targetLimits = new WeakMap<object, number>();

function validateSource(name: string, source: Source): Source {
  if (isEmitter(source) || Object(source).addEventListener) return source;
  throw invalidTypeError(name, 'an instance of EventEmitter or EventTarget', source);
}

type Defaults = typeof defaults;
const createAccessor = <Key extends keyof Defaults>(key: Key, parse: (value: unknown) => Defaults[Key]) => ({
  get: () => defaults[key],
  set(value: unknown) {
    defaults[key] = parse(value);
  },
  enumerable: true,
});

Object.defineProperties(EventEmitter, {
  defaultMaxListeners: createAccessor('maxListeners', (limit) => validateMaxListeners('defaultMaxListeners', limit)),
  captureRejections: createAccessor('captureRejections', Boolean),
});

export default Object.assign(EventEmitter, {
  EventEmitter,
  addAbortListener,
  captureRejectionSymbol,
  errorMonitor,
  on,
  once,
  usingDomains: false,
  listenerCount: (emitter: NodeJS.EventEmitter, name: string) => emitter.listenerCount(name),
  getEventListeners(source: Source, name: string) {
    if (isEmitter(source)) return source.listeners(name);
    const { EventTarget, getListeners } = requireLib('event-target') as typeof import('./event-target.ts');
    if (source instanceof EventTarget) return getListeners(source, name);
    throw invalidTypeError('emitter', 'an instance of EventEmitter or EventTarget', source);
  },
  getMaxListeners(source: Source): number {
    validateSource('emitter', source);
    if (isEmitter(source)) return source.getMaxListeners();
    return targetLimits.get(source) ?? ('aborted' in source ? 0 : defaults.maxListeners);
  },
  setMaxListeners(limit: number = defaults.maxListeners, ...sources: Source[]): void {
    validateMaxListeners('setMaxListeners', limit);
    if (sources.length === 0) defaults.maxListeners = limit;
    for (const source of sources) {
      if (isEmitter(source)) source.setMaxListeners(limit);
      else targetLimits.set(validateSource('eventTargets', source), limit);
    }
  },
});
