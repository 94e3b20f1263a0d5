import * as streams from 'web-streams-polyfill';
import { TextDecoder, TextEncoder } from './text.ts';

export const { ReadableStream, TransformStream, WritableStream } = streams;

export class TextDecoderStream extends TransformStream<Uint8Array, string> {
  constructor(...args: ConstructorParameters<typeof TextDecoder>) {
    const decoder = new TextDecoder(...args);
    const pass = (text: string, to: { enqueue(text: string): void }) => void (text && to.enqueue(text));
    super({
      transform: (bytes, controller) => pass(decoder.decode(bytes, { stream: true }), controller),
      flush: (controller) => pass(decoder.decode(), controller),
    });
  }
}

export class TextEncoderStream extends TransformStream<string, Uint8Array> {
  constructor() {
    /** The first half of a surrogate pair, when a chunk ends with one. */
    let held = '';
    const pass = (text: string, to: { enqueue(bytes: Uint8Array): void }) =>
      void (text && to.enqueue(new TextEncoder().encode(text)));
    super({
      transform(chunk, controller) {
        const text = held + chunk;
        held = /[\ud800-\udbff]$/.test(text) ? text.slice(-1) : '';
        pass(text.slice(0, text.length - held.length), controller);
      },
      flush: (controller) => pass(held, controller),
    });
  }
}

export default { ...streams, TextDecoderStream, TextEncoderStream };
