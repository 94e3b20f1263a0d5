/** New keys: drawn at random, or derived. */
import { hkdfSync, pbkdf2Sync, randomBytes } from '../crypto.ts';
import { createSecretKey, diffieHellman, generateKeyPairSync, type KeyObject } from '../crypto-keys.ts';
import { domError } from '../support/errors.ts';
import {
  type Algorithm,
  bytesIn,
  curveOf,
  failingAs,
  hashOf,
  normalize,
  normalizeFor,
  required,
  TRAITS,
  unrecognized,
} from './algorithms.ts';
import { checkUsages, stateOf, toCryptoKey, usable } from './key.ts';

const refuse = (message: string) => domError('OperationError', message);

/** How many bits a new secret key has. A key for a further derivation takes all that there are. */
export function secretLength(algorithm: Algorithm): number | null {
  if (TRAITS[algorithm.name]?.kind) throw unrecognized();
  if (algorithm.name.includes('KDF')) return null;
  // An HMAC's key is as long as a block of its hash.
  if (algorithm.name === 'HMAC') return Number(algorithm.length ?? (/-(1|256)$/.test(hashOf(algorithm)) ? 512 : 1024));
  const length = Number(required(algorithm, 'length'));
  if (![128, 192, 256].includes(length)) throw refuse('AES key length must be 128, 192, or 256 bits');
  return length;
}

function pairOptions(kind: string, algorithm: Algorithm) {
  if (kind === 'ec') return { namedCurve: curveOf(algorithm) };
  if (kind !== 'rsa') return {};
  hashOf(algorithm);
  const publicExponent = bytesIn(algorithm, 'publicExponent').reduce((value, byte) => value * 256 + byte, 0);
  return { modulusLength: Number(required(algorithm, 'modulusLength')), publicExponent };
}

export function generateKey(given: unknown, extractable: unknown, wanted: unknown) {
  const algorithm = normalize(given);
  const { kind, usages: privateUsages = [], publicUsages = [] } = TRAITS[algorithm.name] ?? {};
  if (!kind) {
    const length = secretLength(algorithm);
    if (length === null) throw unrecognized();
    return toCryptoKey(createSecretKey(randomBytes(length >> 3)), algorithm, extractable, wanted);
  }
  const usages = checkUsages(wanted, [...privateUsages, ...publicUsages], algorithm.name);
  const among = (allowed: string[]) => usages.filter((usage) => allowed.includes(usage));
  const options = pairOptions(kind, algorithm);
  const pair = failingAs('OperationError', () => generateKeyPairSync(kind, options));
  return {
    publicKey: toCryptoKey(pair.publicKey as KeyObject, algorithm, true, among(publicUsages)),
    privateKey: toCryptoKey(pair.privateKey as KeyObject, algorithm, extractable, among(privateUsages)),
  };
}

function agree(algorithm: Algorithm, privateKey: KeyObject, length: number | null): Uint8Array {
  const { object: publicKey, algorithm: theirs } = stateOf(required(algorithm, 'public'));
  if (publicKey.type !== 'public' || theirs.name !== algorithm.name) {
    throw domError('InvalidAccessError', `algorithm.public must be a public ${algorithm.name} key`);
  }
  if (publicKey.asymmetricKeyDetails?.namedCurve !== privateKey.asymmetricKeyDetails?.namedCurve) {
    throw domError('InvalidAccessError', 'Named curve mismatch');
  }
  const secret = failingAs('OperationError', () => diffieHellman({ privateKey, publicKey }) as Buffer);
  if (length === null) return secret;
  if (length > secret.length * 8) throw refuse('derived bit length is too small');
  // The bits past the length, in the last byte, are cleared.
  return secret.subarray(0, Math.ceil(length / 8)).map((byte, at) => byte & (0xff00 >> Math.min(8, length - at * 8)));
}

export function derive(
  usage: 'deriveBits' | 'deriveKey',
  given: unknown,
  key: unknown,
  length: number | null,
): Uint8Array {
  const algorithm = normalizeFor(usage, given);
  const { object } = usable(key, usage, algorithm);
  if (object.type !== 'secret') return agree(algorithm, object, length);
  const [hash, salt] = [hashOf(algorithm), bytesIn(algorithm, 'salt')];
  if (length === null || length % 8 !== 0) throw refuse('length must be a multiple of 8');
  if (length === 0) return new Uint8Array(0);
  if (algorithm.name === 'HKDF') {
    const info = bytesIn(algorithm, 'info');
    return failingAs('OperationError', () => new Uint8Array(hkdfSync(hash, object, salt, info, length / 8)));
  }
  const iterations = Number(required(algorithm, 'iterations'));
  return failingAs('OperationError', () => pbkdf2Sync(object.export(), salt, iterations, length / 8, hash));
}
