/** Helpers for `node:crypto` that convert arguments to bytes and provide the callback forms of functions. */
import { addImmediate } from '../../core/api.ts';
import { decode, encode, requireBinary } from '../support/bytes.ts';
import { codedError, validateFunction } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';

export const toBase64 = (bytes: Uint8Array): string => decode(bytes, 'base64');
/** Checks the string tag instead of using `instanceof`, which would load the classes. */
export const isKey = (value: unknown): boolean => /^(KeyObject|CryptoKey)$/.test(Object(value)[Symbol.toStringTag]);

export function toBytes(name: string, value: unknown, encoding?: string | null): Uint8Array {
  if (typeof value === 'string') return encode(value, encoding && encoding !== 'buffer' ? encoding : 'utf8');
  return requireBinary(name, value, 'of type string or an instance of ArrayBuffer, Buffer, TypedArray, or DataView');
}

export function wrongKeyTypeError(type: string, expectedType: string): Error {
  const message = `Invalid key object type ${type}, expected ${expectedType}.`;
  return codedError(TypeError, 'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE', message);
}

export function toSecretBytes(name: string, value: unknown, encoding?: string): Uint8Array {
  if (!isKey(value)) return toBytes(name, value, encoding);
  const key = lazy.keys().asKeyObject(value);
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

export const returnOrCallBack = <Value>(callback: unknown, work: () => Value) =>
  callback === undefined ? work() : runWithCallback(callback, () => [work()]);

export const withCallback =
  (work: (...args: never[]) => unknown) =>
  (...args: unknown[]): void =>
    runWithCallback(args.pop(), () => [work(...(args as never[]))]);
