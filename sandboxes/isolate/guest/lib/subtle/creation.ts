/** Generates and derives Web Crypto keys. */
import { hkdfSync, pbkdf2Sync, randomBytes } from '../crypto.ts';
import { createSecretKey, diffieHellman, generateKeyPairSync, type KeyObject } from '../crypto-keys.ts';
import { domError } from '../support/errors.ts';
import {
  type Algorithm,
  normalizeAlgorithm,
  normalizeForUsage,
  operationError,
  requireBytes,
  requireCurve,
  requireHash,
  requireParameter,
  TRAITS,
  unknownAlgorithmError,
  withDomError,
} from './algorithms.ts';
import { getKeyState, requireKeyUsage, toCryptoKey, validateUsages } from './key.ts';

/** Returns a new secret key's length in bits. Null, for a key derivation algorithm, means all available bits. */
export function getSecretLength(algorithm: Algorithm): number | null {
  if (TRAITS[algorithm.name]?.kind) throw unknownAlgorithmError();
  if (algorithm.name.includes('KDF')) return null;
  // By default, an HMAC key is as long as one block of its hash.
  if (algorithm.name === 'HMAC')
    return Number(algorithm.length ?? (/-(1|256)$/.test(requireHash(algorithm)) ? 512 : 1024));
  const length = Number(requireParameter(algorithm, 'length'));
  if (![128, 192, 256].includes(length)) throw operationError('AES key length must be 128, 192, or 256 bits');
  return length;
}

function getKeyPairOptions(kind: string, algorithm: Algorithm) {
  if (kind === 'ec') return { namedCurve: requireCurve(algorithm) };
  if (kind !== 'rsa') return {};
  requireHash(algorithm);
  const publicExponent = requireBytes(algorithm, 'publicExponent').reduce((value, byte) => value * 256 + byte, 0);
  return { modulusLength: Number(requireParameter(algorithm, 'modulusLength')), publicExponent };
}

export function generateKey(identifier: unknown, extractable: unknown, requestedUsages: unknown) {
  const algorithm = normalizeAlgorithm(identifier);
  const { kind, usages: privateUsages = [], publicUsages = [] } = TRAITS[algorithm.name] ?? {};
  if (!kind) {
    const length = getSecretLength(algorithm);
    if (length === null) throw unknownAlgorithmError();
    return toCryptoKey(createSecretKey(randomBytes(length >> 3)), algorithm, extractable, requestedUsages);
  }
  const usages = validateUsages(requestedUsages, [...privateUsages, ...publicUsages], algorithm.name);
  const filterUsages = (allowed: string[]) => usages.filter((usage) => allowed.includes(usage));
  const options = getKeyPairOptions(kind, algorithm);
  const pair = withDomError('OperationError', () => generateKeyPairSync(kind, options));
  return {
    publicKey: toCryptoKey(pair.publicKey as KeyObject, algorithm, true, filterUsages(publicUsages)),
    privateKey: toCryptoKey(pair.privateKey as KeyObject, algorithm, extractable, filterUsages(privateUsages)),
  };
}

function deriveSharedSecret(algorithm: Algorithm, privateKey: KeyObject, length: number | null): Uint8Array {
  const { object: publicKey, algorithm: publicAlgorithm } = getKeyState(requireParameter(algorithm, 'public'));
  if (publicKey.type !== 'public' || publicAlgorithm.name !== algorithm.name)
    throw domError('InvalidAccessError', `algorithm.public must be a public ${algorithm.name} key`);
  if (publicKey.asymmetricKeyDetails?.namedCurve !== privateKey.asymmetricKeyDetails?.namedCurve)
    throw domError('InvalidAccessError', 'Named curve mismatch');
  const secret = withDomError('OperationError', () => diffieHellman({ privateKey, publicKey }) as Buffer);
  if (length === null) return secret;
  if (length > secret.length * 8) throw operationError('derived bit length is too small');
  // Clear the bits of the last byte that are beyond `length`.
  return secret.subarray(0, Math.ceil(length / 8)).map((byte, i) => byte & (0xff00 >> Math.min(8, length - i * 8)));
}

export function derive(usage: 'deriveBits' | 'deriveKey', identifier: unknown, key: unknown, length: number | null) {
  const algorithm = normalizeForUsage(usage, identifier);
  const { object } = requireKeyUsage(key, usage, algorithm);
  if (object.type !== 'secret') return deriveSharedSecret(algorithm, object, length);
  const [hash, salt] = [requireHash(algorithm), requireBytes(algorithm, 'salt')];
  if (length === null || length % 8 !== 0) throw operationError('length must be a multiple of 8');
  if (length === 0) return new Uint8Array(0);
  if (algorithm.name === 'HKDF') {
    const info = requireBytes(algorithm, 'info');
    return withDomError('OperationError', () => new Uint8Array(hkdfSync(hash, object, salt, info, length / 8)));
  }
  const iterations = Number(requireParameter(algorithm, 'iterations'));
  return withDomError('OperationError', () => pbkdf2Sync(object.export(), salt, iterations, length / 8, hash));
}
