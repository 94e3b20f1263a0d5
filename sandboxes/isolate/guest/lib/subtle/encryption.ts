import { createCipheriv, createDecipheriv } from '../crypto-ciphers.ts';
import { type KeyObject, privateDecrypt, publicEncrypt } from '../crypto-keys.ts';
import { concat, decode, encode } from '../support/bytes.ts';
import { domError } from '../support/errors.ts';
import { type Algorithm, bytesIn, failingAs, hashOf, normalizeFor, required } from './algorithms.ts';
import { usable } from './key.ts';

type Mode = (key: KeyObject, algorithm: Algorithm, data: Uint8Array, encrypts: boolean) => Uint8Array;
type Cipher = ReturnType<typeof createCipheriv>;

const BLOCK = 16;
const KEY_WRAP_IV = new Uint8Array(8).fill(0xa6);
const refuse = (message: string) => domError('OperationError', message);

function open(mode: string, key: KeyObject, iv: Uint8Array, encrypts: boolean, authTagLength?: number): Cipher {
  const bits = Number(key.symmetricKeySize) * 8;
  const name = mode === 'wrap' ? `id-aes${bits}-wrap` : `aes-${bits}-${mode}`;
  return failingAs('OperationError', () =>
    (encrypts ? createCipheriv : createDecipheriv)(name, key, iv, { authTagLength }),
  );
}

const run = (cipher: Cipher, data: Uint8Array) =>
  failingAs('OperationError', () => concat([cipher.update(data) as Buffer, cipher.final() as Buffer]));

const gcm: Mode = (key, algorithm, data, encrypts) => {
  const { tagLength = 128, additionalData } = algorithm;
  if (![32, 64, 96, 104, 112, 120, 128].includes(Number(tagLength))) {
    throw refuse(`${tagLength} is not a valid AES-GCM tag length`);
  }
  const size = Number(tagLength) / 8;
  const cipher = open('gcm', key, bytesIn(algorithm, 'iv'), encrypts, size);
  if (additionalData !== undefined) cipher.setAAD(bytesIn(algorithm, 'additionalData'));
  if (encrypts) return concat([run(cipher, data), cipher.getAuthTag()]);
  if (data.length < size) throw refuse('The provided data is too small.');
  return run(cipher.setAuthTag(data.subarray(-size)), data.subarray(0, -size));
};

/** OpenSSL counts in the whole block, and Web Crypto only in its last `length` bits, which wrap round to zero. */
const ctr: Mode = (key, algorithm, data) => {
  const [counter, length] = [bytesIn(algorithm, 'counter'), Number(required(algorithm, 'length'))];
  if (counter.length !== BLOCK) throw refuse('algorithm.counter must contain exactly 16 bytes');
  if (!(length >= 1 && length <= 128)) throw refuse('AES-CTR algorithm.length must be between 1 and 128');
  const [start, range] = [BigInt(`0x${decode(counter, 'hex')}`), 1n << BigInt(length)];
  if (Math.ceil(data.length / BLOCK) > range) throw refuse('The counter would repeat.');
  const room = Number(range - (start % range)) * BLOCK;
  const first = run(open('ctr', key, counter, true), data.subarray(0, room));
  if (data.length <= room) return first;
  const wrapped = encode((start - (start % range)).toString(16).padStart(BLOCK * 2, '0'), 'hex');
  return concat([first, run(open('ctr', key, wrapped, true), data.subarray(room))]);
};

const AES_MODES: Record<string, Mode> = {
  'AES-GCM': gcm,
  'AES-CTR': ctr,
  'AES-CBC': (key, algorithm, data, encrypts) => run(open('cbc', key, bytesIn(algorithm, 'iv'), encrypts), data),
  'AES-KW': (key, _, data, encrypts) => run(open('wrap', key, KEY_WRAP_IV, encrypts), data),
};

export function crypt(
  usage: 'encrypt' | 'decrypt' | 'wrapKey' | 'unwrapKey',
  given: unknown,
  key: unknown,
  data: Uint8Array,
) {
  const algorithm = normalizeFor(usage, given);
  const { object, algorithm: ofKey } = usable(key, usage, algorithm);
  const encrypts = usage === 'encrypt' || usage === 'wrapKey';
  const mode = AES_MODES[algorithm.name];
  if (mode) return mode(object, algorithm, data, encrypts);
  const oaepLabel = algorithm.label === undefined ? undefined : bytesIn(algorithm, 'label');
  const options = { key: object, oaepHash: hashOf(ofKey), oaepLabel };
  return failingAs('OperationError', () => (encrypts ? publicEncrypt : privateDecrypt)(options, data));
}
