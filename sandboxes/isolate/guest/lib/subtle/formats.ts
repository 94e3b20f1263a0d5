/** Imports and exports Web Crypto keys as raw bytes, DER or JSON Web Keys. */
import type { JsonWebKey } from 'node:crypto';
import { createPrivateKey, createPublicKey, createSecretKey, ECDH, type KeyObject } from '../crypto-keys.ts';
import { concat, decode, encode, requireBinary } from '../support/bytes.ts';
import { domError, invalidTypeError, invalidValueError } from '../support/errors.ts';
import {
  type Algorithm,
  CURVES,
  normalizeAlgorithm,
  requireCurve,
  requireHash,
  TRAITS,
  withDomError,
} from './algorithms.ts';
import { type CryptoKey, getKeyState, toCryptoKey } from './key.ts';

const FORMATS = ['raw', 'raw-secret', 'raw-public', 'spki', 'pkcs8', 'jwk'];
const JWK_PREFIXES: Record<string, string> = { HMAC: 'HS', 'RSASSA-PKCS1-v1_5': 'RS', 'RSA-PSS': 'PS' };

function normalizeFormat(format: unknown): string {
  if (!FORMATS.includes(String(format))) throw invalidValueError('format', format, 'must be a value of KeyFormat');
  return String(format).replace(/-.*/, '');
}

/** The `alg` of a JSON Web Key, for the algorithms that have one. */
function getJwkAlgorithm(algorithm: Algorithm): string | undefined {
  const { name, length, hash } = algorithm;
  if (name.startsWith('AES')) return `A${length}${name.slice('AES-'.length)}`;
  if (!hash) return name.startsWith('Ed') ? name : undefined;
  const [family, bits] = requireHash(algorithm).split('-');
  if (family !== 'SHA') return undefined;
  if (name === 'RSA-OAEP') return bits === '1' ? name : `${name}-${bits}`;
  return `${JWK_PREFIXES[name]}${bits}`;
}

function fromJwk(jwk: JsonWebKey, isSecret: boolean): KeyObject {
  if (!isSecret) return (jwk.d ? createPrivateKey : createPublicKey)({ key: jwk, format: 'jwk' });
  if (jwk.kty !== 'oct') throw new Error('Invalid JWK "kty" Parameter');
  return createSecretKey(jwk.k, 'base64url');
}

function fromPoint(bytes: Uint8Array, name: string, curve: string | undefined): KeyObject {
  if (!curve) return fromJwk({ kty: 'OKP', crv: name, x: decode(bytes, 'base64url') }, false);
  const point = (ECDH.convertKey(bytes, String(CURVES[curve])) as Buffer).subarray(1);
  const [x, y] = [point.subarray(0, point.length / 2), point.subarray(point.length / 2)];
  return fromJwk({ kty: 'EC', crv: curve, x: decode(x, 'base64url'), y: decode(y, 'base64url') }, false);
}

/** Checks the imported key against the restrictions that its JSON Web Key declares. */
function validateJwk({ use, key_ops: operations, ext, alg }: JsonWebKey, key: CryptoKey): void {
  const { algorithm, usages, extractable } = key;
  const wantedUse = TRAITS[algorithm.name]?.usages.includes('sign') ? 'sig' : 'enc';
  const names = [undefined, getJwkAlgorithm(algorithm) ?? alg, algorithm.name.startsWith('Ed') ? 'EdDSA' : undefined];
  const dataError = (message: string) => domError('DataError', message);
  if (usages.length > 0 && use !== undefined && use !== wantedUse) throw dataError('Invalid JWK "use" Parameter');
  if (Array.isArray(operations) && !usages.every((usage) => operations.includes(usage)))
    throw dataError('Key operations and usage mismatch');
  if (ext === false && extractable) throw dataError('JWK "ext" Parameter and extractable mismatch');
  if (!names.includes(alg)) throw dataError('JWK "alg" does not match the requested algorithm');
  if (algorithm.name === 'ECDSA' && alg !== undefined) {
    const bits = String(algorithm.namedCurve).slice('P-'.length).replace('521', '512');
    if (alg !== `ES${bits}`) throw dataError('JWK "alg" does not match the requested algorithm');
  }
}

export function importKey(type: unknown, data: unknown, rawAlgorithm: unknown, extractable: unknown, usages: unknown) {
  const [format, algorithm] = [normalizeFormat(type), normalizeAlgorithm(rawAlgorithm)];
  const { name } = algorithm;
  const kind = TRAITS[name]?.kind;
  const curve = kind === 'ec' ? requireCurve(algorithm) : undefined;
  const isSupported = format === 'raw' ? kind !== 'rsa' : format === 'jwk' ? !name.includes('KDF') : kind;
  if (!isSupported) throw domError('NotSupportedError', `Unable to import ${name} key with format ${format}`);

  if (format === 'jwk') {
    if (typeof data !== 'object' || data === null) throw invalidTypeError('keyData', 'a JsonWebKey', data);
    const object = withDomError('DataError', () => fromJwk(data as JsonWebKey, !kind));
    const key = toCryptoKey(object, algorithm, extractable, usages);
    validateJwk(data as JsonWebKey, key);
    return key;
  }
  const bytes = requireBinary('keyData', data);
  const object = withDomError('DataError', () => {
    if (format === 'raw') return kind ? fromPoint(bytes, name, curve) : createSecretKey(bytes);
    return (format === 'spki' ? createPublicKey : createPrivateKey)({ key: bytes, format: 'der', type: format });
  });
  return toCryptoKey(object, algorithm, extractable, usages);
}

export function exportKey(type: unknown, key: unknown): Uint8Array | JsonWebKey {
  const format = normalizeFormat(type);
  const { object, algorithm, extractable, usages } = getKeyState(key);
  if (algorithm.name.includes('KDF'))
    throw domError('NotSupportedError', `${algorithm.name} key export is not supported`);
  if (!extractable) throw domError('InvalidAccessError', 'key is not extractable');
  const toJwk = () => object.export({ format: 'jwk' }) as JsonWebKey;
  if (format === 'jwk') {
    const alg = getJwkAlgorithm(algorithm);
    return { key_ops: [...usages], ext: true, ...(alg && { alg }), ...toJwk() };
  }
  if (format === { secret: 'raw', public: 'spki', private: 'pkcs8' }[object.type]) {
    return object.export(format === 'raw' ? undefined : { format: 'der', type: format }) as Buffer;
  }
  if (format !== 'raw' || object.type !== 'public' || object.asymmetricKeyType === 'rsa')
    throw domError('NotSupportedError', `Unable to export ${algorithm.name} ${object.type} key using ${format} format`);
  const { x = '', y } = toJwk();
  // The prefix 4 marks an uncompressed point, which has both coordinates.
  return y ? concat([Uint8Array.of(4), encode(x, 'base64url'), encode(y, 'base64url')]) : encode(x, 'base64url');
}
