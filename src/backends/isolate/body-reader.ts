/** Reads a response body in as few parts as possible, because each part costs the guest a round trip. */
import { setImmediate } from 'node:timers/promises';

/** Bounds the memory that the host spends on a body that the skill never reads. */
const MAX_READ_AHEAD_BYTES = 65_536;

export interface BodyPart {
  bytes: Buffer;
  ended: boolean;
}

export class BodyReader {
  readonly #body: AsyncIterator<Buffer, void>;
  /** A read that the previous part did not wait for. If it failed, reading the next part throws. */
  #pendingRead: Promise<IteratorResult<Buffer, void>> | undefined;

  constructor(body: AsyncIterator<Buffer, void>) {
    this.#body = body;
  }

  /** Returns the bytes that have already arrived, possibly none. */
  async readAvailable(): Promise<BodyPart> {
    const nextTurn = setImmediate(undefined);
    const chunks: Buffer[] = [];
    let ended = false;
    for (let size = 0; size < MAX_READ_AHEAD_BYTES && !ended; ) {
      const read = await Promise.race([this.#read().catch(() => undefined), nextTurn]);
      if (!read) break;
      this.#pendingRead = undefined;
      if (read.done) ended = true;
      else {
        chunks.push(read.value);
        size += read.value.length;
      }
    }
    return { bytes: Buffer.concat(chunks), ended };
  }

  /** Waits until some bytes arrive or the body ends. */
  async readNext(): Promise<BodyPart> {
    await this.#read();
    return this.readAvailable();
  }

  #read(): Promise<IteratorResult<Buffer, void>> {
    this.#pendingRead ??= this.#body.next();
    return this.#pendingRead;
  }
}
