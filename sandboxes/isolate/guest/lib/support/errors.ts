/** Validates arguments, and creates errors with Node's codes and wording. */
import { codedError, notProvided } from '../../core/api.ts';
import { lazy } from './lazy.ts';

export type Callback = (...args: unknown[]) => unknown;

export { codedError };

const inspectShallow = (value: unknown) => lazy.inspect().inspect(value, { depth: 0 });

function describeReceived(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') return `an instance of ${value.constructor?.name ?? 'Object'}`;
  return `type ${typeof value} (${inspectShallow(value)})`;
}

/** `expected` completes "must be", as in "of type string". */
export function invalidTypeError(name: string, expected: string, value: unknown): Error {
  const message = `The "${name}" argument must be ${expected}. Received ${describeReceived(value)}`;
  return codedError(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

export function invalidValueError(name: string, value: unknown, reason = 'is invalid'): Error {
  const message = `The argument '${name}' ${reason}. Received ${inspectShallow(value)}`;
  return codedError(TypeError, 'ERR_INVALID_ARG_VALUE', message);
}

export function outOfRangeError(name: string, range: string, value: unknown): Error {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${String(value)}`;
  return codedError(RangeError, 'ERR_OUT_OF_RANGE', message);
}

export function abortError(signal: { reason: unknown }): Error {
  // `inspect` prints the class's name, so protect it from being renamed by the bundler.
  const AbortError = Object.defineProperty(class extends Error {}, 'name', { value: 'AbortError' });
  const error = new AbortError('The operation was aborted', { cause: signal.reason });
  return Object.assign(error, { code: 'ABORT_ERR', name: 'AbortError' });
}

export const domError = (name: string, message: string): Error => new (lazy.domException().DOMException)(message, name);

export const illegalConstructorError = () => codedError(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');

/** Returns a function that throws the error for a feature that the isolate does not support. */
export const createUnsupportedStub = (feature: string) => () => {
  throw notProvided(feature);
};

export function ignoreErrors<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function validateFunction(name: string, value: unknown): asserts value is Callback {
  if (typeof value !== 'function') throw invalidTypeError(name, 'of type function', value);
}

export function validateString(name: string, value: unknown): asserts value is string {
  if (typeof value !== 'string') throw invalidTypeError(name, 'of type string', value);
}

export function validateInteger(name: string, value: unknown, min = 0, max = Number.MAX_SAFE_INTEGER): number {
  validateNumber(name, value);
  if (!Number.isInteger(value)) throw outOfRangeError(name, 'an integer', value);
  if (value < min || value > max) throw outOfRangeError(name, `>= ${min} && <= ${max}`, value);
  return value;
}

export function validateNumber(name: string, value: unknown): asserts value is number {
  if (typeof value !== 'number') throw invalidTypeError(name, 'of type number', value);
}

export function validateObject(name: string, value: unknown): asserts value is object {
  if (typeof value !== 'object' || value === null) throw invalidTypeError(name, 'of type object', value);
}

export function missingArgumentsError(...names: string[]): Error {
  const list = `${names.map((name) => `"${name}"`).join(' and ')} argument${names.length > 1 ? 's' : ''}`;
  return codedError(TypeError, 'ERR_MISSING_ARGS', `The ${list} must be specified`);
}

/** Web APIs reject an omitted argument, but convert an explicit `undefined`, so this counts the arguments. */
export function requireArguments<Arguments extends unknown[]>(args: Arguments, ...names: string[]): Arguments {
  if (args.length < names.length) throw missingArgumentsError(...names);
  return args;
}

/** Node's message says "property" instead of "argument" if the name contains a dot. */
function invalidOptionError(name: string, expected: string, value: unknown): Error {
  const message = `The "${name}" ${name.includes('.') ? 'property' : 'argument'} must be ${expected}.`;
  return codedError(TypeError, 'ERR_INVALID_ARG_TYPE', `${message} Received ${describeReceived(value)}`);
}

export function validateAbortSignal(name: string, signal: unknown): asserts signal is AbortSignal | undefined {
  if (signal === undefined || (typeof signal === 'object' && signal && 'aborted' in signal)) return;
  throw invalidOptionError(name, 'an instance of AbortSignal', signal);
}

export function validateBooleanOptions(options: unknown, ...names: string[]): void {
  for (const name of names) {
    const value = Object(options)[name];
    if (value !== undefined && typeof value !== 'boolean')
      throw invalidOptionError(`options.${name}`, 'of type boolean', value);
  }
}
