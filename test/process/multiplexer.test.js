/** The streams between the host and an agent, and the bounds on what an agent can make the host hold. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Duplex, duplexPair } from 'node:stream';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { FRAME, MAX_STREAMS, Multiplexer, WINDOW_BYTES } from '../../src/backends/process/multiplexer.ts';
import { frame } from '../fuzz/rogue-agent.js';

/** A host whose agent sends `frames`, and reads nothing. */
async function feedHost(frames) {
  const connection = new Duplex({ read() {}, write() {} });
  const streams = [];
  new Multiplexer(connection, { onOpen: (_, stream) => streams.push(stream), onClose() {} });
  connection.push(Buffer.concat(frames));
  await setImmediate();
  return { streams, connection };
}
const repeat = (length, create) => Array.from({ length }, (_, index) => create(index + 1));
const open = (id) => frame(FRAME.open, id);

test('a stream that is not read holds up no other, and both arrive whole', async () => {
  const [near, far] = duplexPair();
  new Multiplexer(near, { onOpen: (_, stream) => stream.pipe(stream), onClose: assert.fail });
  const agent = new Multiplexer(far, { onClose: assert.fail });
  const bytes = randomBytes(10 * WINDOW_BYTES + 1);
  const [held, read] = [agent.open('').end(bytes), agent.open('')];
  for (let start = 0; start < bytes.length; start += 999) read.write(bytes.subarray(start, start + 999));
  assert.ok(bytes.equals(Buffer.concat(await read.end().toArray())));
  assert.ok(held.readableLength <= WINDOW_BYTES);
  assert.ok(bytes.equals(Buffer.concat(await held.toArray())));
});

test('an agent cannot make the host hold more than the windows of its streams', async () => {
  const send = (count, size) => [open(1), ...repeat(count, () => frame(FRAME.data, 1, Buffer.alloc(size)))];
  const isRefused = async (frames) => (await feedHost(frames)).connection.destroyed;
  assert.equal(await isRefused(send(4, WINDOW_BYTES / 4)), false);
  for (const frames of [send(5, WINDOW_BYTES / 4), send(300, 1), send(1, WINDOW_BYTES), repeat(30_000, open)])
    assert.equal(await isRefused(frames), true);
  assert.equal((await feedHost(repeat(MAX_STREAMS + 5, open))).streams.length, MAX_STREAMS);

  const { streams, connection } = await feedHost([open(1)]);
  streams[0].write(Buffer.alloc(10 * WINDOW_BYTES));
  for (let count = 0; count < 10; count++) {
    connection.push(frame(FRAME.credit, 1, Buffer.from('ffffffff', 'hex')));
    await setImmediate();
  }
  assert.ok(connection.writableLength < 2 * WINDOW_BYTES);
});

test('a small frame that is not read keeps only its own bytes in memory', async () => {
  const { streams } = await feedHost([open(1), ...repeat(10, () => frame(FRAME.data, 1, Buffer.alloc(1)))]);
  const [chunk] = await once(streams[0], 'data');
  assert.equal(chunk.buffer.byteLength, 1);
});
