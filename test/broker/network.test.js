/** Tests how the broker allows, limits and decodes a skill's HTTP requests, against servers on loopback. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { openSandbox, run } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { FETCHER } from '../support/skills.js';

const sandbox = await openSandbox();
const get = (url, allowHosts, { limits, ...init } = {}) =>
  sandbox.exec(FETCHER, { input: { url, ...init }, allowHosts, limits });
const redirectTo = (location) => (_, response) => response.writeHead(302, { location }).end();

test('the strict preset sends nothing, and its hint gives a flag and a policy line that both work', async () => {
  const { url, host, seen } = await serve();
  const { error, meta } = await get(url);
  assert.deepEqual([error.code, seen.length, meta.usage.requests], ['NETWORK_DENIED', 0, 0]);
  assert.deepEqual(meta.denials, [{ kind: 'network', target: `${url}/`, reason: `no entry allows ${host}` }]);

  const [, flag, line] = /allowHosts: \["(\S+)"\].* policy: (.*)$/.exec(error.hint);
  assert.equal((await get(url, [flag])).data.text, 'ok');
  const { parse } = await import('yaml');
  const allowing = await openSandbox({ policy: parse(line) });
  assert.equal((await allowing.exec(FETCHER, { input: { url } })).data.text, 'ok');
});

test('a host that is allowed on one port is denied on another', async () => {
  const [allowed, other] = [await serve(), await serve()];
  assert.equal((await get(other.url, [allowed.host])).error.code, 'NETWORK_DENIED');
  assert.equal(other.seen.length, 0);
});

test('every redirect is checked against the policy', async () => {
  const second = await serve();
  const first = await serve(redirectTo(`${second.url}/next`));
  const { error } = await get(first.url, [first.host]);
  assert.deepEqual([error.code, error.details.url, second.seen.length], ['NETWORK_DENIED', `${second.url}/next`, 0]);
  const { data, meta } = await get(first.url, [first.host, second.host]);
  assert.deepEqual([data.text, meta.usage.requests], ['ok', 2]);
});

test('the path that is sent is the path that was checked', async () => {
  const { url, host, seen } = await serve(redirectTo('/admin'));
  const allow = [{ host, methods: ['GET'], paths: ['/api/**'] }];
  await get(`${url}/x/%2e%2e/api/./a?q=1#part`, allow);
  await get(`${url}/api/..%2fadmin`, allow);
  await get(`${url}/api/a`, allow, { method: 'DELETE' });
  assert.deepEqual(
    seen.map(({ method, url }) => `${method} ${url}`),
    ['GET /api/a?q=1'],
  );
});

test('a skill cannot choose Host, or the headers that frame a request', async () => {
  const { url, host, seen } = await serve();
  const headers = {
    Host: 'other.test',
    'Content-Length': '1',
    'Transfer-Encoding': 'chunked',
    'Proxy-Authorization': 'x',
  };
  await get(url, [host], { method: 'POST', body: 'abc', headers });
  const [{ headers: got, body }] = seen;
  assert.deepEqual([got.host, got['content-length'], String(body)], [host, '3', 'abc']);
  assert.deepEqual([got['transfer-encoding'], got['proxy-authorization']], [undefined, undefined]);
});

test('a network.resolve entry does not allow its host by itself', async () => {
  const { port, seen } = await serve();
  const fixed = await openSandbox({ policy: { network: { resolve: { 'wiki.test': '127.0.0.1' } } } });
  const host = `wiki.test:${port}`;
  const under = (allowHosts) => fixed.exec(FETCHER, { input: { url: `http://${host}/` }, allowHosts });
  assert.equal((await under([])).error.code, 'NETWORK_DENIED');
  assert.match((await under([host])).error.hint, /private: true/);
  assert.equal(seen.length, 0);
  assert.equal((await under([{ host, private: true }])).data.text, 'ok');
  assert.equal(seen[0].headers.host, host);
});

test('localhost reaches a server that listens on IPv4 only', async () => {
  const { port } = await serve();
  assert.equal((await get(`http://localhost:${port}/`, [`localhost:${port}`])).data.text, 'ok');
});

test('a skill that handles a denial succeeds, and the denial is still listed', async () => {
  const { url } = await serve();
  const { data, meta } = await run('export default (url) => fetch(url).catch(() => "coped")', { input: url });
  assert.deepEqual([data, meta.denials.length], ['coped', 1]);
});

test('a program that exits non-zero after a denial gets NETWORK_DENIED, with its own message', async () => {
  const code = 'fetch(process.argv[2]).catch(() => { console.error("offline?"); process.exit(3); })';
  const { error, meta } = await run(code, { args: [(await serve()).url] });
  assert.deepEqual([error.code, meta.exitCode], ['NETWORK_DENIED', 3]);
  assert.match(error.details.skillMessage, /offline\?/);
});

test('requests are counted, redirects and parallel ones included', async () => {
  const loop = await serve(redirectTo('/again'));
  assert.equal((await get(loop.url, [loop.host], { limits: { requests: 3 } })).error.code, 'NETWORK_LIMIT');
  assert.equal(loop.seen.length, 3);

  const { url, host, seen } = await serve();
  const code = 'export default (url) => Promise.allSettled(Array.from({ length: 20 }, () => fetch(url))).then(() => 1)';
  await run(code, { input: url, allowHosts: [host], limits: { requests: 5 } });
  assert.equal(seen.length, 5);
});

const ENCODINGS = [
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['br', brotliCompressSync],
  ['deflate, gzip', (bytes) => gzipSync(deflateSync(bytes))],
];

test('a response body is decompressed, and its decompressed size counts against the limit', async () => {
  for (const [encoding, compress] of ENCODINGS) {
    const { url, host } = await serve((request, response) =>
      response.writeHead(200, { 'content-encoding': encoding }).end(compress('a'.repeat(request.url.slice(1)))),
    );
    const limits = { response: '1kB' };
    assert.equal((await get(`${url}/1024`, [host], { limits })).data.text, 'a'.repeat(1024));
    assert.equal((await get(`${url}/1025`, [host], { limits })).error.code, 'NETWORK_LIMIT');
  }
});

test("fetch sends a skill's own Accept-Encoding, and otherwise asks for compression", async () => {
  const { url, host, seen } = await serve();
  for (const headers of [{ 'accept-encoding': 'identity' }, {}]) await get(url, [host], { headers });
  assert.deepEqual(
    seen.map(({ headers }) => headers['accept-encoding']),
    ['identity', 'gzip, deflate'],
  );
});

test('a response that names an encoding but has no body is empty', async () => {
  for (const [encoding] of ENCODINGS) {
    const { url, host } = await serve((request, response) =>
      response.writeHead(Number(request.url.slice(1)), { 'content-encoding': encoding }).end(),
    );
    for (const status of [200, 204, 304]) assert.equal((await get(`${url}/${status}`, [host])).data.text, '');
  }
});

test('a decompression bomb costs the host no more than the limit', async () => {
  // Gzip members can be concatenated, so this decompresses to 4 GB of zeros.
  const bomb = gzipSync(Buffer.concat(Array(256).fill(gzipSync(Buffer.alloc(2 ** 24)))));
  const { url, host } = await serve((_, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip, gzip' }).end(bomb),
  );
  const before = process.resourceUsage().maxRSS;
  assert.equal((await get(url, [host])).error.code, 'NETWORK_LIMIT');
  assert.ok(process.resourceUsage().maxRSS - before < 200 * 1024);
});

test('a request body past the limit is not sent', async () => {
  const { url, host, seen } = await serve();
  const { error } = await get(url, [host], { method: 'POST', body: 'x'.repeat(2000), limits: { response: '1kB' } });
  assert.deepEqual([error.code, seen.length], ['NETWORK_LIMIT', 0]);
});

test('a server that never answers ends in TIMEOUT, and its connection is closed', async () => {
  const closed = Promise.withResolvers();
  const { url, host } = await serve((_, response) => response.on('close', closed.resolve));
  assert.equal((await get(url, [host], { limits: { timeout: '2s' } })).error.code, 'TIMEOUT');
  await closed.promise;
});

test('a refused or broken connection is an error that the skill sees', async () => {
  const gone = await serve();
  gone.server.close();
  const refused = await get(gone.url, [gone.host]);
  assert.equal(refused.error.code, 'SKILL_ERROR');
  assert.match(refused.error.message, /could not be reached: ECONNREFUSED/);

  const cut = await serve((_, response) =>
    response.writeHead(200, { 'content-length': 9 }).write('a', () => response.destroy()),
  );
  assert.equal((await get(cut.url, [cut.host])).error.code, 'SKILL_ERROR');
});

test("the windows of unread Brotli responses count against the call's memory", async () => {
  const body = brotliCompressSync(Buffer.alloc(2 ** 21), { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
  const { url, host } = await serve((_, response) => response.writeHead(200, { 'content-encoding': 'br' }).end(body));
  const code =
    'export default async ([url, reads]) => { for (let n = 0; n < 6; n++) { const r = await fetch(url); if (reads) await r.bytes(); } }';
  const options = { allowHosts: [host], limits: { memory: '80MB' } };
  assert.equal((await run(code, { input: [url, false], ...options })).error.code, 'MEMORY_LIMIT');
  assert.equal((await run(code, { input: [url, true], ...options })).error, null);
});
