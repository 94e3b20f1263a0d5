/** A malicious agent. It writes HTTP/2 frame by frame, because no client library will send invalid frames. */
import { EventEmitter, once } from 'node:events';
import { setTimeout } from 'node:timers/promises';

export const FRAME = { data: 0, headers: 1, reset: 3, settings: 4, ping: 6, goAway: 7, window: 8 };
const [END_STREAM, END_HEADERS] = [1, 4];
const PREFACE = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n';
/** How long to wait for an answer that may never come. No assertion depends on this value. */
const WAIT_MS = 25;

function frame(type, flags, stream, payload = '') {
  const head = Buffer.alloc(9);
  head.writeUIntBE(Buffer.byteLength(payload), 0, 3);
  head.set([type, flags], 3);
  head.writeUInt32BE(stream, 5);
  return Buffer.concat([head, Buffer.from(payload)]);
}

/** HPACK's string, without Huffman coding. */
function literal(text) {
  const length = [Math.min(text.length, 127)];
  let rest = text.length - 127;
  for (; rest >= 128; rest >>= 7) length.push((rest & 127) | 128);
  return Buffer.concat([Buffer.from(rest < 0 ? length : [...length, rest]), Buffer.from(text, 'latin1')]);
}

function headersOf(request) {
  const json = encodeURIComponent(JSON.stringify(request));
  const fields = { ':method': 'POST', ':scheme': 'http', ':path': '/', ':authority': 'host', request: json };
  return Buffer.concat(Object.entries(fields).flatMap((field) => [Buffer.of(0), ...field.map(literal)]));
}

/**
 * A step is one of:
 * - `{ request, body, staysOpen, isRushed, isPatient }`, a new stream;
 * - `{ type, flags, back, payload }`, any frame, on the stream that was opened `back` requests ago, or on none;
 * - `{ bytes }` on the agent's stdout, or `{ stderr }`.
 * `piece` frames the bytes for a descriptor as the driver expects them. `heard` gathers the data that the host sends.
 */
export async function playAgent(socket, piece, steps, heard) {
  const send = (bytes) => socket.write(piece(1, bytes));
  const ended = new EventEmitter().setMaxListeners(0);
  const closed = new Promise((resolve) => socket.on('close', resolve).on('end', resolve));
  let [unread, stream] = [Buffer.alloc(0), -1];
  socket.on('data', (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 9 && unread.length >= 9 + unread.readUIntBE(0, 3)) {
      const [end, type, flags] = [9 + unread.readUIntBE(0, 3), unread[3], unread[4]];
      if (type === FRAME.data) heard.push(unread.toString('latin1', 9, end));
      if (type === FRAME.reset || (type <= FRAME.headers && flags & END_STREAM)) ended.emit(unread.readUInt32BE(5));
      unread = unread.subarray(end);
    }
  });

  async function take(step) {
    if (step.bytes) return send(step.bytes);
    if (step.stderr) return socket.write(piece(2, step.stderr));
    if (!('request' in step))
      return send(
        frame(step.type, step.flags, step.back === null ? 0 : Math.max(1, stream - 2 * step.back), step.payload),
      );
    stream += 2;
    send(frame(FRAME.headers, END_HEADERS, stream, headersOf(step.request)));
    const body = Buffer.from(step.body ?? '');
    for (let at = 0; at < body.length; at += 16_384) send(frame(FRAME.data, 0, stream, body.subarray(at, at + 16_384)));
    if (!step.staysOpen) send(frame(FRAME.data, END_STREAM, stream));
    if (!step.isRushed)
      await Promise.race([once(ended, stream), closed, ...(step.isPatient ? [] : [setTimeout(WAIT_MS)])]);
  }

  // This agent never sends window updates, so it starts with a 1 GB window for each stream and for the connection.
  const room = [
    frame(FRAME.settings, 0, 0, Buffer.from('000440000000', 'hex')),
    frame(FRAME.window, 0, 0, Buffer.from('40000000', 'hex')),
  ];
  send(Buffer.concat([Buffer.from(PREFACE), ...room, frame(FRAME.settings, 1, 0)]));
  await take({ request: { op: 'job' }, isPatient: true });
  for (const step of steps) if (socket.writable) await take(step);
  // Disconnect, so that a host that is still waiting does not have to reach its time limit.
  await Promise.race([closed, setTimeout(10 * WAIT_MS)]);
  socket.end();
}
