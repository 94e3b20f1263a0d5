/** Encodes and decodes frames on the host's side. protocol.ts describes the format. */
import { parseKeepingFloats } from '../../json.ts';
import { KB } from '../../units.ts';

const PREFIX_BYTES = 8;
export const NO_BODY = Buffer.alloc(0);

export function encodeFrame(header: unknown, body: Buffer = NO_BODY): Buffer {
  const text = JSON.stringify(header);
  const headerBytes = Buffer.byteLength(text);
  const frame = Buffer.allocUnsafe(PREFIX_BYTES + headerBytes + body.length);
  frame.writeUInt32LE(headerBytes, 0);
  frame.writeUInt32LE(body.length, 4);
  frame.write(text, PREFIX_BYTES);
  frame.set(body, PREFIX_BYTES + headerBytes);
  return frame;
}

export class FrameReader {
  /** A frame that declares a larger size is rejected before it is buffered. */
  maxBodyBytes = 0;
  maxHeaderBytes = 512 * KB;
  #chunks: Buffer[] = [];
  #bytes = 0;
  #neededBytes = PREFIX_BYTES;

  *push(chunk: Buffer): Generator<{ header: unknown; body: Buffer }> {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    while (this.#bytes >= this.#neededBytes) {
      const [first = NO_BODY] = this.#chunks;
      const buffer = this.#chunks.length === 1 ? first : Buffer.concat(this.#chunks);
      const [headerBytes, bodyBytes] = [buffer.readUInt32LE(0), buffer.readUInt32LE(4)];
      if (headerBytes > this.maxHeaderBytes || bodyBytes > this.maxBodyBytes) throw new Error('a frame is too large');
      const end = PREFIX_BYTES + headerBytes + bodyBytes;
      const isComplete = buffer.length >= end;
      const rest = isComplete ? buffer.subarray(end) : buffer;
      [this.#chunks, this.#bytes, this.#neededBytes] = [
        rest.length > 0 ? [rest] : [],
        rest.length,
        isComplete ? PREFIX_BYTES : end,
      ];
      if (isComplete)
        yield {
          header: parseKeepingFloats(buffer.toString('utf8', PREFIX_BYTES, PREFIX_BYTES + headerBytes)),
          body: buffer.subarray(end - bodyBytes, end),
        };
    }
  }
}
