/** Node's errors for bad arguments, with its codes and its wording. */
import { codedError } from '../../core/api.ts';
import { lazy } from './lazy.ts';

export type Callback = (...args: unknown[]) => unknown;

export { codedError };

const show = (value: unknown) => lazy.inspect().inspect(value, { depth: 0 });

function received(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') return `an instance of ${value.constructor?.name ?? 'Object'}`;
  return `type ${typeof value} (${show(value)})`;
}

/** `expected` reads on from "must be", as in "of type string". */
export function invalidType(name: string, expected: string, value: unknown): Error {
  const message = `The "${name}" argument must be ${expected}. Received ${received(value)}`;
  return codedError(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

export function invalidValue(name: string, value: unknown, reason = 'is invalid'): Error {
  return codedError(TypeError, 'ERR_INVALID_ARG_VALUE', `The argument '${name}' ${reason}. Received ${show(value)}`);
}

export function outOfRange(name: string, range: string, value: unknown): Error {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${String(value)}`;
  return codedError(RangeError, 'ERR_OUT_OF_RANGE', message);
}

export function abortError(signal: { reason: unknown }): Error {
  // `inspect` prints the name of the class, which the bundler would change.
  const AbortError = Object.defineProperty(class extends Error {}, 'name', { value: 'AbortError' });
  const error = new AbortError('The operation was aborted', { cause: signal.reason });
  return Object.assign(error, { code: 'ABORT_ERR', name: 'AbortError' });
}

export const domError = (name: string, message: string): Error => new (lazy.domException().DOMException)(message, name);

export function checkFunction(name: string, value: unknown): asserts value is Callback {
  if (typeof value !== 'function') throw invalidType(name, 'of type function', value);
}

export function checkString(name: string, value: unknown): asserts value is string {
  if (typeof value !== 'string') throw invalidType(name, 'of type string', value);
}

export function integer(name: string, value: unknown, min = 0, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== 'number') throw invalidType(name, 'of type number', value);
  if (!Number.isInteger(value)) throw outOfRange(name, 'an integer', value);
  if (value < min || value > max) throw outOfRange(name, `>= ${min} && <= ${max}`, value);
  return value;
}
