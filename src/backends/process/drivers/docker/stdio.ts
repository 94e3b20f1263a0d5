/** Splits the stream in which Docker sends a process's stdout and stderr, with an 8-byte header before each chunk. */
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';

const HEADER_BYTES = 8;
const STDOUT = 1;

/** Returns a stream that reads stdout and writes stdin. dockerode's version ignores backpressure, and never ends. */
export function demultiplexStdio(socket: Socket, onStderr: (bytes: Buffer) => void): Duplex {
  const stdio = new Duplex({
    read: () => socket.resume(),
    write: (chunk, _encoding, done) => socket.write(chunk, done),
    destroy: (error, done) => socket.destroy() && done(error),
  });
  let header = Buffer.alloc(0);
  let [isStdout, remaining] = [false, 0];
  socket.on('data', (chunk: Buffer) => {
    const pieces: Buffer[] = [];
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
      if (isStdout) pieces.push(piece);
      else onStderr(piece);
    }
    if (pieces.length > 0 && !stdio.push(Buffer.concat(pieces))) socket.pause();
  });
  for (const event of ['end', 'error', 'close']) socket.on(event, () => stdio.destroy());
  return stdio.on('error', () => {});
}
