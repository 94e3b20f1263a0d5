/** A simulated WebSocket server. It sends one message, takes all that the client sends, and closes when that stops. */
import { hash } from 'node:crypto';
import { Duplex } from 'node:stream';
import { findHeader, type Header, type UpstreamResponse } from '../../../broker/http/messages.ts';
import { OPCODE, writeFrame } from '../../../broker/http/websocket-frames.ts';

/** From RFC 6455. */
const HANDSHAKE_GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const NORMAL_CLOSURE = Buffer.from([0x03, 0xe8]);
const IDLE_MS = 1000;

export function acceptWebSocket(request: Header[], message: Buffer): UpstreamResponse {
  let isClosing = false;
  /** After its close frame, the server waits once more for what the client has yet to send. */
  const idle = setTimeout(() => {
    socket.push(isClosing ? null : writeFrame({ opcode: OPCODE.close, payload: NORMAL_CLOSURE }, 'server'));
    if (!isClosing) idle.refresh();
    isClosing = true;
  }, IDLE_MS).unref();
  const socket = new Duplex({
    read() {},
    write(_chunk, _encoding, done) {
      idle.refresh();
      done();
    },
  }).once('close', () => clearTimeout(idle));
  socket.push(writeFrame({ opcode: OPCODE.text, payload: message }, 'server'));

  const protocols = findHeader(request, 'sec-websocket-protocol')?.split(',', 1) ?? [];
  const headers: Header[] = [
    ['upgrade', 'websocket'],
    ['connection', 'upgrade'],
    ['sec-websocket-accept', hash('sha1', findHeader(request, 'sec-websocket-key') + HANDSHAKE_GUID, 'base64')],
    ...protocols.map((name): Header => ['sec-websocket-protocol', name]),
  ];
  return { status: 101, statusText: 'Switching Protocols', headers, body: socket, socket };
}
