/** Implements `node:crypto`. Ciphers, keys and Web Crypto are separate library modules that load on first use. */
import { callWorker, notProvided } from '../core/api.ts';
import { withCallback } from './crypto/arguments.ts';
import { hkdfSync, pbkdf2Sync, scryptSync } from './crypto/derivation.ts';
import { constantTimeEqual, Hash, Hmac, hash } from './crypto/hashes.ts';
import * as random from './crypto/random.ts';
import { requireBinary } from './support/bytes.ts';
import { codedError } from './support/errors.ts';
import { defineWebInterface } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';
import { lazyConstants, lazyExports } from './support/lazy-exports.ts';

export { LazyTransform, runStreamStep } from './crypto/lazy-transform.ts';
export { constantTimeEqual, Hash, Hmac, hkdfSync, pbkdf2Sync };
export const { randomBytes } = random;

const CIPHER_EXPORTS = ['Cipheriv', 'Decipheriv', 'createCipheriv', 'createDecipheriv', 'getCipherInfo'] as const;
const KEY_EXPORTS = [
  ...(['KeyObject', 'createSecretKey', 'createPublicKey', 'createPrivateKey'] as const),
  ...(['generateKey', 'generateKeySync', 'generateKeyPair', 'generateKeyPairSync'] as const),
  ...(['Sign', 'Verify', 'createSign', 'createVerify', 'sign', 'verify'] as const),
  ...(['publicEncrypt', 'privateDecrypt', 'privateEncrypt', 'publicDecrypt'] as const),
  ...(['ECDH', 'createECDH', 'diffieHellman'] as const),
];
const SUBTLE_METHODS = [
  ...(['encrypt', 'decrypt', 'sign', 'verify', 'digest', 'generateKey', 'deriveKey', 'deriveBits'] as const),
  ...(['importKey', 'exportKey', 'wrapKey', 'unwrapKey', 'getPublicKey'] as const),
];

function timingSafeEqual(first: unknown, second: unknown): boolean {
  const [a, b] = [requireBinary('buf1', first), requireBinary('buf2', second)];
  if (a.length === b.length) return constantTimeEqual(a, b);
  throw codedError(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
}

export class SubtleCrypto {}
const subtleMethods = lazyExports(() => lazy.subtle().methods, SUBTLE_METHODS);
Object.assign(SubtleCrypto.prototype, subtleMethods);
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
defineWebInterface(Crypto);
defineWebInterface(SubtleCrypto);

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
  ...lazyExports(lazy.ciphers, CIPHER_EXPORTS),
  ...lazyExports(lazy.keys, KEY_EXPORTS),
  getHashes: () => callWorker('hashNames', null).value,
  getCiphers: () => callWorker('cipherNames', null).value,
  getCurves: () => callWorker('curveNames', null).value,
  getFips: () => 0,
  constants: lazyConstants(() => callWorker('cryptoConstants', null).value),
};
