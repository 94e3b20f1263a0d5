/** Implements `node:stream/web`: web-streams-polyfill, plus the text streams and Node's `inspect` output. */
import * as streams from 'web-streams-polyfill';
import { requireLib } from '../core/api.ts';
import { defineWebInterface, pick } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';

export * from 'web-streams-polyfill';

const { ReadableStream, TransformStream, WritableStream } = streams;

export class TextDecoderStream {
  readonly #decoder: import('./text.ts').TextDecoder;
  readonly #stream: streams.TransformStream<Uint8Array, string>;

  constructor(label?: unknown, options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    this.#decoder = new (lazy.text().TextDecoder)(label, options);
    const enqueueText = (text: string, to: { enqueue(text: string): void }) => void (text && to.enqueue(text));
    this.#stream = new TransformStream({
      transform: (bytes, controller) => enqueueText(this.#decoder.decode(bytes ?? null, { stream: true }), controller),
      flush: (controller) => enqueueText(this.#decoder.decode(), controller),
    });
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }

  get fatal(): boolean {
    return this.#decoder.fatal;
  }

  get ignoreBOM(): boolean {
    return this.#decoder.ignoreBOM;
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

export class TextEncoderStream {
  readonly #stream: streams.TransformStream<string, Uint8Array>;

  constructor() {
    const encoder = new (lazy.text().TextEncoder)();
    /** A high surrogate at the end of a chunk, which waits for the next chunk. */
    let pending = '';
    const enqueueText = (text: string, to: { enqueue(bytes: Uint8Array): void }) =>
      void (text && to.enqueue(encoder.encode(text)));
    this.#stream = new TransformStream({
      transform(chunk, controller) {
        const text = `${pending}${chunk}`;
        pending = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
        enqueueText(text.slice(0, text.length - pending.length), controller);
      },
      flush: (controller) => enqueueText(pending, controller),
    });
  }

  get encoding(): string {
    return 'utf-8';
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

// Restore the class names, which the polyfill's minifier and our bundler have changed.
for (const [name, Class] of Object.entries(streams)) Object.defineProperty(Class, 'name', { value: name });
defineWebInterface(ReadableStream, (stream) => ({
  locked: stream.locked,
  state: Reflect.get(stream, '_state'),
  supportsBYOB: Reflect.get(stream, '_readableStreamController') instanceof streams.ReadableByteStreamController,
}));
defineWebInterface(WritableStream, (stream) => ({ locked: stream.locked, state: Reflect.get(stream, '_state') }));
defineWebInterface(TransformStream, (stream) => ({
  ...pick(stream, ['readable', 'writable']),
  backpressure: Reflect.get(stream, '_backpressure'),
}));
defineWebInterface(streams.CountQueuingStrategy, ['highWaterMark']);
defineWebInterface(streams.ByteLengthQueuingStrategy, ['highWaterMark']);
defineWebInterface(TextEncoderStream, ['encoding', 'readable', 'writable']);
defineWebInterface(TextDecoderStream, ['encoding', 'fatal', 'ignoreBOM', 'readable', 'writable']);

export default {
  ...streams,
  TextDecoderStream,
  TextEncoderStream,
  get CompressionStream() {
    return requireLib('compression-streams').CompressionStream;
  },
  get DecompressionStream() {
    return requireLib('compression-streams').DecompressionStream;
  },
};
