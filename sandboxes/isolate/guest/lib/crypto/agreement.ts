/** Key agreement. */
import type { PointFormat } from '../../../worker/services/keys.ts';
import { service } from '../../core/api.ts';
import { textOrBuffer, toBuffer } from '../support/bytes.ts';
import { checkString, codedError, invalidValue } from '../support/errors.ts';
import { base64, bytesOf, later } from './arguments.ts';
import { KeyObject } from './key-objects.ts';

function handleIn(name: string, key: unknown, wanted?: string): number {
  if (!(key instanceof KeyObject)) throw invalidValue(`options.${name}`, key);
  return KeyObject.handleOf(key, wanted);
}

export function diffieHellman({ privateKey, publicKey }: Record<string, unknown>, callback?: unknown) {
  const handles: [number, number] = [handleIn('privateKey', privateKey, 'private'), handleIn('publicKey', publicKey)];
  const agree = () => toBuffer(service('agree', handles).bytes);
  return callback === undefined ? agree() : later(callback, () => [agree()]);
}

export class ECDH {
  readonly #curve: string;
  #scalar: Uint8Array | undefined;

  constructor(curve: unknown) {
    checkString('curve', curve);
    // This refuses an unknown curve.
    service('ecdhScalar', curve);
    this.#curve = curve;
  }

  static convertKey(key: unknown, curve: string, inputEncoding?: string, encoding?: string, format?: PointFormat) {
    return textOrBuffer(service('convertPoint', { curve, format }, bytesOf('key', key, inputEncoding)).bytes, encoding);
  }

  generateKeys(encoding?: string, format?: PointFormat): string | Buffer {
    this.#scalar = service('ecdhScalar', this.#curve).bytes;
    return this.getPublicKey(encoding, format);
  }

  setPrivateKey(key: unknown, encoding?: string): this {
    this.#scalar = service('ecdhScalar', this.#curve, bytesOf('key', key, encoding)).bytes;
    return this;
  }

  getPrivateKey(encoding?: string): string | Buffer {
    return textOrBuffer(this.#known().slice(), encoding);
  }

  getPublicKey(encoding?: string, format?: PointFormat): string | Buffer {
    return textOrBuffer(service('ecdhPoint', { curve: this.#curve, format }, this.#known()).bytes, encoding);
  }

  computeSecret(key: unknown, inputEncoding?: string, encoding?: string): string | Buffer {
    const point = base64(bytesOf('key', key, inputEncoding));
    return textOrBuffer(service('ecdhSecret', { curve: this.#curve, point }, this.#known()).bytes, encoding);
  }

  #known(): Uint8Array {
    if (!this.#scalar) throw codedError(Error, 'ERR_CRYPTO_OPERATION_FAILED', 'Failed to get ECDH private key');
    return this.#scalar;
  }
}

export const createECDH = (curve: unknown) => new ECDH(curve);
