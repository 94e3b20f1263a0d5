/** Implements `CryptoKey`: a KeyObject that is bound to one algorithm and a list of usages. */
import type { KeyObject } from '../crypto-keys.ts';
import { encode } from '../support/bytes.ts';
import { domError, illegalConstructorError, invalidTypeError, invalidValueError } from '../support/errors.ts';
import { defineWebInterface } from '../support/interfaces.ts';
import { type Algorithm, CURVES, normalizeAlgorithm, requireCurve, requireHash, TRAITS } from './algorithms.ts';

interface KeyState {
  object: KeyObject;
  algorithm: Algorithm;
  extractable: boolean;
  usages: string[];
}

const USAGES = ['encrypt', 'decrypt', 'sign', 'verify', 'deriveKey', 'deriveBits', 'wrapKey', 'unwrapKey'];
const states = new WeakMap<object, KeyState>();

export function getKeyState(key: unknown): KeyState {
  const state = states.get(key as object);
  if (!state) throw invalidTypeError('key', 'an instance of CryptoKey', key);
  return state;
}

export class CryptoKey {
  constructor() {
    throw illegalConstructorError();
  }

  get type(): string {
    return getKeyState(this).object.type;
  }

  get extractable(): boolean {
    return getKeyState(this).extractable;
  }

  get algorithm(): Algorithm {
    return getKeyState(this).algorithm;
  }

  get usages(): string[] {
    return [...getKeyState(this).usages];
  }
}
defineWebInterface(CryptoKey, ['type', 'extractable', 'algorithm', 'usages']);

export function validateUsages(keyUsages: unknown, allowed: string[], name: string): string[] {
  if (typeof keyUsages !== 'object' || !(Symbol.iterator in Object(keyUsages)))
    throw invalidTypeError('keyUsages', 'a sequence', keyUsages);
  const usages = [...new Set(keyUsages as Iterable<string>)];
  const unknown = usages.find((usage) => !USAGES.includes(usage));
  if (unknown !== undefined) throw invalidValueError('keyUsages', unknown, 'must hold only values of KeyUsage');
  if (usages.every((usage) => allowed.includes(usage))) return USAGES.filter((usage) => usages.includes(usage));
  throw domError('SyntaxError', `Unsupported key usage for ${name} key`);
}

/** Builds a key's `algorithm` property. Throws if the key does not fit that algorithm. */
function describeKeyAlgorithm(object: KeyObject, algorithm: Algorithm): Algorithm {
  const { name } = algorithm;
  const { modulusLength, publicExponent = 0n, namedCurve } = object.asymmetricKeyDetails ?? {};
  const length = (object.symmetricKeySize ?? 0) * 8;
  if (object.asymmetricKeyType !== TRAITS[name]?.kind) throw domError('DataError', 'Invalid key type');
  if (name === 'HMAC') {
    if (length === 0) throw domError('DataError', 'Zero-length key is not supported');
    if ((algorithm.length ?? length) !== length) throw domError('DataError', 'Invalid key length');
    return { name, length, hash: { name: requireHash(algorithm) } };
  }
  if (name.startsWith('AES')) {
    if (![128, 192, 256].includes(length)) throw domError('DataError', 'Invalid key length');
    return { name, length };
  }
  if (modulusLength) {
    const digits = publicExponent.toString(16);
    const exponent = encode(digits.length % 2 ? `0${digits}` : digits, 'hex');
    return { name, modulusLength, publicExponent: exponent, hash: { name: requireHash(algorithm) } };
  }
  if (!namedCurve) return { name };
  if (CURVES[requireCurve(algorithm)] !== namedCurve) throw domError('DataError', 'Named curve mismatch');
  return { name, namedCurve: requireCurve(algorithm) };
}

export function toCryptoKey(object: KeyObject, params: unknown, extractable: unknown, keyUsages: unknown): CryptoKey {
  const algorithm = describeKeyAlgorithm(object, normalizeAlgorithm(params));
  const { name } = algorithm;
  const isPublic = object.type === 'public';
  const usages = validateUsages(keyUsages, TRAITS[name]?.[isPublic ? 'publicUsages' : 'usages'] ?? [], name);
  if (!isPublic && usages.length === 0)
    throw domError('SyntaxError', `Usages cannot be empty for a ${object.type} key.`);
  if (extractable && name.includes('KDF')) throw domError('SyntaxError', `${name} keys are not extractable`);
  const key: CryptoKey = Object.create(CryptoKey.prototype);
  states.set(key, { object, algorithm, extractable: Boolean(extractable), usages });
  return key;
}

export function requireKeyUsage(key: unknown, usage: string, { name }: Algorithm): KeyState {
  const state = getKeyState(key);
  if (state.algorithm.name !== name) throw domError('InvalidAccessError', 'Key algorithm mismatch');
  if (!state.usages.includes(usage)) throw domError('InvalidAccessError', `Unable to use this key to ${usage}`);
  return state;
}
