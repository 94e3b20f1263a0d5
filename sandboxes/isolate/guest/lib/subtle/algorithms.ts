/** Lists the Web Crypto algorithms, and validates the algorithm objects that callers pass. */
import { notProvided } from '../../core/api.ts';
import { requireBinary } from '../support/bytes.ts';
import { codedError, domError } from '../support/errors.ts';

export interface Algorithm {
  name: string;
  [parameter: string]: unknown;
}
interface Traits {
  /** The valid usages of a secret or private key. */
  usages: string[];
  publicUsages?: string[];
  /** Node's name for the type of an asymmetric key. */
  kind?: string;
}

const signing = { usages: ['sign'], publicUsages: ['verify'] };
const deriving = { usages: ['deriveKey', 'deriveBits'] };
const agreeing = { ...deriving, publicUsages: [] };
const ciphering = { usages: ['encrypt', 'decrypt', 'wrapKey', 'unwrapKey'] };

export const TRAITS: Readonly<Record<string, Traits>> = {
  HMAC: { usages: ['sign', 'verify'] },
  'AES-CBC': ciphering,
  'AES-CTR': ciphering,
  'AES-GCM': ciphering,
  'AES-KW': { usages: ['wrapKey', 'unwrapKey'] },
  PBKDF2: deriving,
  HKDF: deriving,
  'RSASSA-PKCS1-v1_5': { ...signing, kind: 'rsa' },
  'RSA-PSS': { ...signing, kind: 'rsa' },
  'RSA-OAEP': { usages: ['decrypt', 'unwrapKey'], publicUsages: ['encrypt', 'wrapKey'], kind: 'rsa' },
  ECDSA: { ...signing, kind: 'ec' },
  ECDH: { ...agreeing, kind: 'ec' },
  Ed25519: { ...signing, kind: 'ed25519' },
  Ed448: { ...signing, kind: 'ed448' },
  X25519: { ...agreeing, kind: 'x25519' },
  X448: { ...agreeing, kind: 'x448' },
};
const HASHES = ['SHA-1', 'SHA-256', 'SHA-384', 'SHA-512', 'SHA3-256', 'SHA3-384', 'SHA3-512'];
/** These are experimental in Node, and not supported here. */
const EXPERIMENTAL = /^(ML-|Argon2|cSHAKE|KMAC|KT\d|TurboSHAKE|AES-OCB|ChaCha20)/i;
export const CURVES: Readonly<Record<string, string>> = {
  'P-256': 'prime256v1',
  'P-384': 'secp384r1',
  'P-521': 'secp521r1',
};

export const operationError = (message: string) => domError('OperationError', message);
export const unknownAlgorithmError = () => domError('NotSupportedError', 'Unrecognized algorithm name');

export function requireParameter(algorithm: object, parameter: string): unknown {
  const value = Reflect.get(algorithm, parameter);
  if (value !== undefined) return value;
  throw codedError(TypeError, 'ERR_MISSING_OPTION', `The algorithm's '${parameter}' is required.`);
}

/** Returns the caller's parameters, with the name in its standard letter case. It must be one of `names`. */
export function normalizeAlgorithm(identifier: unknown, names = Object.keys(TRAITS)): Algorithm {
  const algorithm = typeof identifier === 'object' && identifier !== null ? identifier : { name: identifier };
  const wanted = String(requireParameter(algorithm, 'name'));
  const name = names.find((known) => known.toUpperCase() === wanted.toUpperCase());
  if (name) return { ...algorithm, name };
  throw EXPERIMENTAL.test(wanted) ? notProvided(`The algorithm ${wanted} of crypto.subtle`) : unknownAlgorithmError();
}

export function normalizeForUsage(usage: string, identifier: unknown): Algorithm {
  const supports = (name: string) =>
    TRAITS[name]?.usages.includes(usage) || TRAITS[name]?.publicUsages?.includes(usage);
  return normalizeAlgorithm(identifier, Object.keys(TRAITS).filter(supports));
}

export const normalizeHashName = (identifier: unknown): string => normalizeAlgorithm(identifier, HASHES).name;
export const requireHash = (algorithm: object): string => normalizeHashName(requireParameter(algorithm, 'hash'));

export function requireCurve(algorithm: Algorithm): string {
  const curve = String(requireParameter(algorithm, 'namedCurve'));
  if (!Object.hasOwn(CURVES, curve)) throw domError('NotSupportedError', 'Unrecognized namedCurve');
  return curve;
}

export const requireBytes = (algorithm: Algorithm, name: string) =>
  requireBinary(name, requireParameter(algorithm, name));

/** Runs `work`, and rethrows any error as the DOMException `name`, as the standard requires. */
export function withDomError<Value>(name: 'OperationError' | 'DataError', work: () => Value): Value {
  try {
    return work();
  } catch (cause) {
    const message = name === 'DataError' ? 'Invalid keyData' : 'The operation failed for an operation-specific reason';
    throw Object.defineProperty(domError(name, message), 'cause', { value: cause, configurable: true });
  }
}
