/** Implements `node:util`. */
import type { ParseArgsConfig } from 'node:util';
import { callWorker, nextTick, print, requireLib } from '../core/api.ts';
import { type Callback, codedError, invalidTypeError, validateFunction, validateInteger } from './support/errors.ts';
import { INSPECT, PROMISIFY } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';
import { lazyExports } from './support/lazy-exports.ts';
import { defineValue } from './support/objects.ts';
import { TextDecoder, TextEncoder } from './text.ts';
import { types } from './types.ts';

const loadConsole = () => requireLib('console') as typeof import('./console.ts');
const format = (...args: unknown[]) => loadConsole().format(...args);

function exposeInspectSettings() {
  loadConsole().formatting.hasDefaultOptions = false;
  return lazy.inspect().inspect;
}

/** Delegates to the real `inspect`, so that importing `util` does not load it. */
function inspect(...args: unknown[]): string {
  return Reflect.apply(lazy.inspect().inspect, undefined, args);
}
inspect.custom = INSPECT;
for (const name of ['defaultOptions', 'colors', 'styles'] as const) {
  Object.defineProperty(inspect, name, {
    get: () => exposeInspectSettings()[name],
    set: (value) => Reflect.set(exposeInspectSettings(), name, value),
  });
}

function promisify(original: unknown): Callback {
  validateFunction('original', original);
  const custom = Reflect.get(original, PROMISIFY);
  if (custom) {
    validateFunction('util.promisify.custom', custom);
    return Object.defineProperty(custom, PROMISIFY, { value: custom, configurable: true });
  }
  function promisified(this: unknown, ...args: unknown[]) {
    return new Promise((resolve, reject) => {
      (original as Callback).call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  }
  Object.defineProperty(promisified, PROMISIFY, { value: promisified, configurable: true });
  return Object.defineProperties(promisified, Object.getOwnPropertyDescriptors(original));
}
promisify.custom = PROMISIFY;

function callbackify(original: unknown): Callback {
  validateFunction('original', original);
  const falsy = (reason: unknown) =>
    Object.assign(codedError(Error, 'ERR_FALSY_VALUE_REJECTION', 'Promise was rejected with falsy value'), { reason });
  function callbackified(this: unknown, ...args: unknown[]) {
    const callback = args.pop();
    validateFunction('callback', callback);
    ((original as Callback).apply(this, args) as Promise<unknown>).then(
      (value) => nextTick(() => callback.call(this, null, value)),
      (error) => nextTick(() => callback.call(this, error || falsy(error))),
    );
  }
  const [name, length] = [`${original.name}Callbackified`, original.length + 1];
  return Object.defineProperties(callbackified, { name: { value: name }, length: { value: length } });
}

function inherits(Class: unknown, Parent: unknown): void {
  validateFunction('ctor', Class);
  validateFunction('superCtor', Parent);
  defineValue(Class, 'super_', Parent);
  Object.setPrototypeOf(Class.prototype, Parent.prototype);
}

function deprecate(original: Callback, message: string, code?: string): Callback {
  let warned = false;
  function deprecated(this: unknown, ...args: unknown[]) {
    if (!warned) lazy.process().emitWarning(message, 'DeprecationWarning', code);
    warned = true;
    return new.target ? Reflect.construct(original, args) : original.apply(this, args);
  }
  // A deprecated class keeps its static members and its instances.
  if (original.prototype) deprecated.prototype = original.prototype;
  return Object.setPrototypeOf(deprecated, original);
}

function debuglog(section: string) {
  const name = section.toUpperCase();
  const enabled = (lazy.process().env.NODE_DEBUG ?? '')
    .toUpperCase()
    .split(',')
    .some((wanted) => wanted === name || wanted === '*');
  const log = (...args: unknown[]) => void (enabled && print('stderr', `${name} 1: ${format(...args)}\n`));
  return Object.assign(log, { enabled });
}

function parseArgs(config: ParseArgsConfig = {}) {
  const { values, positionals, tokens } = callWorker('parseArgs', {
    ...config,
    args: config.args ?? lazy.process().argv.slice(2),
  }).value;
  // Restore the undefined members of option tokens, which were lost in the worker's JSON reply.
  const restored = tokens?.map((token) =>
    token.kind === 'option' && !token.value ? { ...token, value: token.value, inlineValue: token.inlineValue } : token,
  );
  return { values: Object.assign(Object.create(null), values), positionals, ...(restored && { tokens: restored }) };
}

/** No stream is a terminal here, so text is styled only if that is forced. */
function styleText(styles: string | string[], text: string, options?: { validateStream?: boolean }): string {
  const styled = callWorker('styleText', { styles, text }).value;
  const forced = options?.validateStream === false || /^([1-3]|true|)$/.test(lazy.process().env.FORCE_COLOR ?? '0');
  return forced ? styled : text;
}

const getSystemErrorMap = () => new Map(callWorker('systemErrors', null).value);

function systemError(number: unknown, part: 0 | 1): string {
  const known = getSystemErrorMap().get(validateInteger('err', number, Number.MIN_SAFE_INTEGER, -1));
  return known?.[part] ?? `Unknown system error ${number}`;
}

async function aborted(signal: AbortSignal, resource: unknown): Promise<unknown> {
  if (!('aborted' in Object(signal))) throw invalidTypeError('signal', 'an instance of AbortSignal', signal);
  if (Object(resource) !== resource) throw invalidTypeError('resource', 'of type object', resource);
  return signal.aborted
    ? undefined
    : new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
}

export default {
  format,
  formatWithOptions: (options: object, ...args: unknown[]) => lazy.inspect().formatWithOptions(options, ...args),
  stripVTControlCharacters: (text: string) => callWorker('stripStyles', text).value,
  inspect,
  styleText,
  promisify,
  callbackify,
  inherits,
  deprecate,
  debuglog,
  debug: debuglog,
  parseArgs,
  parseEnv: (text: string) => callWorker('parseEnv', text).value,
  isDeepStrictEqual: (a: unknown, b: unknown, skipPrototype?: unknown) =>
    lazy.compare().isDeepEqual(a, b, true, Boolean(skipPrototype)),
  diff: (actual: string | string[], expected: string | string[]) => callWorker('diff', { actual, expected }).value,
  getSystemErrorMap,
  getSystemErrorName: (number: unknown) => systemError(number, 0),
  getSystemErrorMessage: (number: unknown) => systemError(number, 1),
  aborted,
  ...lazyExports(() => requireLib('mime') as typeof import('./mime.ts'), ['MIMEType', 'MIMEParams']),
  _extend: (target: object, source: unknown) => (typeof source === 'object' ? Object.assign(target, source) : target),
  isArray: Array.isArray,
  toUSVString: (text: unknown) => `${text}`.toWellFormed(),
  types,
  TextDecoder,
  TextEncoder,
};
