/** Makes one connection of two pipes. */
import { Duplex, type Readable, type Writable } from 'node:stream';

/** It closes when `incoming` does. A failed write is not passed on, because the other process's exit tells the cause. */
export function joinPipes(incoming: Readable, outgoing: Writable): Duplex {
  const joined = new Duplex({
    read: () => incoming.resume(),
    write: (chunk, _encoding, done) => outgoing.write(chunk, () => done()),
  });
  for (const pipe of [incoming, outgoing]) pipe.on('error', () => {});
  incoming.on('data', (chunk) => joined.push(chunk) || incoming.pause()).on('close', () => joined.destroy());
  return joined;
}
