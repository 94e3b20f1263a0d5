/** Hashes, random values and derivations are here. Ciphers, keys and Web Crypto load when they are used. */
import { notProvided, service } from '../core/api.ts';
import { isBytes, units, withCallback } from './crypto/arguments.ts';
import { hkdfSync, pbkdf2Sync, scryptSync } from './crypto/derivation.ts';
import { Hash, Hmac, hash, sameBytes } from './crypto/hashes.ts';
import * as random from './crypto/random.ts';
import { viewOf } from './support/bytes.ts';
import { deferredExports, deferredTable } from './support/deferred.ts';
import { codedError, invalidType } from './support/errors.ts';
import { declareInterface } from './support/interfaces.ts';

export { LazyTransform, step } from './crypto/lazy-transform.ts';
export { Hash, Hmac, hkdfSync, pbkdf2Sync, sameBytes };
export const { randomBytes } = random;

const OF_CIPHERS = ['Cipheriv', 'Decipheriv', 'createCipheriv', 'createDecipheriv', 'getCipherInfo'] as const;
const OF_KEYS = [
  ...(['KeyObject', 'createSecretKey', 'createPublicKey', 'createPrivateKey'] as const),
  ...(['generateKey', 'generateKeySync', 'generateKeyPair', 'generateKeyPairSync'] as const),
  ...(['Sign', 'Verify', 'createSign', 'createVerify', 'sign', 'verify'] as const),
  ...(['publicEncrypt', 'privateDecrypt', 'privateEncrypt', 'publicDecrypt'] as const),
  ...(['ECDH', 'createECDH', 'diffieHellman'] as const),
];
const OF_SUBTLE = [
  ...(['encrypt', 'decrypt', 'sign', 'verify', 'digest', 'generateKey', 'deriveKey', 'deriveBits'] as const),
  ...(['importKey', 'exportKey', 'wrapKey', 'unwrapKey', 'getPublicKey'] as const),
];

function comparable(name: string, value: unknown): Uint8Array {
  if (isBytes(value)) return viewOf(value);
  throw invalidType(name, 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

function timingSafeEqual(first: unknown, second: unknown): boolean {
  const [a, b] = [comparable('buf1', first), comparable('buf2', second)];
  if (a.length === b.length) return sameBytes(a, b);
  throw codedError(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
}

export class SubtleCrypto {}
Object.assign(
  SubtleCrypto.prototype,
  deferredExports(() => units.subtle().methods, OF_SUBTLE),
);
for (const name of ['encapsulateBits', 'encapsulateKey', 'decapsulateBits', 'decapsulateKey']) {
  Reflect.set(SubtleCrypto.prototype, name, () => Promise.reject(notProvided(`crypto.subtle.${name}`)));
}
const subtle = new SubtleCrypto();

export class Crypto {
  get subtle(): SubtleCrypto {
    return subtle;
  }
}
Object.assign(Crypto.prototype, { getRandomValues: random.getRandomValues, randomUUID: random.randomUUID });
declareInterface(Crypto);
declareInterface(SubtleCrypto);

export const crypto = new Crypto();

export default {
  ...random,
  webcrypto: crypto,
  subtle,
  Hash,
  Hmac,
  createHash: (...args: ConstructorParameters<typeof Hash>) => new Hash(...args),
  createHmac: (...args: ConstructorParameters<typeof Hmac>) => new Hmac(...args),
  hash,
  timingSafeEqual,
  pbkdf2Sync,
  scryptSync,
  hkdfSync,
  pbkdf2: withCallback(pbkdf2Sync),
  scrypt: withCallback(scryptSync),
  hkdf: withCallback(hkdfSync),
  ...deferredExports(units.ciphers, OF_CIPHERS),
  ...deferredExports(units.keys, OF_KEYS),
  getHashes: () => service('hashNames', null).value,
  getCiphers: () => service('cipherNames', null).value,
  getCurves: () => service('curveNames', null).value,
  getFips: () => 0,
  constants: deferredTable(() => service('cryptoConstants', null).value),
};
