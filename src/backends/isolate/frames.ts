/** The host's end of the framing that `protocol.ts` describes. */
import { parseKeepingFloats } from '../../json.ts';
import { KB } from '../../units.ts';

const PREFIX = 8;
export const NO_BODY = Buffer.alloc(0);

export function encodeFrame(header: unknown, body: Buffer = NO_BODY): Buffer {
  const text = JSON.stringify(header);
  const headerBytes = Buffer.byteLength(text);
  const frame = Buffer.allocUnsafe(PREFIX + headerBytes + body.length);
  frame.writeUInt32LE(headerBytes, 0);
  frame.writeUInt32LE(body.length, 4);
  frame.write(text, PREFIX);
  frame.set(body, PREFIX + headerBytes);
  return frame;
}

export class FrameReader {
  /** A frame that says it is larger is refused before any of it is kept. */
  longestBody = 0;
  longestHeader = 512 * KB;
  #chunks: Buffer[] = [];
  #bytes = 0;
  #needed = PREFIX;

  *push(chunk: Buffer): Generator<{ header: unknown; body: Buffer }> {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    while (this.#bytes >= this.#needed) {
      const [first = NO_BODY] = this.#chunks;
      const buffer = this.#chunks.length === 1 ? first : Buffer.concat(this.#chunks);
      const [headerBytes, bodyBytes] = [buffer.readUInt32LE(0), buffer.readUInt32LE(4)];
      if (headerBytes > this.longestHeader || bodyBytes > this.longestBody) throw new Error('a frame is too large');
      const end = PREFIX + headerBytes + bodyBytes;
      const isWhole = buffer.length >= end;
      const rest = isWhole ? buffer.subarray(end) : buffer;
      [this.#chunks, this.#bytes, this.#needed] = [rest.length > 0 ? [rest] : [], rest.length, isWhole ? PREFIX : end];
      if (isWhole)
        yield {
          header: parseKeepingFloats(buffer.toString('utf8', PREFIX, PREFIX + headerBytes)),
          body: buffer.subarray(end - bodyBytes, end),
        };
    }
  }
}
