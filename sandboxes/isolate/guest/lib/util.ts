import type { ParseArgsConfig } from 'node:util';
import { nextTick, print, service } from '../core/api.ts';
import { type Callback, checkFunction, checkString, codedError, invalidValue } from './support/errors.ts';
import { format } from './support/format.ts';
import { INSPECT, PROMISIFY } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';
import { TextDecoder, TextEncoder } from './text.ts';
import { types } from './types.ts';

/** Stands in for the formatter, so that importing `util` does not load it. */
function inspect(...args: unknown[]): string {
  return Reflect.apply(lazy.inspect().inspect, undefined, args);
}
inspect.custom = INSPECT;
for (const name of ['defaultOptions', 'colors', 'styles'] as const) {
  Object.defineProperty(inspect, name, {
    get: () => lazy.inspect().inspect[name],
    set: (value) => Reflect.set(lazy.inspect().inspect, name, value),
  });
}

function promisify(original: unknown): Callback {
  checkFunction('original', original);
  const custom = Reflect.get(original, PROMISIFY);
  if (custom) return custom;
  function promisified(this: unknown, ...args: unknown[]) {
    return new Promise((resolve, reject) => {
      (original as Callback).call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  }
  return Object.defineProperties(promisified, { name: { value: original.name }, [PROMISIFY]: { value: promisified } });
}
promisify.custom = PROMISIFY;

function callbackify(original: unknown): Callback {
  checkFunction('original', original);
  const falsy = (reason: unknown) =>
    Object.assign(codedError(Error, 'ERR_FALSY_VALUE_REJECTION', 'Promise was rejected with falsy value'), { reason });
  return function (this: unknown, ...args) {
    const callback = args.pop();
    checkFunction('callback', callback);
    (original.apply(this, args) as Promise<unknown>).then(
      (value) => nextTick(() => callback.call(this, null, value)),
      (error) => nextTick(() => callback.call(this, error || falsy(error))),
    );
  };
}

function inherits(Class: unknown, Parent: unknown): void {
  checkFunction('ctor', Class);
  checkFunction('superCtor', Parent);
  Object.defineProperty(Class, 'super_', { value: Parent, writable: true, configurable: true });
  Object.setPrototypeOf(Class.prototype, Parent.prototype);
}

function deprecate(original: Callback, message: string): Callback {
  let warned = false;
  return function (this: unknown, ...args) {
    if (!warned) lazy.process().emitWarning(message, 'DeprecationWarning');
    warned = true;
    return new.target ? Reflect.construct(original, args) : original.apply(this, args);
  };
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
  const { values, positionals, tokens } = service('parseArgs', {
    ...config,
    args: config.args ?? lazy.process().argv.slice(2),
  }).value;
  // JSON drops the members of an option's token that are undefined.
  const restored = tokens?.map((token) =>
    token.kind === 'option' && !token.value ? { ...token, value: token.value, inlineValue: token.inlineValue } : token,
  );
  return { values: Object.assign(Object.create(null), values), positionals, ...(restored && { tokens: restored }) };
}

/** No stream here is a terminal, so text is styled only on request. */
function styleText(styles: string | string[], text: unknown, options?: { validateStream?: boolean }): string {
  checkString('text', text);
  const codes = [styles]
    .flat()
    .filter((style) => style !== 'none')
    .map((style) => {
      const pair = lazy.inspect().inspect.colors[style];
      if (!pair) throw invalidValue('format', style, 'must be a known style');
      return pair;
    });
  const forced = options?.validateStream === false || /^([1-3]|true|)$/.test(lazy.process().env.FORCE_COLOR ?? '0');
  return forced ? codes.reduceRight((inner, [on, off]) => `\x1b[${on}m${inner}\x1b[${off}m`, text) : text;
}

export default {
  format,
  formatWithOptions: (options: object, ...args: unknown[]) => lazy.inspect().formatWithOptions(options, ...args),
  stripVTControlCharacters: (text: string) => lazy.inspect().stripVTControlCharacters(text),
  inspect,
  styleText,
  promisify,
  callbackify,
  inherits,
  deprecate,
  debuglog,
  debug: debuglog,
  parseArgs,
  parseEnv: (text: string) => service('parseEnv', text).value,
  isDeepStrictEqual: (a: unknown, b: unknown) => lazy.compare().isDeepEqual(a, b, true),
  isArray: Array.isArray,
  toUSVString: (text: unknown) => `${text}`.toWellFormed(),
  types,
  TextDecoder,
  TextEncoder,
};
