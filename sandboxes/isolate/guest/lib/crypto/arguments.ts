/** Helpers for `node:crypto` that convert arguments to bytes and provide the callback forms of functions. */
import { addImmediate, requireLib } from '../../core/api.ts';
import { asUint8Array, decode, encode, isArrayBuffer } from '../support/bytes.ts';
import { codedError, invalidTypeError, validateFunction } from '../support/errors.ts';

export const units = {
  ciphers: () => requireLib('crypto-ciphers') as typeof import('../crypto-ciphers.ts'),
  keys: () => requireLib('crypto-keys') as typeof import('../crypto-keys.ts'),
  subtle: () => requireLib('crypto-subtle') as typeof import('../crypto-subtle.ts'),
};

export const toBase64 = (bytes: Uint8Array): string => decode(bytes, 'base64');
export const isBytes = (value: unknown) => ArrayBuffer.isView(value) || isArrayBuffer(value);
/** Checks the string tag instead of using `instanceof`, which would load the classes. */
export const isKey = (value: unknown): boolean => /^(KeyObject|CryptoKey)$/.test(Object(value)[Symbol.toStringTag]);

export function toBytes(name: string, value: unknown, encoding?: string | null): Uint8Array {
  if (typeof value === 'string') return encode(value, encoding && encoding !== 'buffer' ? encoding : 'utf8');
  if (isBytes(value)) return asUint8Array(value);
  throw invalidTypeError(name, 'of type string or an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

export const wrongKeyTypeError = (type: string, expectedType: string): Error =>
  codedError(
    TypeError,
    'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE',
    `Invalid key object type ${type}, expected ${expectedType}.`,
  );

export function toSecretBytes(name: string, value: unknown, encoding?: string): Uint8Array {
  if (!isKey(value)) return toBytes(name, value, encoding);
  const key = units.keys().asKeyObject(value);
  if (key.type !== 'secret') throw wrongKeyTypeError(key.type, 'secret');
  return key.export() as Uint8Array;
}

/** Runs `work` and calls back later. As in Node, argument errors are thrown, and other errors go to the callback. */
export function runWithCallback(callback: unknown, work: () => unknown[]): void {
  validateFunction('callback', callback);
  try {
    const results = work();
    addImmediate(() => callback(null, ...results));
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError) throw error;
    addImmediate(() => callback(error));
  }
}

export const withCallback =
  (work: (...args: never[]) => unknown) =>
  (...args: unknown[]): void =>
    runWithCallback(args.pop(), () => [work(...(args as never[]))]);
