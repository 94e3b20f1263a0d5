/** A recording HTTP server for skills to call. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after } from 'node:test';

const servers = [];
after(() => {
  for (const server of servers) server.close().closeAllConnections();
});

/** An HTTP server on loopback. `seen` gathers its requests, and `handle` gets each with its body already read. */
export async function serve(handle = (_request, response) => response.end('ok'), create = createServer) {
  const seen = [];
  const server = create(async (request, response) => {
    const body = Buffer.concat(await request.toArray().catch(() => []));
    seen.push({
      method: request.method,
      url: request.url,
      headers: request.headers,
      body,
      servername: request.socket.servername,
    });
    handle(request, response, body);
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return { server, seen, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}
