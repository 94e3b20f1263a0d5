/** Splits the stream in which Docker sends a process's stdout and stderr, with an 8-byte header before each chunk. */
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { MB } from '../../../../units.ts';

const HEADER_BYTES = 8;
const STDOUT = 1;
/**
 * HTTP/2 stops reading while a write is pending, and Podman takes no input while its output is unread. So the socket is
 * read ahead by more than flow control lets an agent send.
 */
const READ_AHEAD_BYTES = 24 * MB;
/** Counted for each waiting piece, so that a flood of tiny ones cannot fill the host's memory. */
const PIECE_OVERHEAD_BYTES = 256;

/** Returns a stream that reads stdout and writes stdin. dockerode's version ignores backpressure, and never ends. */
export function demultiplexStdio(socket: Socket, onStderr: (bytes: Buffer) => void): Duplex {
  let waiting: Buffer[] = [];
  let [waitingBytes, isWanted] = [0, false];
  function deliver(): void {
    if (isWanted && waiting.length > 0) {
      const pieces = waiting;
      [waiting, waitingBytes, isWanted] = [[], 0, false];
      stdio.push(Buffer.concat(pieces));
    }
    if (waitingBytes > READ_AHEAD_BYTES) socket.pause();
    else socket.resume();
  }
  const stdio = new Duplex({
    read() {
      isWanted = true;
      deliver();
    },
    write: (chunk, _encoding, done) => socket.write(chunk, done),
    destroy: (error, done) => socket.destroy() && done(error),
  });
  let header = Buffer.alloc(0);
  let [isStdout, remaining] = [false, 0];
  socket.on('data', (chunk: Buffer) => {
    const before = waiting.length;
    for (let offset = 0; offset < chunk.length; ) {
      const piece = chunk.subarray(offset, offset + (remaining || HEADER_BYTES - header.length));
      offset += piece.length;
      if (remaining === 0) {
        header = Buffer.concat([header, piece]);
        if (header.length === HEADER_BYTES)
          [isStdout, remaining, header] = [header[0] === STDOUT, header.readUInt32BE(4), Buffer.alloc(0)];
        continue;
      }
      remaining -= piece.length;
      if (isStdout) waiting.push(piece);
      else onStderr(piece);
    }
    // A piece keeps its whole chunk in memory.
    waitingBytes += waiting.length > before ? chunk.length + (waiting.length - before) * PIECE_OVERHEAD_BYTES : 0;
    deliver();
  });
  for (const event of ['end', 'error', 'close']) socket.on(event, () => stdio.destroy());
  return stdio.on('error', () => {});
}
