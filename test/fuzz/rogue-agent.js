/** A malicious agent. It writes the connection frame by frame, so that it can send invalid frames too. */
import { EventEmitter, once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { FRAME } from '../../src/backends/process/multiplexer.ts';

/** How long to wait for an answer that may never come. No assertion depends on this value. */
const WAIT_MS = 25;

export function frame(type, stream, payload = '') {
  const head = Buffer.alloc(9);
  head.writeUInt8(type);
  head.writeUInt32BE(stream, 1);
  head.writeUInt32BE(Buffer.byteLength(payload), 5);
  return Buffer.concat([head, Buffer.from(payload)]);
}

/**
 * A step is one of:
 * - `{ request, body, staysOpen, isRushed, isPatient }`, a new stream;
 * - `{ type, back, payload }`, any frame, on the stream that was opened `back` requests ago, or on none;
 * - `{ bytes }` on the agent's stdout, or `{ stderr }`.
 * `piece` frames the bytes for a descriptor as the driver expects them. `heard` gathers the data that the host sends.
 */
export async function playAgent(socket, piece, steps, heard) {
  const send = (bytes) => socket.write(piece(1, bytes));
  const ended = new EventEmitter().setMaxListeners(0);
  const closed = new Promise((resolve) => socket.on('close', resolve).on('end', resolve));
  let [unread, stream] = [Buffer.alloc(0), 0];
  socket.on('data', (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 9 && unread.length >= 9 + unread.readUInt32BE(5)) {
      const [type, id, end] = [unread[0], unread.readUInt32BE(1), 9 + unread.readUInt32BE(5)];
      if (type === FRAME.data) {
        heard.push(unread.toString('latin1', 9, end));
        send(frame(FRAME.credit, id, Buffer.from('7fffffff', 'hex')));
      }
      if (type === FRAME.reset || type === FRAME.end) ended.emit(id);
      unread = unread.subarray(end);
    }
  });

  async function take(step) {
    if (step.bytes) return send(step.bytes);
    if (step.stderr) return socket.write(piece(2, step.stderr));
    if (!('request' in step))
      return send(frame(step.type, step.back === null ? 0 : Math.max(1, stream - step.back), step.payload));
    send(frame(FRAME.open, ++stream, JSON.stringify(step.request) ?? ''));
    const body = Buffer.from(step.body ?? '');
    for (let at = 0; at < body.length; at += 16_384) send(frame(FRAME.data, stream, body.subarray(at, at + 16_384)));
    if (!step.staysOpen) send(frame(FRAME.end, stream));
    if (!step.isRushed)
      await Promise.race([once(ended, stream), closed, ...(step.isPatient ? [] : [setTimeout(WAIT_MS)])]);
  }

  await take({ request: { op: 'job' }, isPatient: true });
  for (const step of steps) if (socket.writable) await take(step);
  // Disconnect, so that a host that is still waiting does not have to reach its time limit.
  await Promise.race([closed, setTimeout(10 * WAIT_MS)]);
  socket.end();
}
