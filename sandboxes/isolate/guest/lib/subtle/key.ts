/** A CryptoKey is a key object, bound to one algorithm and to certain usages. */
import type { KeyObject } from '../crypto-keys.ts';
import { encode } from '../support/bytes.ts';
import { codedError, domError, invalidType, invalidValue } from '../support/errors.ts';
import { declareInterface, pick } from '../support/interfaces.ts';
import { type Algorithm, CURVES, curveOf, hashOf, normalize, TRAITS } from './algorithms.ts';

interface State {
  object: KeyObject;
  algorithm: Algorithm;
  extractable: boolean;
  usages: string[];
}

const USAGES = ['encrypt', 'decrypt', 'sign', 'verify', 'deriveKey', 'deriveBits', 'wrapKey', 'unwrapKey'];
const states = new WeakMap<object, State>();

export function stateOf(key: unknown): State {
  const state = states.get(key as object);
  if (!state) throw invalidType('key', 'an instance of CryptoKey', key);
  return state;
}

export class CryptoKey {
  constructor() {
    throw codedError(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
  }

  get type(): string {
    return stateOf(this).object.type;
  }

  get extractable(): boolean {
    return stateOf(this).extractable;
  }

  get algorithm(): Algorithm {
    return stateOf(this).algorithm;
  }

  get usages(): string[] {
    return [...stateOf(this).usages];
  }
}
declareInterface(CryptoKey, (key) => pick(key, ['type', 'extractable', 'algorithm', 'usages']));

export function checkUsages(given: unknown, allowed: string[], name: string): string[] {
  if (typeof given !== 'object' || !(Symbol.iterator in Object(given)))
    throw invalidType('keyUsages', 'a sequence', given);
  const usages = [...new Set(given as Iterable<string>)];
  const unknown = usages.find((usage) => !USAGES.includes(usage));
  if (unknown !== undefined) throw invalidValue('keyUsages', unknown, 'must hold only values of KeyUsage');
  if (usages.every((usage) => allowed.includes(usage))) return USAGES.filter((usage) => usages.includes(usage));
  throw domError('SyntaxError', `Unsupported key usage for ${name} key`);
}

/** The `algorithm` of a key. It also checks that the key is one for that algorithm. */
function describe(object: KeyObject, algorithm: Algorithm): Algorithm {
  const { name } = algorithm;
  const { modulusLength, publicExponent = 0n, namedCurve } = object.asymmetricKeyDetails ?? {};
  const length = (object.symmetricKeySize ?? 0) * 8;
  if (object.asymmetricKeyType !== TRAITS[name]?.kind) throw domError('DataError', 'Invalid key type');
  if (name === 'HMAC') {
    if (length === 0) throw domError('DataError', 'Zero-length key is not supported');
    if ((algorithm.length ?? length) !== length) throw domError('DataError', 'Invalid key length');
    return { name, length, hash: { name: hashOf(algorithm) } };
  }
  if (name.startsWith('AES')) {
    if (![128, 192, 256].includes(length)) throw domError('DataError', 'Invalid key length');
    return { name, length };
  }
  if (modulusLength) {
    const digits = publicExponent.toString(16);
    const exponent = encode(digits.length % 2 ? `0${digits}` : digits, 'hex');
    return { name, modulusLength, publicExponent: exponent, hash: { name: hashOf(algorithm) } };
  }
  if (!namedCurve) return { name };
  if (CURVES[curveOf(algorithm)] !== namedCurve) throw domError('DataError', 'Named curve mismatch');
  return { name, namedCurve: curveOf(algorithm) };
}

export function toCryptoKey(object: KeyObject, given: unknown, extractable: unknown, wanted: unknown): CryptoKey {
  const algorithm = describe(object, normalize(given));
  const { name } = algorithm;
  const isPublic = object.type === 'public';
  const usages = checkUsages(wanted, TRAITS[name]?.[isPublic ? 'publicUsages' : 'usages'] ?? [], name);
  if (!isPublic && usages.length === 0)
    throw domError('SyntaxError', `Usages cannot be empty for a ${object.type} key.`);
  if (extractable && name.includes('KDF')) throw domError('SyntaxError', `${name} keys are not extractable`);
  const key: CryptoKey = Object.create(CryptoKey.prototype);
  states.set(key, { object, algorithm, extractable: Boolean(extractable), usages });
  return key;
}

export function usable(key: unknown, usage: string, { name }: Algorithm): State {
  const state = stateOf(key);
  if (state.algorithm.name !== name) throw domError('InvalidAccessError', 'Key algorithm mismatch');
  if (!state.usages.includes(usage)) throw domError('InvalidAccessError', `Unable to use this key to ${usage}`);
  return state;
}
