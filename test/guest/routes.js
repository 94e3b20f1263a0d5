/** The HTTP routes that the differential programs use, at `process.env.A` and `process.env.B`. */
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';

const COMPRESS = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync };
/** Headers that the host sets differently from Node. */
const OF_CONNECTION = /^(accept-encoding|connection|content-length|expect|transfer-encoding)$/;
/** Responses that wait for a request to `/release/NAME`, so that a program decides when more arrives. */
const held = new Map();

const ROUTES = {
  echo({ request: { method, headers }, response, body }) {
    const { authorization, accept, 'content-type': type } = headers;
    response.end(JSON.stringify({ method, type, accept, authorization, body: body.toString('hex') }));
  },
  /** Echoes the request. */
  seen({ request: { method, url, headersDistinct }, response, body }) {
    const headers = Object.entries(headersDistinct).filter(([name]) => !OF_CONNECTION.test(name));
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ method, url, headers: Object.fromEntries(headers.sort()), body: String(body) }));
  },
  /** Responds with the request's body and content type. */
  mirror: ({ request, response, body }) =>
    response.setHeader('content-type', request.headers['content-type'] ?? 'text/plain').end(body),
  /** Responds with the headers given in the query string. */
  headers: ({ response, query }) => response.writeHead(200, 'Fine', [...query].flat()).end('ok'),
  large: ({ response }) => response.setHeader('content-encoding', 'gzip').end(gzipSync('a✓'.repeat(300_000))),
  compressed: ({ response, name }) => response.setHeader('content-encoding', name).end(COMPRESS[name]('plain ✓')),
  bytes: ({ response, name }) => response.end(Buffer.alloc(Number(name), 'abc✓')),
  unfinished: ({ response }) => response.write('start'),
  cut: ({ request }) => request.socket.destroy(),
  /** Closes the connection in the middle of the body, with or without a Content-Length. */
  short({ request, response, name }) {
    if (name === 'sized') response.setHeader('content-length', 100);
    response.write('start', () => request.socket.end());
  },
  /** Sends a 1xx response first, and a trailer at the end. */
  extras({ response }) {
    response.writeProcessing();
    response.write('body');
    response.addTrailers({ 'x-sum': '1' });
    response.end();
  },
  garbage: ({ request }) => request.socket.end('not HTTP\r\n\r\n'),
  /** Server-sent events: the first at once, and one more at each release. */
  events({ response, name }) {
    held.set(name, response);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n');
  },
  release({ response, name, query }) {
    held.get(name)[query.has('end') ? 'end' : 'write'](`data: ${query.get('data')}\n\n`);
    response.end();
  },
  /** Responds once the client of those events has disconnected. */
  gone({ response, name }) {
    if (held.get(name).closed) response.end('gone');
    else held.get(name).on('close', () => response.end('gone'));
  },
  status({ response, name, query }) {
    if (query.has('to')) response.setHeader('location', query.get('to'));
    response.writeHead(Number(name), { 'x-twice': ['1', '2'], 'set-cookie': ['a=1', 'b=2'] }).end('{"é":1}');
  },
};

/** Any other path never gets a response. */
export function handle(request, response, body) {
  const { pathname, searchParams: query } = new URL(request.url, 'http://server');
  const [, route, name] = pathname.split('/');
  if (Object.hasOwn(ROUTES, route)) ROUTES[route]({ request, response, body, name, query });
}
