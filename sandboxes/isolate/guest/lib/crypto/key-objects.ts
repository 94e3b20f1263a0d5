/** Implements `crypto.KeyObject`. A secret key's bytes are in the isolate. An asymmetric key stays in the worker. */
import type { JsonWebKey } from 'node:crypto';
import type { Encoding, KeyInfo, KeySource } from '../../../worker/services/keys.ts';
import { callWorker } from '../../core/api.ts';
import { constantTimeEqual } from '../crypto.ts';
import { decode, isBinary, toBuffer } from '../support/bytes.ts';
import { invalidTypeError, invalidValueError, validateObject } from '../support/errors.ts';
import { defineWebInterface } from '../support/interfaces.ts';
import { lazy } from '../support/lazy.ts';
import { isKey, toBase64, toBytes, wrongKeyTypeError } from './arguments.ts';

export type ExportOptions = Omit<Encoding, 'passphrase'> & { passphrase?: unknown; encoding?: string };

const toKeyEncoding = ({ format, type, cipher, passphrase, encoding }: ExportOptions): Encoding => ({
  format,
  type,
  cipher,
  passphrase:
    passphrase === undefined || passphrase === null ? undefined : toBase64(toBytes('passphrase', passphrase, encoding)),
});

export class KeyObject {
  readonly #material: Uint8Array | KeyInfo;

  constructor(material: Uint8Array | KeyInfo) {
    if (typeof material !== 'object') throw invalidValueError('type', material);
    this.#material = material;
  }

  static from(key: unknown): KeyObject {
    return lazy.subtle().getKeyObject(key);
  }

  static handleOf(key: KeyObject, expectedType = 'private or public'): number {
    if (!key.#asymmetric || !expectedType.includes(key.type)) throw wrongKeyTypeError(key.type, expectedType);
    return key.#asymmetric.handle;
  }

  get #asymmetric(): KeyInfo | undefined {
    return this.#material instanceof Uint8Array ? undefined : this.#material;
  }

  get type(): string {
    return this.#asymmetric?.type ?? 'secret';
  }

  get symmetricKeySize(): number | undefined {
    return this.#material instanceof Uint8Array ? this.#material.length : undefined;
  }

  get asymmetricKeyType(): string | undefined {
    return this.#asymmetric?.kind;
  }

  get asymmetricKeyDetails(): { modulusLength?: number; namedCurve?: string; publicExponent?: bigint } | undefined {
    const details = this.#asymmetric?.details;
    const exponent = details?.publicExponent;
    return details && Object.assign({ ...details } as object, exponent && { publicExponent: BigInt(exponent) });
  }

  export(options?: ExportOptions): string | Buffer | JsonWebKey {
    const material = this.#material;
    if (material instanceof Uint8Array) {
      if (options?.format === 'jwk') return { kty: 'oct', k: decode(material, 'base64url') };
      if ((options?.format ?? 'buffer') === 'buffer') return toBuffer(material.slice());
      throw invalidValueError('options.format', options?.format, "must be one of: undefined, 'buffer', 'jwk'");
    }
    validateObject('options', options);
    const { value, bytes } = callWorker('exportKey', { handle: material.handle, ...toKeyEncoding(options) });
    return value ?? toBuffer(bytes);
  }

  equals(other: unknown): boolean {
    if (!(other instanceof KeyObject)) throw invalidTypeError('otherKeyObject', 'an instance of KeyObject', other);
    if (other.type !== this.type) return false;
    if (this.type === 'secret') return constantTimeEqual(this.#material as Uint8Array, other.#material as Uint8Array);
    return callWorker('keysEqual', [KeyObject.handleOf(this), KeyObject.handleOf(other)]).value;
  }

  toCryptoKey(algorithm: unknown, extractable: unknown, usages: unknown): unknown {
    return lazy.subtle().toCryptoKey(this, algorithm, extractable, usages);
  }
}
defineWebInterface(KeyObject);

export const asKeyObject = (key: unknown): KeyObject => (key instanceof KeyObject ? key : KeyObject.from(key));

/** Accepts an asymmetric key in any of Node's forms: on its own, or as the `key` of an options object. */
export function toKeySource(keyInput: unknown): KeySource {
  const isBare = typeof keyInput !== 'object' || keyInput === null || isBinary(keyInput) || isKey(keyInput);
  const { key, ...options }: ExportOptions & { key?: unknown } = isBare ? { key: keyInput } : keyInput;
  if (isKey(key)) return { handle: KeyObject.handleOf(asKeyObject(key)) };
  if (options.format === 'jwk') return { jwk: (key ?? null) as JsonWebKey };
  return { data: toBase64(toBytes('key', key, options.encoding)), ...toKeyEncoding(options) };
}

export const createSecretKey = (key: unknown, encoding?: string) =>
  new KeyObject(toBytes('key', key, encoding).slice());
export const createPublicKey = (key: unknown) => new KeyObject(callWorker('importPublicKey', toKeySource(key)).value);
export const createPrivateKey = (key: unknown) => new KeyObject(callWorker('importPrivateKey', toKeySource(key)).value);
