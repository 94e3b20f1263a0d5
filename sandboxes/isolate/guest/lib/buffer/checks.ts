/** The class behind every Buffer, and the argument checks that Buffer's methods share. */
import { isEncoding } from '../support/bytes.ts';
import { codedError, invalidTypeError } from '../support/errors.ts';

/** `Buffer` must be callable without `new`, so it is a plain function that shares this class's prototype. */
export class Bytes extends Uint8Array {}

export function validateUint8Array(name: string, value: unknown): asserts value is Uint8Array {
  if (!(value instanceof Uint8Array)) throw invalidTypeError(name, 'an instance of Buffer or Uint8Array', value);
}

export function normalizeEncoding(encoding: unknown): string {
  if (encoding === undefined || encoding === 'utf8') return 'utf8';
  const name = String(encoding);
  if (!isEncoding(name)) throw codedError(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${name}`);
  return name.toLowerCase();
}

export const isUtf16 = (encoding: string): boolean => /16|2$/.test(encoding);

export function outOfBoundsError(name?: string): Error {
  const message = name ? `"${name}" is outside of buffer bounds` : 'Attempt to access memory outside buffer bounds';
  return codedError(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', message);
}
