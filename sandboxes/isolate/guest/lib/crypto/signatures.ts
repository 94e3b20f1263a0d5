/** Implements signing, verification and RSA encryption. */
import type { RsaOperation, SignRequest } from '../../../worker/services/keys.ts';
import { callWorker } from '../../core/api.ts';
import { LazyTransform, runStreamStep } from '../crypto.ts';
import { concat, dataToBytes, toBuffer, toStringOrBuffer } from '../support/bytes.ts';
import { codedError, validateString } from '../support/errors.ts';
import { returnOrCallBack, toBase64, toBytes } from './arguments.ts';
import { toKeySource } from './key-objects.ts';

function toSigningOptions(algorithm: string | null | undefined, key: unknown): SignRequest {
  if (!key) throw codedError(Error, 'ERR_CRYPTO_SIGN_KEY_REQUIRED', 'No key provided to sign');
  const { padding, saltLength, dsaEncoding } = Object(key);
  return { algorithm: algorithm ?? undefined, key: toKeySource(key), padding, saltLength, dsaEncoding };
}

export const sign = (algorithm: string | null, data: unknown, key: unknown, callback?: unknown) =>
  returnOrCallBack(callback, () =>
    toBuffer(callWorker('sign', toSigningOptions(algorithm, key), toBytes('data', data)).bytes),
  );

export const verify = (algorithm: string | null, data: unknown, key: unknown, signature: unknown, callback?: unknown) =>
  returnOrCallBack(callback, () => {
    const encoded = toBase64(toBytes('signature', signature));
    return callWorker('verify', { ...toSigningOptions(algorithm, key), signature: encoded }, toBytes('data', data))
      .value;
  });

/** The base of Sign and Verify. It buffers the message, because the key is only supplied at the end. */
class Message extends LazyTransform {
  readonly #algorithm: string;
  #chunks: Uint8Array[] | undefined = [];

  constructor(algorithm: unknown, options?: object) {
    super(options);
    validateString('algorithm', algorithm);
    this.#algorithm = algorithm;
    try {
      callWorker('hashOneShot', algorithm, '');
    } catch {
      throw codedError(TypeError, 'ERR_CRYPTO_INVALID_DIGEST', 'Invalid digest');
    }
  }

  update(data: unknown, encoding?: string): this {
    this.#requireChunks().push(dataToBytes('data', data, encoding).slice());
    return this;
  }

  _transform(chunk: unknown, encoding: string, done: () => void): void {
    runStreamStep(done, () => this.update(chunk, encoding));
  }

  protected finish(): [algorithm: string, data: Uint8Array] {
    const data = concat(this.#requireChunks());
    this.#chunks = undefined;
    return [this.#algorithm, data];
  }

  #requireChunks(): Uint8Array[] {
    if (!this.#chunks) throw codedError(Error, 'ERR_CRYPTO_INVALID_STATE', 'Not initialised');
    return this.#chunks;
  }
}

export class Sign extends Message {
  sign(key: unknown, encoding?: string): string | Buffer {
    return toStringOrBuffer(sign(...this.finish(), key) as Buffer, encoding);
  }
}

export class Verify extends Message {
  verify(key: unknown, signature: unknown, encoding?: string): boolean {
    return verify(...this.finish(), key, toBytes('signature', signature, encoding)) === true;
  }
}

export const createSign = (algorithm: unknown, options?: object) => new Sign(algorithm, options);
export const createVerify = (algorithm: unknown, options?: object) => new Verify(algorithm, options);

const createRsaFunction = (operation: RsaOperation) => (key: unknown, data: unknown) => {
  const { padding, oaepHash, oaepLabel: label, encoding } = Object(key);
  const oaepLabel = label === undefined ? undefined : toBase64(toBytes('key.oaepLabel', label, encoding));
  const options = { operation, key: toKeySource(key), padding, oaepHash, oaepLabel };
  return toBuffer(callWorker('rsa', options, toBytes('buffer', data, encoding)).bytes);
};

export const publicEncrypt = createRsaFunction('publicEncrypt');
export const privateDecrypt = createRsaFunction('privateDecrypt');
export const privateEncrypt = createRsaFunction('privateEncrypt');
export const publicDecrypt = createRsaFunction('publicDecrypt');
