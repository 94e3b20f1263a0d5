/** Signatures, and encryption with RSA. */
import type { RsaOperation, Signing } from '../../../worker/services/keys.ts';
import { service } from '../../core/api.ts';
import { LazyTransform, step } from '../crypto.ts';
import { concat, dataToBytes, textOrBuffer, toBuffer } from '../support/bytes.ts';
import { checkString, codedError } from '../support/errors.ts';
import { base64, bytesOf, later } from './arguments.ts';
import { sourceOf } from './key-objects.ts';

function signingOf(algorithm: string | null | undefined, key: unknown): Signing {
  if (!key) throw codedError(Error, 'ERR_CRYPTO_SIGN_KEY_REQUIRED', 'No key provided to sign');
  const { padding, saltLength, dsaEncoding } = Object(key);
  return { algorithm: algorithm ?? undefined, key: sourceOf(key), padding, saltLength, dsaEncoding };
}

const nowOrLater = <Value>(callback: unknown, work: () => Value) =>
  callback === undefined ? work() : later(callback, () => [work()]);

export const sign = (algorithm: string | null, data: unknown, key: unknown, callback?: unknown) =>
  nowOrLater(callback, () => toBuffer(service('sign', signingOf(algorithm, key), bytesOf('data', data)).bytes));

export const verify = (algorithm: string | null, data: unknown, key: unknown, given: unknown, callback?: unknown) =>
  nowOrLater(callback, () => {
    const signature = base64(bytesOf('signature', given));
    return service('verify', { ...signingOf(algorithm, key), signature }, bytesOf('data', data)).value;
  });

/** The key comes last, so the message is kept until then. */
class Message extends LazyTransform {
  readonly #algorithm: string;
  #chunks: Uint8Array[] | undefined = [];

  constructor(algorithm: unknown, options?: object) {
    super(options);
    checkString('algorithm', algorithm);
    this.#algorithm = algorithm;
    try {
      service('hashWhole', algorithm, '');
    } catch {
      throw codedError(TypeError, 'ERR_CRYPTO_INVALID_DIGEST', 'Invalid digest');
    }
  }

  update(data: unknown, encoding?: string): this {
    this.#open().push(dataToBytes('data', data, encoding).slice());
    return this;
  }

  _transform(chunk: unknown, encoding: string, done: () => void): void {
    step(done, () => this.update(chunk, encoding));
  }

  protected finish(): [algorithm: string, data: Uint8Array] {
    const data = concat(this.#open());
    this.#chunks = undefined;
    return [this.#algorithm, data];
  }

  #open(): Uint8Array[] {
    if (!this.#chunks) throw codedError(Error, 'ERR_CRYPTO_INVALID_STATE', 'Not initialised');
    return this.#chunks;
  }
}

export class Sign extends Message {
  sign(key: unknown, encoding?: string): string | Buffer {
    return textOrBuffer(sign(...this.finish(), key) as Buffer, encoding);
  }
}

export class Verify extends Message {
  verify(key: unknown, signature: unknown, encoding?: string): boolean {
    return verify(...this.finish(), key, bytesOf('signature', signature, encoding)) === true;
  }
}

export const createSign = (algorithm: unknown, options?: object) => new Sign(algorithm, options);
export const createVerify = (algorithm: unknown, options?: object) => new Verify(algorithm, options);

const rsa = (operation: RsaOperation) => (key: unknown, data: unknown) => {
  const { padding, oaepHash, oaepLabel: label, encoding } = Object(key);
  const oaepLabel = label === undefined ? undefined : base64(bytesOf('key.oaepLabel', label, encoding));
  const options = { operation, key: sourceOf(key), padding, oaepHash, oaepLabel };
  return toBuffer(service('rsa', options, bytesOf('buffer', data, encoding)).bytes);
};

export const publicEncrypt = rsa('publicEncrypt');
export const privateDecrypt = rsa('privateDecrypt');
export const privateEncrypt = rsa('privateEncrypt');
export const publicDecrypt = rsa('publicDecrypt');
