/** Reads and writes the frames of a WebSocket (RFC 6455) that has no extension. */
import { randomBytes } from 'node:crypto';
import type { Reservation } from './transfer-limits.ts';

export const OPCODE = { continuation: 0, text: 1, close: 8 };
export const MAX_CONTROL_BYTES = 125;

/** A whole data message, or a control frame. */
export interface Message {
  opcode: number;
  payload: Buffer;
}

interface FrameHeader {
  isFinal: boolean;
  opcode: number;
  mask: Buffer | undefined;
  headerBytes: number;
  frameBytes: number;
}

const [FINAL, RESERVED, MASKED] = [0x80, 0x70, 0x80];
const [LENGTH_16, LENGTH_64] = [126, 127];

export const isControl = (opcode: number): boolean => opcode >= OPCODE.close;

function applyMask(payload: Buffer, mask: Buffer | undefined): Buffer {
  return mask ? (payload.map((byte, index) => byte ^ Number(mask[index & 3])) as Buffer) : payload;
}

/** Returns undefined if `bytes` has only a part of the header. */
function parseHeader(bytes: Buffer): FrameHeader | undefined {
  const [first = 0, second = 0] = bytes;
  const short = second & ~MASKED;
  const maskStart = short === LENGTH_64 ? 10 : short === LENGTH_16 ? 4 : 2;
  const headerBytes = maskStart + (second & MASKED ? 4 : 0);
  if (bytes.length < headerBytes) return undefined;
  if (first & RESERVED) throw new Error('a WebSocket frame uses an extension that was not agreed');
  const length =
    short === LENGTH_64 ? Number(bytes.readBigUInt64BE(2)) : short === LENGTH_16 ? bytes.readUInt16BE(2) : short;
  const mask = second & MASKED ? bytes.subarray(maskStart, headerBytes) : undefined;
  return { isFinal: Boolean(first & FINAL), opcode: first & 0x0f, mask, headerBytes, frameBytes: headerBytes + length };
}

async function* readFrames(chunks: AsyncIterable<Buffer>, memory: Reservation) {
  let pieces: Buffer[] = [];
  let [available, needed] = [0, 0];
  for await (const chunk of chunks) {
    memory.addPiece(chunk);
    pieces.push(chunk);
    available += chunk.length;
    if (available < needed) continue;
    let rest = Buffer.concat(pieces);
    let header = parseHeader(rest);
    for (; header && header.frameBytes <= rest.length; header = parseHeader(rest)) {
      yield { ...header, payload: applyMask(rest.subarray(header.headerBytes, header.frameBytes), header.mask) };
      rest = rest.subarray(header.frameBytes);
    }
    [pieces, available, needed] = [[Buffer.from(rest)], rest.length, header?.frameBytes ?? 0];
    memory[Symbol.dispose]();
    memory.add(available);
  }
}

/** Joins the fragments of each message. A control frame that arrives between them comes first. */
export async function* readMessages(
  chunks: AsyncIterable<Buffer>,
  reserve: () => Reservation,
): AsyncGenerator<Message> {
  using frameMemory = reserve();
  using messageMemory = reserve();
  let message: { opcode: number; fragments: Buffer[] } | undefined;
  for await (const { isFinal, opcode, payload } of readFrames(chunks, frameMemory)) {
    if (isControl(opcode)) {
      yield { opcode, payload };
      continue;
    }
    if ((opcode === OPCODE.continuation) !== (message !== undefined))
      throw new Error('the frames of a WebSocket message are out of order');
    message ??= { opcode, fragments: [] };
    messageMemory.addPiece(payload);
    // A copy, because a slice would keep its whole chunk in memory.
    message.fragments.push(isFinal ? payload : Buffer.from(payload));
    if (!isFinal) continue;
    yield { opcode: message.opcode, payload: Buffer.concat(message.fragments) };
    message = undefined;
    messageMemory[Symbol.dispose]();
  }
}

/** A client masks its frames, and a server does not. */
export function writeFrame({ opcode, payload }: Message, sender: 'client' | 'server'): Buffer {
  const { length } = payload;
  const short = length < LENGTH_16 ? length : length < 2 ** 16 ? LENGTH_16 : LENGTH_64;
  const extended = Buffer.alloc(short === LENGTH_64 ? 8 : short === LENGTH_16 ? 2 : 0);
  if (short === LENGTH_16) extended.writeUInt16BE(length);
  if (short === LENGTH_64) extended.writeBigUInt64BE(BigInt(length));
  const mask = sender === 'client' ? randomBytes(4) : undefined;
  const start = Buffer.from([FINAL | opcode, short | (mask ? MASKED : 0)]);
  return Buffer.concat([start, extended, ...(mask ? [mask] : []), applyMask(payload, mask)]);
}
