/** Listens on the proxy's port, and forwards each connection to the host's proxy, which makes all decisions. */
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { PROXY } from '../../../src/backends/process/layout.ts';
import { openRequest, sendRequest } from './host.ts';

const MAX_CONNECTIONS = 128;
const LOOPBACK_REQUEST =
  /^(?:CONNECT |([A-Z]+) (?:http|ws):\/\/)(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d{1,5})(\S*) (HTTP\/1\.[01])\r\n/;

/** The loopback ports whose latest request went to the host. */
const closedPorts = new Set<string>();

const pipeBothWays = (client: Socket, server: Duplex) => pipeline(client, server, client, () => {});

/** A skill may call a server that it started. So a loopback request goes to the host only if that port is closed. */
async function tryLocalServer(client: Socket, head: Buffer): Promise<boolean> {
  const [line, method, host = '', port = '', path, version] = LOOPBACK_REQUEST.exec(head.toString('latin1')) ?? [];
  if (!line || Number(port) > 65_535) return false;
  const server = connect({ host: host.replace(/[[\]]/g, ''), port: Number(port), allowHalfOpen: true }).on(
    'error',
    () => {},
  );
  if (!(await once(server, 'connect').catch(() => false))) {
    closedPorts.add(port);
    return false;
  }
  if (closedPorts.delete(port)) await sendRequest({ op: 'listening', port: Number(port) });
  // `Connection: close` keeps the client from reusing this connection for a request to another host.
  const rest = head.toString('latin1', line.length);
  const connection = /^upgrade: *websocket/im.test(rest) ? '' : 'Connection: close\r\n';
  if (method) server.write(`${method} ${path || '/'} ${version}\r\n${connection}${rest}`, 'latin1');
  else client.write('HTTP/1.1 200 OK\r\n\r\n');
  pipeBothWays(client, server);
  return true;
}

export function startProxyListener(): Promise<unknown> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client
      .on('error', () => {})
      .once('data', async (head: Buffer) => {
        if (await tryLocalServer(client.pause(), head)) return;
        client.unshift(head);
        pipeBothWays(client, openRequest({ op: 'proxy' }));
      });
  });
  server.maxConnections = MAX_CONNECTIONS;
  return once(server.listen(PROXY.port, PROXY.host), 'listening');
}
