/** Implements `CompressionStream` and `DecompressionStream` on top of the worker's zlib. */
import type { ReadableWritablePair, TransformStreamDefaultController } from 'node:stream/web';
import { encode, requireBinary } from './support/bytes.ts';
import { codedError } from './support/errors.ts';
import { defineWebInterface } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';
import { getFinishFlag, type ZlibFormat, ZlibHandle } from './zlib/handle.ts';

const FORMATS = new Map<string, [compress: ZlibFormat, decompress: ZlibFormat]>([
  ['gzip', ['Gzip', 'Gunzip']],
  ['deflate', ['Deflate', 'Inflate']],
  ['deflate-raw', ['DeflateRaw', 'InflateRaw']],
  ['brotli', ['BrotliCompress', 'BrotliDecompress']],
]);

function createTransform(name: unknown, direction: 0 | 1): ReadableWritablePair {
  const format = FORMATS.get(String(name))?.[direction];
  if (!format) throw codedError(TypeError, 'ERR_INVALID_ARG_VALUE', `'${name}' is not a valid CompressionFormat.`);
  const zlib = new ZlibHandle(format);

  function processChunk(input: Uint8Array, flush: number, controller: TransformStreamDefaultController): void {
    try {
      for (const chunk of zlib.run(input, flush)) controller.enqueue(chunk);
    } catch (cause) {
      zlib.close();
      // The standard requires a TypeError.
      const { message, code } = cause as NodeJS.ErrnoException;
      throw Object.assign(new TypeError(message, { cause }), { code });
    }
    if (zlib.trailingBytes === 0) return;
    const message = 'Trailing junk found after the end of the compressed stream';
    throw codedError(TypeError, 'ERR_TRAILING_JUNK_AFTER_STREAM_END', message);
  }

  return new (lazy.webStreams().TransformStream)({
    transform(chunk: unknown, controller) {
      processChunk(typeof chunk === 'string' ? encode(chunk) : requireBinary('chunk', chunk), 0, controller);
    },
    flush(controller) {
      processChunk(new Uint8Array(0), getFinishFlag(format), controller);
      zlib.close();
    },
  });
}

class CodingStream {
  readonly #pair: ReadableWritablePair;

  constructor(pair: ReadableWritablePair) {
    this.#pair = pair;
  }

  get readable() {
    return this.#pair.readable;
  }

  get writable() {
    return this.#pair.writable;
  }
}

export class CompressionStream extends CodingStream {
  constructor(format: unknown) {
    super(createTransform(format, 0));
  }
}

export class DecompressionStream extends CodingStream {
  constructor(format: unknown) {
    super(createTransform(format, 1));
  }
}

defineWebInterface(CompressionStream, ['readable', 'writable']);
defineWebInterface(DecompressionStream, ['readable', 'writable']);
