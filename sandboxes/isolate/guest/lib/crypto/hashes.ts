/** Hashes and HMACs. Their state is in the worker, so the data need not be kept. */
import type { Transform } from 'node:stream';
import { service } from '../../core/api.ts';
import { dataToBytes, isArrayBuffer, isEncoding, isUtf8, textOrBuffer, toBuffer, viewOf } from '../support/bytes.ts';
import { checkString, codedError } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';

const STREAM_METHODS = [
  ...(['write', 'end', 'read', 'pipe', 'setEncoding', 'destroy'] as const),
  ...(['on', 'once', 'prependListener', 'removeListener', 'listenerCount', 'emit'] as const),
];

export class Hash {
  #handle: number | undefined;
  #result: Uint8Array | undefined;
  #stream: Transform | undefined;

  static {
    // In Node a hash is a stream. Few skills use that, so the stream is made when one does.
    for (const name of STREAM_METHODS) {
      Reflect.set(Hash.prototype, name, function (this: Hash, ...args: unknown[]) {
        const stream = this.#asStream();
        const result: unknown = Reflect.apply(stream[name], stream, args);
        return result === stream ? this : result;
      });
    }
  }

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
    const bytes = this.#result ?? this.#finish();
    this.#result = undefined;
    return textOrBuffer(bytes, isEncoding(encoding) ? encoding : undefined);
  }

  #finish(): Uint8Array {
    const { bytes } = service('closeHash', this.#open());
    this.#handle = undefined;
    return bytes;
  }

  #asStream(): Transform {
    this.#stream ??= new (lazy.stream().Transform)({
      transform: (chunk, _encoding, done) => {
        this.update(chunk);
        done();
      },
      flush: (done) => {
        this.#result = this.#finish();
        done(null, toBuffer(this.#result.slice()));
      },
    });
    return this.#stream;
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
