/** Implements `crypto.Hash` and `crypto.Hmac`. Their state is in the worker, so the input is not buffered here. */
import type { OneShotDigestOptions } from 'node:crypto';
import { callWorker } from '../../core/api.ts';
import { dataToBytes, isEncoding, isUtf8, toBuffer, toStringOrBuffer } from '../support/bytes.ts';
import { codedError, invalidValueError, validateString } from '../support/errors.ts';
import { toSecretBytes } from './arguments.ts';
import { LazyTransform, runStreamStep } from './lazy-transform.ts';

const finalizedError = () => codedError(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');

class Digest extends LazyTransform {
  #handle: number | undefined;
  /** The digest computed when the stream ended, which `digest()` may still return once. */
  #result: Uint8Array | undefined;

  constructor(handle: number, options?: object) {
    super(options);
    this.#handle = handle;
  }

  static handleOf(digest: Digest): number {
    if (digest.#handle === undefined) throw finalizedError();
    return digest.#handle;
  }

  update(data: unknown, inputEncoding?: string): this {
    const encoding = isEncoding(inputEncoding) ? inputEncoding : 'utf8';
    const body = typeof data === 'string' && isUtf8(encoding) ? data : dataToBytes('data', data, encoding);
    callWorker('updateHash', Digest.handleOf(this), body);
    return this;
  }

  digest(encoding?: string): string | Buffer {
    const bytes = this.#result ?? (this.#handle === undefined ? this.digestAgain() : this.#finish());
    this.#result = undefined;
    return toStringOrBuffer(bytes, isEncoding(encoding) ? encoding : undefined);
  }

  protected digestAgain(): Uint8Array {
    throw finalizedError();
  }

  _transform(chunk: unknown, encoding: string, done: () => void): void {
    runStreamStep(done, () => this.update(chunk, encoding));
  }

  _flush(done: () => void): void {
    runStreamStep(done, () => {
      this.#result = this.#handle === undefined ? undefined : this.#finish();
      if (this.#result) this.push(toBuffer(this.#result.slice()));
    });
  }

  #finish(): Uint8Array {
    const { bytes } = callWorker('digestHash', Digest.handleOf(this));
    this.#handle = undefined;
    return bytes;
  }
}

export class Hash extends Digest {
  constructor(algorithm: unknown, options?: { outputLength?: number }) {
    const isCopy = typeof algorithm === 'object' && algorithm instanceof Hash;
    if (!isCopy) validateString('algorithm', algorithm);
    const { value } = isCopy
      ? callWorker('copyHash', Digest.handleOf(algorithm))
      : callWorker('openHash', { algorithm: algorithm as string, outputLength: options?.outputLength });
    super(value, options);
  }

  copy(): Hash {
    return new Hash(this);
  }
}

// The bundler renames a class that mentions itself.
Object.defineProperty(Hash, 'name', { value: 'Hash' });

export class Hmac extends Digest {
  constructor(algorithm: unknown, key: unknown, options?: { encoding?: string }) {
    validateString('hmac', algorithm);
    super(callWorker('openHmac', algorithm, toSecretBytes('key', key, options?.encoding)).value, options);
  }

  /** In Node, a second `digest()` of an HMAC returns an empty result instead of throwing. */
  protected override digestAgain(): Uint8Array {
    return new Uint8Array(0);
  }
}

export function hash(algorithm: unknown, data: unknown, options?: string | OneShotDigestOptions) {
  validateString('algorithm', algorithm);
  const { outputEncoding = 'hex', outputLength } = typeof options === 'object' ? options : { outputEncoding: options };
  if (outputEncoding !== 'buffer' && !isEncoding(outputEncoding))
    throw invalidValueError('outputEncoding', outputEncoding);
  if (outputLength !== undefined) return new Hash(algorithm, { outputLength }).update(data).digest(outputEncoding);
  const body = typeof data === 'string' ? data : dataToBytes('input', data);
  return toStringOrBuffer(callWorker('hashOneShot', algorithm, body).bytes, outputEncoding);
}

/** Compares in constant time, as far as JavaScript can guarantee that. */
export function constantTimeEqual(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.reduce((difference, byte, index) => difference | (byte ^ (b[index] ?? 0)), 0) === 0;
}
