/** Implements Web Crypto's encryption, decryption and key wrapping, for AES and RSA-OAEP. */
import { createCipheriv, createDecipheriv } from '../crypto-ciphers.ts';
import { type KeyObject, privateDecrypt, publicEncrypt } from '../crypto-keys.ts';
import { concat, decode, encode } from '../support/bytes.ts';
import {
  type Algorithm,
  normalizeForUsage,
  operationError,
  requireBytes,
  requireHash,
  requireParameter,
  withDomError,
} from './algorithms.ts';
import { requireKeyUsage } from './key.ts';

type Mode = (key: KeyObject, algorithm: Algorithm, data: Uint8Array, encrypts: boolean) => Uint8Array;
type CipherUsage = 'encrypt' | 'decrypt' | 'wrapKey' | 'unwrapKey';
type Cipher = ReturnType<typeof createCipheriv>;

const BLOCK_BYTES = 16;
const KEY_WRAP_IV = new Uint8Array(8).fill(0xa6);

function createCipher(mode: string, key: KeyObject, iv: Uint8Array, encrypts: boolean, authTagLength?: number): Cipher {
  const bits = Number(key.symmetricKeySize) * 8;
  const name = mode === 'wrap' ? `id-aes${bits}-wrap` : `aes-${bits}-${mode}`;
  return withDomError('OperationError', () =>
    (encrypts ? createCipheriv : createDecipheriv)(name, key, iv, { authTagLength }),
  );
}

const runCipher = (cipher: Cipher, data: Uint8Array) =>
  withDomError('OperationError', () => concat([cipher.update(data) as Buffer, cipher.final() as Buffer]));

const gcm: Mode = (key, algorithm, data, encrypts) => {
  const { tagLength = 128, additionalData } = algorithm;
  if (![32, 64, 96, 104, 112, 120, 128].includes(Number(tagLength)))
    throw operationError(`${tagLength} is not a valid AES-GCM tag length`);
  const size = Number(tagLength) / 8;
  const cipher = createCipher('gcm', key, requireBytes(algorithm, 'iv'), encrypts, size);
  if (additionalData !== undefined) cipher.setAAD(requireBytes(algorithm, 'additionalData'));
  if (encrypts) return concat([runCipher(cipher, data), cipher.getAuthTag()]);
  if (data.length < size) throw operationError('The provided data is too small.');
  return runCipher(cipher.setAuthTag(data.subarray(-size)), data.subarray(0, -size));
};

/** OpenSSL increments the whole counter block. Web Crypto increments only its last `length` bits, which wrap. */
const ctr: Mode = (key, algorithm, data) => {
  const [counter, length] = [requireBytes(algorithm, 'counter'), Number(requireParameter(algorithm, 'length'))];
  if (counter.length !== BLOCK_BYTES) throw operationError('algorithm.counter must contain exactly 16 bytes');
  if (!(length >= 1 && length <= 128)) throw operationError('AES-CTR algorithm.length must be between 1 and 128');
  const [start, range] = [BigInt(`0x${decode(counter, 'hex')}`), 1n << BigInt(length)];
  if (Math.ceil(data.length / BLOCK_BYTES) > range) throw operationError('The counter would repeat.');
  const bytesBeforeWrap = Number(range - (start % range)) * BLOCK_BYTES;
  const first = runCipher(createCipher('ctr', key, counter, true), data.subarray(0, bytesBeforeWrap));
  if (data.length <= bytesBeforeWrap) return first;
  const wrapped = encode((start - (start % range)).toString(16).padStart(BLOCK_BYTES * 2, '0'), 'hex');
  return concat([first, runCipher(createCipher('ctr', key, wrapped, true), data.subarray(bytesBeforeWrap))]);
};

const AES_MODES: Record<string, Mode> = {
  'AES-GCM': gcm,
  'AES-CTR': ctr,
  'AES-CBC': (key, algorithm, data, encrypts) =>
    runCipher(createCipher('cbc', key, requireBytes(algorithm, 'iv'), encrypts), data),
  'AES-KW': (key, _, data, encrypts) => runCipher(createCipher('wrap', key, KEY_WRAP_IV, encrypts), data),
};

export function encryptOrDecrypt(usage: CipherUsage, identifier: unknown, key: unknown, data: Uint8Array) {
  const algorithm = normalizeForUsage(usage, identifier);
  const { object, algorithm: keyAlgorithm } = requireKeyUsage(key, usage, algorithm);
  const encrypts = usage === 'encrypt' || usage === 'wrapKey';
  const mode = AES_MODES[algorithm.name];
  if (mode) return mode(object, algorithm, data, encrypts);
  const oaepLabel = algorithm.label === undefined ? undefined : requireBytes(algorithm, 'label');
  const options = { key: object, oaepHash: requireHash(keyAlgorithm), oaepLabel };
  return withDomError('OperationError', () => (encrypts ? publicEncrypt : privateDecrypt)(options, data));
}
