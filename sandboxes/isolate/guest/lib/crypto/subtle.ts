/** The part of Web Crypto that digests, and that signs with a raw HMAC key. */
import { notProvided } from '../../core/api.ts';
import { isArrayBuffer, viewOf } from '../support/bytes.ts';
import { domError, invalidType } from '../support/errors.ts';
import { createHash, createHmac, type Hash, sameBytes } from './hashes.ts';

type Algorithm = string | { name: string; hash?: Algorithm };
const UNPROVIDED = [
  'decrypt',
  'deriveBits',
  'deriveKey',
  'encrypt',
  'exportKey',
  'generateKey',
  'unwrapKey',
  'wrapKey',
];

const secrets = new WeakMap<CryptoKey, Uint8Array>();

class CryptoKey {
  readonly type = 'secret';
  readonly extractable: boolean;
  readonly algorithm: { name: 'HMAC'; hash: { name: string }; length: number };
  readonly usages: string[];

  constructor(secret: Uint8Array, hash: string, extractable: boolean, usages: string[]) {
    this.extractable = extractable;
    this.algorithm = { name: 'HMAC', hash: { name: hash }, length: secret.length * 8 };
    this.usages = [...usages];
    secrets.set(this, secret.slice());
  }
}

const nameOf = (algorithm?: Algorithm) =>
  String(typeof algorithm === 'object' ? algorithm.name : algorithm).toUpperCase();

function hashName(algorithm?: Algorithm): string {
  const name = nameOf(algorithm);
  if (!/^SHA-(1|256|384|512)$/.test(name)) throw domError('NotSupportedError', 'Unrecognized algorithm name');
  return name;
}

function bytesOf(data: unknown): Uint8Array {
  if (ArrayBuffer.isView(data) || isArrayBuffer(data)) return viewOf(data);
  throw invalidType('data', 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', data);
}

const finish = (hash: Hash, data: unknown) => new Uint8Array(hash.update(bytesOf(data)).digest() as Buffer);

function mac(usage: string, algorithm: Algorithm, key: CryptoKey, data: unknown): Uint8Array<ArrayBuffer> {
  if (nameOf(algorithm) !== 'HMAC' || !key.usages.includes(usage)) {
    throw domError('InvalidAccessError', `Unable to use this key to ${usage}`);
  }
  return finish(createHmac(key.algorithm.hash.name, secrets.get(key)), data);
}

export const subtle = {
  ...Object.fromEntries(UNPROVIDED.map((name) => [name, () => Promise.reject(notProvided(`crypto.subtle.${name}`))])),
  digest: async (algorithm: Algorithm, data: unknown) => finish(createHash(hashName(algorithm)), data).buffer,
  async importKey(format: string, secret: unknown, algorithm: Algorithm, extractable: boolean, usages: string[]) {
    if (format !== 'raw' || nameOf(algorithm) !== 'HMAC') throw notProvided(`A ${format} ${nameOf(algorithm)} key`);
    return new CryptoKey(bytesOf(secret), hashName(Object(algorithm).hash), extractable, usages);
  },
  sign: async (algorithm: Algorithm, key: CryptoKey, data: unknown) => mac('sign', algorithm, key, data).buffer,
  verify: async (algorithm: Algorithm, key: CryptoKey, signature: unknown, data: unknown) =>
    sameBytes(mac('verify', algorithm, key, data), bytesOf(signature)),
};
