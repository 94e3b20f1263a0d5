/** Implements key agreement: `crypto.diffieHellman` and `crypto.ECDH`. */
import type { PointFormat } from '../../../worker/services/keys.ts';
import { callWorker } from '../../core/api.ts';
import { toBuffer, toStringOrBuffer } from '../support/bytes.ts';
import { codedError, invalidValueError, validateString } from '../support/errors.ts';
import { returnOrCallBack, toBase64, toBytes } from './arguments.ts';
import { KeyObject } from './key-objects.ts';

function requireKeyHandle(name: string, key: unknown, expectedType?: string): number {
  if (!(key instanceof KeyObject)) throw invalidValueError(`options.${name}`, key);
  return KeyObject.handleOf(key, expectedType);
}

export function diffieHellman({ privateKey, publicKey }: Record<string, unknown>, callback?: unknown) {
  const privateHandle = requireKeyHandle('privateKey', privateKey, 'private');
  const publicHandle = requireKeyHandle('publicKey', publicKey);
  return returnOrCallBack(callback, () => toBuffer(callWorker('diffieHellman', [privateHandle, publicHandle]).bytes));
}

export class ECDH {
  readonly #curve: string;
  #privateKey: Uint8Array | undefined;

  constructor(curve: unknown) {
    validateString('curve', curve);
    // Called only because it throws for an unknown curve.
    callWorker('ecdhScalar', curve);
    this.#curve = curve;
  }

  static convertKey(key: unknown, curve: string, inputEncoding?: string, encoding?: string, format?: PointFormat) {
    const { bytes } = callWorker('convertPoint', { curve, format }, toBytes('key', key, inputEncoding));
    return toStringOrBuffer(bytes, encoding);
  }

  generateKeys(encoding?: string, format?: PointFormat): string | Buffer {
    this.#privateKey = callWorker('ecdhScalar', this.#curve).bytes;
    return this.getPublicKey(encoding, format);
  }

  setPrivateKey(key: unknown, encoding?: string): this {
    this.#privateKey = callWorker('ecdhScalar', this.#curve, toBytes('key', key, encoding)).bytes;
    return this;
  }

  getPrivateKey(encoding?: string): string | Buffer {
    return toStringOrBuffer(this.#requirePrivateKey().slice(), encoding);
  }

  getPublicKey(encoding?: string, format?: PointFormat): string | Buffer {
    const { bytes } = callWorker('ecdhPoint', { curve: this.#curve, format }, this.#requirePrivateKey());
    return toStringOrBuffer(bytes, encoding);
  }

  computeSecret(key: unknown, inputEncoding?: string, encoding?: string): string | Buffer {
    const point = toBase64(toBytes('key', key, inputEncoding));
    const { bytes } = callWorker('ecdhSecret', { curve: this.#curve, point }, this.#requirePrivateKey());
    return toStringOrBuffer(bytes, encoding);
  }

  #requirePrivateKey(): Uint8Array {
    if (!this.#privateKey) throw codedError(Error, 'ERR_CRYPTO_OPERATION_FAILED', 'Failed to get ECDH private key');
    return this.#privateKey;
  }
}

export const createECDH = (curve: unknown) => new ECDH(curve);
