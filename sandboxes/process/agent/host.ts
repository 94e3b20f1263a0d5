/** The agent's connection to the host: an HTTP/2 client on stdin and stdout, with one stream for each request. */
import { once } from 'node:events';
import { type ClientHttp2Stream, connect } from 'node:http2';
import { Socket } from 'node:net';
import { Duplex, Writable } from 'node:stream';
import type { AgentRequest } from '../../../src/backends/process/protocol.ts';

const WINDOW_BYTES = 2 ** 20;

// `process.stdout` blocks on a full pipe, and HTTP/2 stops reading while a write is pending. Either could deadlock with
// the host. So every write completes at once, and HTTP/2's flow control limits how much is queued here.
const stdout = new Socket({ fd: 1, readable: false }).on('error', () => process.exit());
const toHost = new Writable({
  write(chunk: Buffer, _encoding, done) {
    stdout.write(Buffer.from(chunk));
    done();
  },
});

const session = connect('http://host', {
  createConnection: () => Duplex.from({ readable: process.stdin, writable: toHost }),
  settings: { initialWindowSize: WINDOW_BYTES, maxFrameSize: WINDOW_BYTES },
  maxSessionMemory: 256,
});
session.on('connect', () => session.setLocalWindowSize(16 * WINDOW_BYTES)).on('close', () => process.exit());

export function openRequest(request: AgentRequest): ClientHttp2Stream {
  const stream = session.request({ ':method': 'POST', request: encodeURIComponent(JSON.stringify(request)) });
  return stream.on('error', () => {});
}

/** Resolves once the host has finished with a request. */
export const waitForClose = (stream: ClientHttp2Stream): Promise<unknown> => once(stream.resume(), 'close');

export const sendRequest = (request: AgentRequest): Promise<unknown> => waitForClose(openRequest(request).end());
