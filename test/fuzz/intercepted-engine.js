/**
 * A proxy between this process and the test Docker engine. It forwards everything except the streams of chosen agents.
 */
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { after } from 'node:test';
import '../support/engine.js';
import { folder } from '../support/sandbox.js';

const socketPath = process.env.DOCKER_HOST.replace('unix://', '');

/** While `play` is set, it is handed the connection on which the host expects a container's agent. */
export const agent = { play: undefined };

/** Wraps data in the framing that Docker uses for a process's output. */
function piece(descriptor, bytes) {
  const head = Buffer.from([descriptor, 0, 0, 0, 0, 0, 0, 0]);
  head.writeUInt32BE(Buffer.byteLength(bytes), 4);
  return Buffer.concat([head, Buffer.from(bytes)]);
}

const relay = createServer((request, response) => {
  const { method, url: path, headers } = request;
  const passed = httpRequest({ socketPath, method, path, headers, agent: false }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    pipeline(answer, response, () => {});
  });
  request.pipe(passed.on('error', () => response.destroy()));
  response.on('close', () => passed.destroy());
});

relay.on('upgrade', (request, socket, head) => {
  socket.on('error', () => {}).on('end', () => socket.destroy());
  if (agent.play && request.url.includes('/exec/')) {
    const { play } = agent;
    // The exec request's own body comes first, and is not part of the agent's protocol.
    const begin = () => {
      socket.write('HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n');
      play(socket, piece);
    };
    return head.length > 0 ? begin() : socket.once('data', begin);
  }
  const fields = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const engine = connect(socketPath);
  engine.write(
    Buffer.concat([Buffer.from(`${request.method} ${request.url} HTTP/1.1\r\n${fields.join('')}\r\n`), head]),
  );
  pipeline(socket, engine, socket, () => {});
});

const path = join(folder(), 'engine');
await once(relay.listen(path), 'listening');
relay.unref();
after(() => relay.closeIdleConnections());
process.env.DOCKER_HOST = `unix://${path}`;
