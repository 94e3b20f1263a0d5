/** What the differential programs find at `process.env.A` and `process.env.B`. */
import { gzipSync } from 'node:zlib';

export function handle(request, response, body) {
  const { pathname, searchParams } = new URL(request.url, 'http://server');
  const [, route, status] = pathname.split('/');
  const { authorization, accept, 'content-type': type } = request.headers;
  if (route === 'echo')
    response.end(JSON.stringify({ method: request.method, type, accept, authorization, body: body.toString('hex') }));
  if (route === 'large') response.setHeader('content-encoding', 'gzip').end(gzipSync('a✓'.repeat(300_000)));
  if (route === 'unfinished') response.write('start');
  if (route === 'cut') request.socket.destroy();
  if (route === 'status') {
    if (searchParams.has('to')) response.setHeader('location', searchParams.get('to'));
    response.writeHead(Number(status), { 'x-twice': ['1', '2'], 'set-cookie': ['a=1', 'b=2'] }).end('{"é":1}');
  }
}
