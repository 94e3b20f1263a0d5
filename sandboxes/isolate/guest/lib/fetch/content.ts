/** The content of a request or response body, which can be read once. It becomes a ReadableStream only on demand. */
import type { ReadableStream } from 'node:stream/web';
import { notProvided } from '../../core/api.ts';
import { asUint8Array, concat, encode, isBinary } from '../support/bytes.ts';
import { lazy } from '../support/lazy.ts';

export interface ChunkSource {
  /** Resolves with undefined at the end. A chunk is never empty, and the reader owns its memory. */
  next(): Promise<Uint8Array | undefined>;
  cancel(reason?: unknown): unknown;
  /** Set by a reader that must learn of an abort even while it is not reading. */
  onAbort?: (reason: unknown) => void;
}

export function bytesToContent(bytes: Uint8Array): Content {
  const remaining = bytes.length > 0 ? [bytes] : [];
  return new Content({ next: async () => remaining.pop(), cancel: () => remaining.pop() });
}

export const isStreamed = (body: unknown): body is AsyncIterable<unknown> =>
  typeof body === 'object' && body !== null && Symbol.asyncIterator in body;

/** Converts a `body` option to content, and returns its default media type. */
export function extractBody(body: unknown): { content: Content; type?: string } {
  // Bytes are copied, because the skill may modify them later.
  if (isBinary(body)) return { content: bytesToContent(asUint8Array(body).slice()) };
  if (isStreamed(body)) return { content: new Content(lazy.bodyStreams().iterableToStream(body)) };
  const tag = typeof body === 'object' && body !== null ? Reflect.get(body, Symbol.toStringTag) : undefined;
  if (tag === 'FormData' && body instanceof lazy.formData().FormData)
    return extractBody(lazy.formData().toMultipart(body));
  if ((tag === 'Blob' || tag === 'File') && body instanceof lazy.blob().Blob)
    return { content: bytesToContent(lazy.blob().getBlobBytes(body).slice()), type: body.type };
  // A package's own implementation of these classes would otherwise be sent as the text "[object FormData]".
  if (tag === 'FormData' || tag === 'Blob' || tag === 'File') throw notProvided(`Sending a package's own ${tag}`);
  const type = tag === 'URLSearchParams' ? 'application/x-www-form-urlencoded' : 'text/plain';
  return { content: bytesToContent(encode(`${body}`)), type: `${type};charset=UTF-8` };
}

export class Content {
  #source: ChunkSource | ReadableStream<Uint8Array>;
  #taken = false;

  constructor(source: ChunkSource | ReadableStream<Uint8Array>) {
    this.#source = source;
  }

  get used(): boolean {
    return this.#taken || ('locked' in this.#source && lazy.bodyStreams().isDisturbed(this.#source));
  }

  get stream(): ReadableStream<Uint8Array> {
    if ('locked' in this.#source) return this.#source;
    this.#source = lazy.bodyStreams().chunksToStream(this.#source);
    if (this.#taken) this.#source.getReader();
    return this.#source;
  }

  /** Stops early once there are more than `limit` bytes. */
  async bytes(limit = Infinity): Promise<Uint8Array> {
    const chunks = this.take();
    const all: Uint8Array[] = [];
    let total = 0;
    for (let chunk = await chunks.next(); chunk; chunk = await chunks.next()) {
      all.push(chunk);
      total += chunk.length;
      if (total > limit) {
        await chunks.cancel();
        break;
      }
    }
    return all.length === 1 && all[0] ? all[0] : concat(all);
  }

  /** Marks the body as used, and returns the source for its only reader. */
  take(): ChunkSource {
    this.#assertUnused();
    this.#taken = true;
    return 'locked' in this.#source ? lazy.bodyStreams().streamToChunks(this.#source) : this.#source;
  }

  clone(): Content {
    this.#assertUnused();
    const [original, copy] = this.stream.tee();
    this.#source = original;
    return new Content(copy);
  }

  #assertUnused(): void {
    if (this.used || ('locked' in this.#source && this.#source.locked))
      throw new TypeError('Body is unusable: Body has already been read');
  }
}
