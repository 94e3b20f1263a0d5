/** Implements Web Crypto with synchronous `crypto` functions. Node's own uses threads that could outlive the call. */
import { parseJson } from '../../../../src/json.ts';
import { callWorker, notProvided } from '../core/api.ts';
import { constantTimeEqual, Hmac } from './crypto.ts';
import { createPublicKey, sign, verify } from './crypto-keys.ts';
import {
  normalizeAlgorithm,
  normalizeForUsage,
  normalizeHashName,
  requireHash,
  requireParameter,
  withDomError,
} from './subtle/algorithms.ts';
import { derive, generateKey, getSecretLength } from './subtle/creation.ts';
import { encryptOrDecrypt } from './subtle/encryption.ts';
import { exportKey, importKey } from './subtle/formats.ts';
import { getKeyState, requireKeyUsage, toCryptoKey } from './subtle/key.ts';
import { decode, encode, requireBinary } from './support/bytes.ts';

export { CryptoKey } from './subtle/key.ts';
export { toCryptoKey };
export const getKeyObject = (key: unknown) => getKeyState(key).object;

type AlgorithmAndKey = [algorithm: unknown, key: unknown];
type NewKeyArguments = [algorithm: unknown, extractable: unknown, usages: unknown];

const PSS_PADDING = 6;
const copyToArrayBuffer = (bytes: Uint8Array): ArrayBuffer => new Uint8Array(bytes).buffer;

/** Returns the hash and the key options to pass to `crypto.sign` or `crypto.verify`. */
function getSigningOptions(usage: 'sign' | 'verify', ...[identifier, key]: AlgorithmAndKey) {
  const algorithm = normalizeForUsage(usage, identifier);
  const { name } = algorithm;
  const { object, algorithm: keyAlgorithm } = requireKeyUsage(key, usage, algorithm);
  const hash = name.startsWith('Ed') ? null : requireHash(name === 'ECDSA' ? algorithm : keyAlgorithm);
  const pss = name === 'RSA-PSS' && { padding: PSS_PADDING, saltLength: requireParameter(algorithm, 'saltLength') };
  if (algorithm.context !== undefined) throw notProvided('The context of a signature');
  return { hash, isMac: name === 'HMAC', options: { key: object, dsaEncoding: 'ieee-p1363', ...pss } };
}

const computeHmac = (hash: unknown, key: unknown, data: Uint8Array) =>
  new Hmac(hash, key).update(data).digest() as Buffer;

export const methods = {
  digest: async (algorithm: unknown, data: unknown) =>
    copyToArrayBuffer(callWorker('hashOneShot', normalizeHashName(algorithm), requireBinary('data', data)).bytes),

  async sign(algorithm: unknown, key: unknown, rawData: unknown) {
    const { hash, isMac, options } = getSigningOptions('sign', algorithm, key);
    const data = requireBinary('data', rawData);
    if (isMac) return copyToArrayBuffer(computeHmac(hash, options.key, data));
    return copyToArrayBuffer(withDomError('OperationError', () => sign(hash, data, options) as Buffer));
  },

  async verify(algorithm: unknown, key: unknown, rawSignature: unknown, rawData: unknown) {
    const { hash, isMac, options } = getSigningOptions('verify', algorithm, key);
    const [signature, data] = [requireBinary('signature', rawSignature), requireBinary('data', rawData)];
    if (isMac) return constantTimeEqual(computeHmac(hash, options.key, data), signature);
    return withDomError('OperationError', () => verify(hash, data, options, signature));
  },

  encrypt: async (algorithm: unknown, key: unknown, data: unknown) =>
    copyToArrayBuffer(encryptOrDecrypt('encrypt', algorithm, key, requireBinary('data', data))),
  decrypt: async (algorithm: unknown, key: unknown, data: unknown) =>
    copyToArrayBuffer(encryptOrDecrypt('decrypt', algorithm, key, requireBinary('data', data))),

  generateKey: async (...newKey: NewKeyArguments) => generateKey(...newKey),
  deriveBits: async (algorithm: unknown, key: unknown, length: number | null = null) =>
    copyToArrayBuffer(derive('deriveBits', algorithm, key, length)),
  deriveKey: async (algorithm: unknown, key: unknown, ...newKey: NewKeyArguments) =>
    importKey('raw', derive('deriveKey', algorithm, key, getSecretLength(normalizeAlgorithm(newKey[0]))), ...newKey),
  async getPublicKey(key: unknown, usages: unknown) {
    const { object, algorithm } = getKeyState(key);
    return toCryptoKey(createPublicKey(object), algorithm, true, usages);
  },

  importKey: async (format: unknown, data: unknown, ...newKey: NewKeyArguments) => importKey(format, data, ...newKey),
  async exportKey(format: unknown, key: unknown) {
    const exported = exportKey(format, key);
    return exported instanceof Uint8Array ? copyToArrayBuffer(exported) : exported;
  },

  async wrapKey(format: unknown, key: unknown, wrappingKey: unknown, algorithm: unknown) {
    const exported = exportKey(format, key);
    if (exported instanceof Uint8Array)
      return copyToArrayBuffer(encryptOrDecrypt('wrapKey', algorithm, wrappingKey, exported));
    const json = JSON.stringify(exported);
    // AES-KW needs a multiple of eight bytes, so the JSON is padded with spaces.
    const length = normalizeAlgorithm(algorithm).name === 'AES-KW' ? Math.ceil(json.length / 8) * 8 : 0;
    return copyToArrayBuffer(encryptOrDecrypt('wrapKey', algorithm, wrappingKey, encode(json.padEnd(length))));
  },

  async unwrapKey(format: unknown, wrapped: unknown, key: unknown, algorithm: unknown, ...newKey: NewKeyArguments) {
    const bytes = encryptOrDecrypt('unwrapKey', algorithm, key, requireBinary('wrappedKey', wrapped));
    const data = format === 'jwk' ? withDomError('DataError', () => parseJson(decode(bytes))) : bytes;
    return importKey(format, data, ...newKey);
  },
};
