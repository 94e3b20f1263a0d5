/** The forms in which Node's cryptography takes its bytes and gives its results. */
import { addImmediate, unit } from '../../core/api.ts';
import { decode, encode, isArrayBuffer, viewOf } from '../support/bytes.ts';
import { checkFunction, codedError, invalidType } from '../support/errors.ts';

export const units = {
  ciphers: () => unit('crypto-ciphers') as typeof import('../crypto-ciphers.ts'),
  keys: () => unit('crypto-keys') as typeof import('../crypto-keys.ts'),
  subtle: () => unit('crypto-subtle') as typeof import('../crypto-subtle.ts'),
};

export const base64 = (bytes: Uint8Array): string => decode(bytes, 'base64');
export const isBytes = (value: unknown) => ArrayBuffer.isView(value) || isArrayBuffer(value);
/** By the tag, so that asking does not load the classes. */
export const isKey = (value: unknown): boolean => /^(KeyObject|CryptoKey)$/.test(Object(value)[Symbol.toStringTag]);

export function bytesOf(name: string, value: unknown, encoding?: string | null): Uint8Array {
  if (typeof value === 'string') return encode(value, encoding && encoding !== 'buffer' ? encoding : 'utf8');
  if (isBytes(value)) return viewOf(value);
  throw invalidType(name, 'of type string or an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

export const wrongKeyType = (type: string, wanted: string): Error =>
  codedError(TypeError, 'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE', `Invalid key object type ${type}, expected ${wanted}.`);

export function secretOf(name: string, value: unknown, encoding?: string): Uint8Array {
  if (!isKey(value)) return bytesOf(name, value, encoding);
  const key = units.keys().asKeyObject(value);
  if (key.type !== 'secret') throw wrongKeyType(key.type, 'secret');
  return key.export() as Uint8Array;
}

/** The callback form of `work`. As in Node, a bad argument is thrown and any other failure goes to the callback. */
export function later(callback: unknown, work: () => unknown[]): void {
  checkFunction('callback', callback);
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
    later(args.pop(), () => [work(...(args as never[]))]);
