/** The body of a request that a process sends to the proxy. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished, PassThrough } from 'node:stream';
import type { BodyStream } from '../../../broker/http/messages.ts';

export class Upload {
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  /** Between the request and its reader, so that a reader which gives up does not close the connection. */
  readonly #buffer = new PassThrough().on('error', () => {});
  /** The client waits for status 100 before it sends the body. */
  #awaitsContinue: boolean;
  #bytes = 0;

  /** `onChunk` returns false to close the connection. */
  constructor(request: IncomingMessage, response: ServerResponse, onChunk: (chunk: Buffer) => boolean) {
    this.#request = request;
    this.#response = response;
    this.#awaitsContinue = request.headers.expect !== undefined && request.httpVersion === '1.1';
    request.pause().on('data', (chunk: Buffer) => {
      this.#bytes += chunk.length;
      if (!onChunk(chunk)) request.destroy();
    });
    // Node drops the listener of a request that was never read, and would then discard its body without a limit.
    request.read(0);
    finished(request, (error) => error && this.#buffer.destroy(error));
  }

  get body(): Buffer | BodyStream {
    const { 'content-length': length = 0, 'transfer-encoding': isChunked } = this.#request.headers;
    if (!isChunked && Number(length) === 0) return Buffer.alloc(0);
    return { length: isChunked ? undefined : Number(length), chunks: this.#read() };
  }

  /**
   * Call this once the response has been written. Many clients read it only after they have sent their whole body, so
   * the rest is read and dropped, up to `maxBytes` in all. Resolves with whether the connection can be used again.
   */
  discardRest(maxBytes: number): Promise<boolean> {
    const request = this.#request;
    if (!request.complete && this.#awaitsContinue) return Promise.resolve(false);
    return new Promise((resolve) => {
      const checkSize = () => {
        if (this.#bytes <= maxBytes) return;
        request.pause();
        resolve(false);
      };
      request.unpipe().on('data', checkSize).resume();
      this.#buffer.destroy();
      finished(request, (error) => resolve(!error));
    });
  }

  /** The broker starts to read only once the request is allowed, so a denied client is never told to continue. */
  async *#read(): AsyncGenerator<Buffer, void> {
    if (this.#awaitsContinue) this.#response.writeContinue();
    this.#awaitsContinue = false;
    yield* this.#request.pipe(this.#buffer);
  }
}
