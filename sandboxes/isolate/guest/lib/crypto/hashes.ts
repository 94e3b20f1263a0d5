/** Hashes and HMACs. Their state is in the worker, so the data need not be kept. */
import { service } from '../../core/api.ts';
import { dataToBytes, isArrayBuffer, isEncoding, isUtf8, textOrBuffer, viewOf } from '../support/bytes.ts';
import { checkString, codedError } from '../support/errors.ts';

export class Hash {
  #handle: number | undefined;

  constructor(handle: number) {
    this.#handle = handle;
  }

  update(data: unknown, given?: string): this {
    const encoding = isEncoding(given) ? given : 'utf8';
    service(
      'feedHash',
      this.#open(),
      typeof data === 'string' && isUtf8(encoding) ? data : dataToBytes('data', data, encoding),
    );
    return this;
  }

  copy(): Hash {
    return new Hash(service('copyHash', this.#open()).value);
  }

  digest(encoding?: string): string | Buffer {
    const { bytes } = service('closeHash', this.#open());
    this.#handle = undefined;
    return textOrBuffer(bytes, isEncoding(encoding) ? encoding : undefined);
  }

  #open(): number {
    if (this.#handle === undefined) throw codedError(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');
    return this.#handle;
  }
}

export function createHash(algorithm: unknown, options?: { outputLength?: number }): Hash {
  checkString('algorithm', algorithm);
  return new Hash(service('openHash', { algorithm, outputLength: options?.outputLength }).value);
}

export function createHmac(algorithm: unknown, key: unknown, options?: { encoding?: string }): Hash {
  checkString('hmac', algorithm);
  const bytes = isArrayBuffer(key) ? viewOf(key) : dataToBytes('key', key, options?.encoding);
  return new Hash(service('openHmac', algorithm, bytes).value);
}

/** Takes the same time wherever the two differ, as far as JavaScript can promise that. */
export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.reduce((difference, byte, index) => difference | (byte ^ (b[index] ?? 0)), 0) === 0;
}
