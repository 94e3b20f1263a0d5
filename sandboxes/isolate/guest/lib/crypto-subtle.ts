/**
 * Web Crypto, built on the synchronous functions of `crypto`. Node's own works on other threads, where it could
 * outlive the call that asked for it.
 */
import { parseJson } from '../../../../src/json.ts';
import { notProvided, service } from '../core/api.ts';
import { Hmac, sameBytes } from './crypto.ts';
import { createPublicKey, sign, verify } from './crypto-keys.ts';
import { bufferSource, failingAs, hashName, hashOf, normalize, normalizeFor, required } from './subtle/algorithms.ts';
import { derive, generateKey, secretLength } from './subtle/creation.ts';
import { crypt } from './subtle/encryption.ts';
import { exportKey, importKey } from './subtle/formats.ts';
import { stateOf, toCryptoKey, usable } from './subtle/key.ts';
import { decode, encode } from './support/bytes.ts';

export { CryptoKey } from './subtle/key.ts';
export { toCryptoKey };
export const keyObjectOf = (key: unknown) => stateOf(key).object;

type Use = [algorithm: unknown, key: unknown];
type NewKey = [algorithm: unknown, extractable: unknown, usages: unknown];

const PSS_PADDING = 6;
const own = (bytes: Uint8Array): ArrayBuffer => new Uint8Array(bytes).buffer;

/** The hash and the key's options that Node's `sign` and `verify` need. */
function signerOf(usage: 'sign' | 'verify', ...[given, key]: Use) {
  const algorithm = normalizeFor(usage, given);
  const { name } = algorithm;
  const { object, algorithm: ofKey } = usable(key, usage, algorithm);
  const hash = name.startsWith('Ed') ? null : hashOf(name === 'ECDSA' ? algorithm : ofKey);
  const pss = name === 'RSA-PSS' && { padding: PSS_PADDING, saltLength: required(algorithm, 'saltLength') };
  if (algorithm.context !== undefined) throw notProvided('The context of a signature');
  return { hash, isMac: name === 'HMAC', options: { key: object, dsaEncoding: 'ieee-p1363', ...pss } };
}

const mac = (hash: unknown, key: unknown, data: Uint8Array) => new Hmac(hash, key).update(data).digest() as Buffer;

export const methods = {
  digest: async (algorithm: unknown, data: unknown) =>
    own(service('hashWhole', hashName(algorithm), bufferSource('data', data)).bytes),

  async sign(algorithm: unknown, key: unknown, given: unknown) {
    const [{ hash, isMac, options }, data] = [signerOf('sign', algorithm, key), bufferSource('data', given)];
    return own(
      isMac ? mac(hash, options.key, data) : failingAs('OperationError', () => sign(hash, data, options) as Buffer),
    );
  },

  async verify(algorithm: unknown, key: unknown, claimed: unknown, given: unknown) {
    const { hash, isMac, options } = signerOf('verify', algorithm, key);
    const [signature, data] = [bufferSource('signature', claimed), bufferSource('data', given)];
    if (isMac) return sameBytes(mac(hash, options.key, data), signature);
    return failingAs('OperationError', () => verify(hash, data, options, signature));
  },

  encrypt: async (algorithm: unknown, key: unknown, data: unknown) =>
    own(crypt('encrypt', algorithm, key, bufferSource('data', data))),
  decrypt: async (algorithm: unknown, key: unknown, data: unknown) =>
    own(crypt('decrypt', algorithm, key, bufferSource('data', data))),

  generateKey: async (...newKey: NewKey) => generateKey(...newKey),
  deriveBits: async (algorithm: unknown, key: unknown, length: number | null = null) =>
    own(derive('deriveBits', algorithm, key, length)),
  deriveKey: async (algorithm: unknown, key: unknown, ...newKey: NewKey) =>
    importKey('raw', derive('deriveKey', algorithm, key, secretLength(normalize(newKey[0]))), ...newKey),
  async getPublicKey(key: unknown, usages: unknown) {
    const { object, algorithm } = stateOf(key);
    return toCryptoKey(createPublicKey(object), algorithm, true, usages);
  },

  importKey: async (format: unknown, data: unknown, ...newKey: NewKey) => importKey(format, data, ...newKey),
  async exportKey(format: unknown, key: unknown) {
    const exported = exportKey(format, key);
    return exported instanceof Uint8Array ? own(exported) : exported;
  },

  async wrapKey(format: unknown, key: unknown, wrappingKey: unknown, algorithm: unknown) {
    const exported = exportKey(format, key);
    if (exported instanceof Uint8Array) return own(crypt('wrapKey', algorithm, wrappingKey, exported));
    const json = JSON.stringify(exported);
    // AES-KW takes whole blocks of eight bytes.
    const length = normalize(algorithm).name === 'AES-KW' ? Math.ceil(json.length / 8) * 8 : 0;
    return own(crypt('wrapKey', algorithm, wrappingKey, encode(json.padEnd(length))));
  },

  async unwrapKey(format: unknown, wrapped: unknown, key: unknown, algorithm: unknown, ...newKey: NewKey) {
    const bytes = crypt('unwrapKey', algorithm, key, bufferSource('wrappedKey', wrapped));
    return importKey(
      format,
      format === 'jwk' ? failingAs('DataError', () => parseJson(decode(bytes))) : bytes,
      ...newKey,
    );
  },
};
