/** The bytes of a body, which can be read once. They become a ReadableStream only if a skill asks for one. */
import type { ReadableStream } from 'node:stream/web';
import { notProvided } from '../../core/api.ts';
import { concat, encode, isArrayBuffer, viewOf } from '../support/bytes.ts';
import { lazy } from '../support/lazy.ts';

export interface Chunks {
  /** Resolves with nothing at the end. */
  next(): Promise<Uint8Array | undefined>;
  cancel(reason?: unknown): unknown;
}

function chunksOfBytes(bytes: Uint8Array): Chunks {
  const left = bytes.length > 0 ? [bytes] : [];
  return { next: async () => left.pop(), cancel: () => left.pop() };
}

function chunksOfIterable(iterable: AsyncIterable<unknown>): Chunks {
  let iterator: AsyncIterator<unknown> | undefined;
  return {
    async next() {
      iterator ??= iterable[Symbol.asyncIterator]();
      const { done, value } = await iterator.next();
      if (done) return undefined;
      if (typeof value === 'string') return encode(value);
      if (ArrayBuffer.isView(value)) return viewOf(value);
      throw new TypeError('Received non-Uint8Array chunk');
    },
    cancel: () => (iterator ?? iterable[Symbol.asyncIterator]()).return?.(),
  };
}

export class Content {
  #chunks: Chunks;
  #stream: ReadableStream<Uint8Array> | undefined;
  #used = false;

  constructor(chunks: Chunks) {
    this.#chunks = chunks;
  }

  /** Also gives the media type that such a body has by default. */
  static from(body: unknown): { content: Content; type?: string } {
    // Bytes are copied, because the skill may go on to change them.
    if (ArrayBuffer.isView(body) || isArrayBuffer(body))
      return { content: new Content(chunksOfBytes(viewOf(body).slice())) };
    const isObject = typeof body === 'object' && body !== null;
    if (isObject && Symbol.asyncIterator in body)
      return { content: new Content(chunksOfIterable(body as AsyncIterable<unknown>)) };
    const tag = isObject ? Reflect.get(body, Symbol.toStringTag) : undefined;
    if (tag === 'FormData' && body instanceof lazy.formData().FormData)
      return Content.from(lazy.formData().toMultipart(body));
    if ((tag === 'Blob' || tag === 'File') && body instanceof lazy.blob().Blob)
      return { content: new Content(chunksOfBytes(lazy.blob().bytesOf(body).slice())), type: body.type };
    // A package's own copy of one of these would otherwise be sent as "[object FormData]".
    if (tag === 'FormData' || tag === 'Blob' || tag === 'File') throw notProvided(`Sending a package's own ${tag}`);
    const type = tag === 'URLSearchParams' ? 'application/x-www-form-urlencoded' : 'text/plain';
    return { content: new Content(chunksOfBytes(encode(`${body}`))), type: `${type};charset=UTF-8` };
  }

  get used(): boolean {
    return this.#used;
  }

  get stream(): ReadableStream<Uint8Array> {
    this.#stream ??= new (lazy.webStreams().ReadableStream)<Uint8Array>(
      {
        pull: async (controller) => {
          this.#used = true;
          const chunk = await this.#chunks.next();
          if (chunk) controller.enqueue(chunk);
          else controller.close();
        },
        cancel: async (reason) => {
          this.#used = true;
          await this.#chunks.cancel(reason);
        },
      },
      // Nothing is read ahead, so looking at `body` does not use it up.
      { highWaterMark: 0 },
    );
    return this.#stream;
  }

  /** Stops early once there are more than `limit` bytes. */
  async bytes(limit = Infinity): Promise<Uint8Array<ArrayBuffer>> {
    const chunks = this.take().#chunks;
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
    return concat(all);
  }

  /** Moves the bytes to a new owner. */
  take(): Content {
    this.#checkUnused();
    this.#used = true;
    // A stream that was handed out is locked, so that it cannot take chunks from the new owner.
    this.#stream?.getReader();
    return new Content(this.#chunks);
  }

  clone(): Content {
    this.#checkUnused();
    const [mine, theirs] = tee(this.#chunks);
    this.#chunks = mine;
    return new Content(theirs);
  }

  #checkUnused(): void {
    if (this.#used || this.#stream?.locked) throw new TypeError('Body is unusable: Body has already been read');
  }
}

/** Two readers of one source. Each gets its own copy of a chunk, and the source is canceled once both cancel. */
function tee(source: Chunks): [Chunks, Chunks] {
  type Link = { chunk?: Promise<Uint8Array | undefined>; rest?: Link };
  let readers = 2;
  const branch = (start: Link): Chunks => {
    let link = start;
    return {
      async next() {
        link.chunk ??= source.next();
        link.rest ??= {};
        const { chunk } = link;
        link = link.rest;
        return (await chunk)?.slice();
      },
      cancel: (reason) => --readers === 0 && source.cancel(reason),
    };
  };
  const first = {};
  return [branch(first), branch(first)];
}
