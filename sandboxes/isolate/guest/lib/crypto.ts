import { service } from '../core/api.ts';
import { createHash, createHmac, Hash, sameBytes } from './crypto/hashes.ts';
import { getRandomValues, randomBytes, randomFill, randomFillSync, randomInt, randomUUID } from './crypto/random.ts';
import { subtle } from './crypto/subtle.ts';
import { isArrayBuffer, viewOf } from './support/bytes.ts';
import { codedError, invalidType } from './support/errors.ts';

function comparable(name: string, value: unknown): Uint8Array {
  if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return viewOf(value);
  throw invalidType(name, 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

function timingSafeEqual(first: unknown, second: unknown): boolean {
  const [a, b] = [comparable('buf1', first), comparable('buf2', second)];
  if (a.length === b.length) return sameBytes(a, b);
  throw codedError(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
}

export const crypto = { getRandomValues, randomUUID, subtle };

export default {
  ...crypto,
  webcrypto: crypto,
  randomBytes,
  randomFill,
  randomFillSync,
  randomInt,
  Hash,
  createHash,
  createHmac,
  hash: (algorithm: unknown, data: unknown, encoding = 'hex') => createHash(algorithm).update(data).digest(encoding),
  getHashes: () => service('hashNames', null).value,
  timingSafeEqual,
};
