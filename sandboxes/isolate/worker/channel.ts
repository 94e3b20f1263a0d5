/**
 * The worker's end of the socket to the host. Reads and writes block, because a worker serves one call at a time, and a
 * skill's synchronous file operations need their reply before it can continue.
 */
import { readSync, writeSync } from 'node:fs';
import type { JobOutcome } from '../../../src/backends/isolate/protocol.ts';

const SOCKET_FD = 3;
const EMPTY = Buffer.alloc(0);
const readBuffer = Buffer.allocUnsafe(65_536);
/** How many bytes of the next frame are already in `readBuffer`. */
let bufferedBytes = 0;

interface Frame {
  header: string;
  body: Buffer;
}

let script: Frame[] | undefined;

/** While `work` runs, it receives `frames` in place of the host's, and what it sends is discarded. */
export function withScriptedHost(frames: Frame[], work: () => Promise<void>): Promise<void> {
  script = frames;
  return work().finally(() => {
    script = undefined;
  });
}

export function send(header: string, body: Uint8Array = EMPTY): void {
  const headerBytes = Buffer.byteLength(header);
  const frame = Buffer.allocUnsafe(8 + headerBytes + body.length);
  frame.writeUInt32LE(headerBytes, 0);
  frame.writeUInt32LE(body.length, 4);
  frame.write(header, 8);
  frame.set(body, 8 + headerBytes);
  if (script) return;
  for (let pos = 0; pos < frame.length; ) pos += writeSync(SOCKET_FD, frame, pos);
}

export function sendOutcome(outcome: JobOutcome, body?: string): void {
  send(JSON.stringify({ op: 'end', outcome }), body === undefined ? undefined : Buffer.from(body));
}

function readAtLeast(buffer: Buffer, from: number, minBytes: number): number {
  let filled = from;
  while (filled < minBytes) {
    const count = readSync(SOCKET_FD, buffer, filled, buffer.length - filled, null);
    // The host has exited.
    if (count === 0) process.exit(0);
    filled += count;
  }
  return filled;
}

export function receive(): Frame {
  if (script) return script.shift() as Frame;
  const filled = readAtLeast(readBuffer, bufferedBytes, 8);
  const bodyStart = 8 + readBuffer.readUInt32LE(0);
  const frame = Buffer.allocUnsafe(bodyStart + readBuffer.readUInt32LE(4));
  const taken = readBuffer.copy(frame, 0, 0, filled);
  bufferedBytes = filled - taken;
  if (bufferedBytes > 0) readBuffer.copyWithin(0, taken, filled);
  readAtLeast(frame, taken, frame.length);
  return { header: frame.toString('utf8', 8, bodyStart), body: frame.subarray(bodyStart) };
}
