/** A response's body in as few parts as its arrival allows, since each part costs the guest a round trip. */
import { setImmediate } from 'node:timers/promises';

/** Reading stops here, so a body that the skill never reads costs the host little. */
const MAX_READ_AHEAD_BYTES = 65_536;

export interface BodyPart {
  bytes: Buffer;
  ended: boolean;
}

export class BodyReader {
  readonly #body: AsyncIterator<Buffer, void>;
  /** A read that the last part did not wait for. If it failed, the next part is what fails. */
  #pendingRead: Promise<IteratorResult<Buffer, void>> | undefined;

  constructor(body: AsyncIterator<Buffer, void>) {
    this.#body = body;
  }

  /** What is here already, which may be nothing. */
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

  /** Waits for some bytes, or for the end. */
  async readNext(): Promise<BodyPart> {
    await this.#read();
    return this.readAvailable();
  }

  #read(): Promise<IteratorResult<Buffer, void>> {
    this.#pendingRead ??= this.#body.next();
    return this.#pendingRead;
  }
}
