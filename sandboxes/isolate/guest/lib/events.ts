import { unit } from '../core/api.ts';
import { captureRejectionSymbol, checkLimit, defaults, EventEmitter, errorMonitor } from './events/emitter.ts';
import { addAbortListener, isEmitter, iterate, on, once, type Source } from './events/waiting.ts';
import { invalidType } from './support/errors.ts';

export { iterate };

/** An EventTarget here never warns of a leak, so its limit is only remembered. */
const targetLimits = new WeakMap<object, number>();

function check(name: string, source: Source): Source {
  if (isEmitter(source) || Object(source).addEventListener) return source;
  throw invalidType(name, 'an instance of EventEmitter or EventTarget', source);
}

const setting = <Key extends keyof typeof defaults>(key: Key, parse: (value: unknown) => (typeof defaults)[Key]) => ({
  get: () => defaults[key],
  set(value: unknown) {
    defaults[key] = parse(value);
  },
  enumerable: true,
});

Object.defineProperties(EventEmitter, {
  defaultMaxListeners: setting('maxListeners', (limit) => checkLimit('defaultMaxListeners', limit)),
  captureRejections: setting('captureRejections', Boolean),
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
    const { EventTarget, listenersOf } = unit('event-target') as typeof import('./event-target.ts');
    if (source instanceof EventTarget) return listenersOf(source, name);
    throw invalidType('emitter', 'an instance of EventEmitter or EventTarget', source);
  },
  getMaxListeners(source: Source): number {
    check('emitter', source);
    if (isEmitter(source)) return source.getMaxListeners();
    return targetLimits.get(source) ?? ('aborted' in source ? 0 : defaults.maxListeners);
  },
  setMaxListeners(limit: number = defaults.maxListeners, ...sources: Source[]): void {
    checkLimit('setMaxListeners', limit);
    if (sources.length === 0) defaults.maxListeners = limit;
    for (const source of sources) {
      if (isEmitter(source)) source.setMaxListeners(limit);
      else targetLimits.set(check('eventTargets', source), limit);
    }
  },
});
