/**
 * Services for asymmetric keys. Node accepts keys in many forms, so each key is rebuilt here as bytes, a JSON Web Key
 * or a handle of this call. Nothing that a skill sends can then be interpreted as a path or as an OpenSSL engine's key.
 */
import type { JsonWebKey, KeyObject, PrivateKeyInput, PublicKeyInput, SigningOptions } from 'node:crypto';
import {
  asBytes,
  asString,
  type Base64,
  fromBase64,
  HandleTable,
  mapOptional,
  type Payload,
  pick,
  requireOneOf,
} from './arguments.ts';
import { crypto } from './openssl.ts';

const RSA_OPERATIONS = ['publicEncrypt', 'privateDecrypt', 'privateEncrypt', 'publicDecrypt'] as const;
const PAIR_OPTIONS = [
  ...(['modulusLength', 'publicExponent', 'divisorLength', 'namedCurve', 'paramEncoding'] as const),
  ...(['hashAlgorithm', 'mgf1HashAlgorithm', 'saltLength'] as const),
];

export interface Encoding {
  format?: string;
  type?: string;
  cipher?: string;
  passphrase?: Base64;
}
export type KeySource = { handle: number } | { jwk: JsonWebKey } | ({ data: Base64 } & Encoding);
export type PairOptions = Partial<Record<(typeof PAIR_OPTIONS)[number], string | number>>;
export type SignRequest = SigningOptions & { key: KeySource; algorithm?: string };
export type RsaOperation = (typeof RSA_OPERATIONS)[number];
export interface RsaOptions {
  key: KeySource;
  padding?: number;
  oaepHash?: string;
  oaepLabel?: Base64;
}
export interface KeyInfo {
  handle: number;
  type: string;
  kind?: string;
  /** JSON has no big integers, so the exponent is in decimal. */
  details: { publicExponent?: string; modulusLength?: number; namedCurve?: string };
}
export type PointFormat = 'compressed' | 'uncompressed' | 'hybrid';

/** Node validates the format and type names. The cast only satisfies its declarations. */
const toNodeEncoding = (encoding: Encoding) =>
  ({
    ...pick(encoding, ['format', 'type', 'cipher']),
    passphrase: mapOptional(encoding.passphrase, fromBase64),
  }) as { format: 'der'; type: 'pkcs1' };

export function keyServices() {
  const keys = new HandleTable<KeyObject>();

  function toKeyInput(source: KeySource): PrivateKeyInput & PublicKeyInput {
    if ('handle' in source) return { key: keys.get(source.handle) as never };
    if ('jwk' in source) return { key: source.jwk as never, format: 'jwk' as never };
    return { ...toNodeEncoding(source), key: fromBase64(source.data) };
  }

  const toSigningKey = (signing: SignRequest) => ({
    ...toKeyInput(signing.key),
    ...pick(signing, ['padding', 'saltLength', 'dsaEncoding']),
  });

  function storeKey(key: KeyObject): KeyInfo {
    const details = key.asymmetricKeyDetails;
    return {
      handle: keys.add(key),
      type: key.type,
      kind: key.asymmetricKeyType,
      details: { ...details, publicExponent: details?.publicExponent?.toString() },
    };
  }

  function createEcdh(curve: string, secret: Payload) {
    const ecdh = crypto().createECDH(asString(curve));
    if (secret === undefined) ecdh.generateKeys();
    else ecdh.setPrivateKey(asBytes(secret));
    return ecdh;
  }

  return {
    importPublicKey: (source: KeySource) => ({ value: storeKey(crypto().createPublicKey(toKeyInput(source))) }),
    importPrivateKey: (source: KeySource) => ({ value: storeKey(crypto().createPrivateKey(toKeyInput(source))) }),
    exportKey({ handle, ...encoding }: Encoding & { handle: number }): {
      value: string | JsonWebKey | undefined;
      bytes?: Buffer;
    } {
      const exported: unknown = keys.get(handle).export(toNodeEncoding(encoding));
      return Buffer.isBuffer(exported)
        ? { value: undefined, bytes: exported }
        : { value: exported as string | JsonWebKey };
    },
    keysEqual: ([first, second]: [number, number]) => ({ value: keys.get(first).equals(keys.get(second)) }),
    generateKeyPair({ kind, options }: { kind: string; options: PairOptions }) {
      const pair = crypto().generateKeyPairSync(asString(kind) as 'ed25519', pick(options, PAIR_OPTIONS) as object);
      return { value: { publicKey: storeKey(pair.publicKey), privateKey: storeKey(pair.privateKey) } };
    },

    sign: (signing: SignRequest, data: Payload) => ({
      bytes: crypto().sign(signing.algorithm, asBytes(data), toSigningKey(signing)),
    }),
    verify: (signing: SignRequest & { signature: Base64 }, data: Payload) => ({
      value: crypto().verify(signing.algorithm, asBytes(data), toSigningKey(signing), fromBase64(signing.signature)),
    }),
    rsa({ operation, ...options }: RsaOptions & { operation: RsaOperation }, data: Payload) {
      const oaepLabel = mapOptional(options.oaepLabel, fromBase64);
      const key = { ...toKeyInput(options.key), ...pick(options, ['padding', 'oaepHash']), oaepLabel };
      return { bytes: crypto()[requireOneOf(RSA_OPERATIONS, operation)](key as never, asBytes(data)) };
    },
    diffieHellman: ([privateHandle, publicHandle]: [number, number]) => ({
      bytes: crypto().diffieHellman({ privateKey: keys.get(privateHandle), publicKey: keys.get(publicHandle) }),
    }),

    curveNames: (_: null) => ({ value: crypto().getCurves() }),
    /** Validates a private key, or generates one if none is given. */
    ecdhScalar: (curve: string, scalar: Payload) => ({ bytes: createEcdh(curve, scalar).getPrivateKey() }),
    ecdhPoint: ({ curve, format }: { curve: string; format?: PointFormat }, scalar: Payload) => ({
      bytes: createEcdh(curve, scalar).getPublicKey(null, format),
    }),
    ecdhSecret: ({ curve, point }: { curve: string; point: Base64 }, scalar: Payload) => ({
      bytes: createEcdh(curve, scalar).computeSecret(fromBase64(point)),
    }),
    convertPoint: ({ curve, format }: { curve: string; format?: PointFormat }, point: Payload) => ({
      bytes: crypto().ECDH.convertKey(asBytes(point), asString(curve), undefined, undefined, format) as Buffer,
    }),
  };
}
