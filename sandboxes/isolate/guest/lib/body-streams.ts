/** Converts between the body of a `Request` or `Response` and a web ReadableStream. */
import type { ReadableStream as Stream } from 'node:stream/web';
import type { ChunkSource } from './fetch/content.ts';
import { asUint8Array, encode } from './support/bytes.ts';
import { lazy } from './support/lazy.ts';

const { ReadableStream } = lazy.webStreams();

/** The Streams standard does not expose this flag, so it is read from the polyfill's internal field. */
export const isDisturbed = (stream: Stream): boolean => Reflect.get(stream, '_disturbed') === true;

/** Creates a byte stream because those do not read ahead. Merely accessing `body` must not consume it. */
export function chunksToStream(chunks: ChunkSource): Stream<Uint8Array> {
  let isCanceled = false;
  return new ReadableStream({
    type: 'bytes',
    start(controller) {
      chunks.onAbort = (reason) => controller.error(reason);
    },
    async pull(controller) {
      const chunk = await chunks.next();
      if (isCanceled) return;
      if (chunk) return controller.enqueue(chunk as Uint8Array<ArrayBuffer>);
      controller.close();
      controller.byobRequest?.respond(0);
    },
    async cancel(reason) {
      isCanceled = true;
      await chunks.cancel(reason);
    },
  });
}

/** Returns a copy of the next non-empty chunk, because the skill may modify the original later. */
async function nextChunk(read: () => Promise<{ done?: boolean; value?: unknown }>): Promise<Uint8Array | undefined> {
  for (;;) {
    const { done, value } = await read();
    if (done) return undefined;
    if (typeof value !== 'string' && !ArrayBuffer.isView(value)) throw new TypeError('Received non-Uint8Array chunk');
    const chunk = typeof value === 'string' ? encode(value) : asUint8Array(value).slice();
    if (chunk.length > 0) return chunk;
  }
}

export function streamToChunks(stream: Stream<Uint8Array>): ChunkSource {
  const reader = stream.getReader();
  return { next: () => nextChunk(() => reader.read()), cancel: (reason) => reader.cancel(reason) };
}

export function iterableToStream(iterable: AsyncIterable<unknown>): Stream<Uint8Array> {
  if (iterable instanceof ReadableStream) {
    if (iterable.locked || isDisturbed(iterable))
      throw new TypeError('Response body object should not be disturbed or locked');
    return iterable;
  }
  const iterator = iterable[Symbol.asyncIterator]();
  return chunksToStream({ next: () => nextChunk(async () => iterator.next()), cancel: () => iterator.return?.() });
}
