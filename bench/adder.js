/** A server on loopback that adds the two numbers in a query. */
import { once } from 'node:events';
import { createServer } from 'node:http';

/** @param {number} [delayMs] */
export async function startAdder(delayMs) {
  const server = createServer((request, response) => {
    const query = new URL(String(request.url), 'http://adder').searchParams;
    const answer = () => response.end(JSON.stringify({ sum: Number(query.get('a')) + Number(query.get('b')) }));
    response.setHeader('content-type', 'application/json');
    if (delayMs) setTimeout(answer, delayMs);
    else answer();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${Object(server.address()).port}`;
  return {
    url: `http://${host}`,
    policy: { network: { allow: [host] } },
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
