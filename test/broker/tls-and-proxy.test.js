/** Tests TLS checks and the operator's proxy. It uses the CLI, because Node reads NODE_EXTRA_CA_CERTS only at start. */
import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { openUpstream } from '../../src/broker/transport/upstream.ts';
import { policyFile } from '../support/policy.js';
import { cli } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { FETCHER } from '../support/skills.js';
import { identityOf, serveTls, TRUST, trusting } from '../support/tls.js';

async function fetchBy(name, port, env, { scheme = 'https', proxyResolves } = {}) {
  const resolving = proxyResolves ? { proxyResolves } : { resolve: { [name]: '127.0.0.1' } };
  const network = { allow: [{ host: `${name}:${port}`, private: true }], ...resolving };
  const input = JSON.stringify({ url: `${scheme}://${name}:${port}/`, headers: { 'x-key': '$KEY' } });
  const flags = ['--policy', policyFile(JSON.stringify({ network })), '--secret', `KEY@${name}`, '--input', input];
  return (await cli(['exec', FETCHER, ...flags], { env: { KEY: 'the-value', ...env } })).json;
}

/** Starts a proxy that tunnels every CONNECT request to `port`. */
async function serveProxy(port, { identity, status = 200 } = {}) {
  const proxy = await (identity ? serveTls(undefined, identity) : serve());
  const asked = [];
  proxy.server.on('connect', ({ url, headers }, client) => {
    asked.push([url, headers['proxy-authorization']]);
    const upstream = connect(port, '127.0.0.1', () => client.write(`HTTP/1.1 ${status} OK\r\n\r\n`));
    client
      .on('error', () => {})
      .pipe(upstream.on('error', () => {}))
      .pipe(client);
  });
  return { ...proxy, asked };
}

test('Host and the TLS name are the host that was allowed', async () => {
  const { port, seen } = await serveTls();
  assert.equal((await fetchBy('api.test', port, TRUST)).data.text, 'ok');
  const [{ servername, headers }] = seen;
  assert.deepEqual([servername, headers.host, headers['x-key']], ['api.test', `api.test:${port}`, 'the-value']);
});

test('an untrusted certificate, or one for another name, gets no request', async () => {
  const { port, seen } = await serveTls();
  assert.match((await fetchBy('api.test', port, { NODE_TLS_REJECT_UNAUTHORIZED: '0' })).error.message, /self-signed/);
  assert.match((await fetchBy('other.test', port, TRUST)).error.message, /altnames/);
  assert.equal(seen.length, 0);
});

test("the operator's proxy is asked for the checked address, unless NO_PROXY names the host", async () => {
  const { port, seen } = await serveTls();
  const { host, asked } = await serveProxy(port);
  const env = { ...TRUST, HTTPS_PROXY: `http://me:p%40ss@${host}` };
  assert.equal((await fetchBy('api.test', port, env)).data.text, 'ok');
  assert.equal((await fetchBy('api.test', port, { ...env, NO_PROXY: 'api.test' })).data.text, 'ok');
  assert.deepEqual(asked, [[`127.0.0.1:${port}`, `Basic ${btoa('me:p@ss')}`]]);
  assert.deepEqual([seen[0].servername, seen[0].headers['proxy-authorization']], ['api.test', undefined]);
});

test('any 2xx of the proxy opens the tunnel, and no other status does', async () => {
  const { port } = await serveTls();
  const through = async (status) =>
    fetchBy('api.test', port, { ...TRUST, HTTPS_PROXY: (await serveProxy(port, { status })).url });
  assert.equal((await through(202)).data.text, 'ok');
  assert.match((await through(407)).error.message, /the proxy refused the connection with status 407/);
});

test("a proxy that speaks TLS must have a certificate for its own name, and not for the destination's", async () => {
  const { port } = await serveTls();
  async function through(identity) {
    const proxy = await serveProxy(port, { identity });
    const env = { ...trusting(identity), HTTPS_PROXY: `https://localhost:${proxy.port}` };
    const { status } = await fetchBy('api.test', port, env, { proxyResolves: true });
    return [status, proxy.asked.map(([destination]) => destination)];
  }
  assert.deepEqual(await through(identityOf('localhost')), ['success', [`api.test:${port}`]]);
  assert.deepEqual(await through(identityOf('api.test')), ['error', []]);
});

test('a request that waits for a silent proxy can be aborted', async (t) => {
  const [proxy, abort] = [await serve(), new AbortController()];
  proxy.server.on('connect', () => abort.abort(new Error('gave up')));
  const upstream = openUpstream(() => ({ proxy: { name: 'a setting', value: proxy.url } }));
  t.after(() => upstream.close());
  const target = { secure: false, host: '127.0.0.1', port: proxy.port };
  await assert.rejects(upstream.send({ target, addresses: [target.host], signal: abort.signal }), /gave up/);
});

test("a proxy's error page cannot show a skill the proxy's password", async () => {
  const proxy = await serve(({ headers }, response) => response.writeHead(403).end(headers['proxy-authorization']));
  const env = { HTTP_PROXY: `http://me:hunter2@${proxy.host}` };
  const { data } = await fetchBy('api.test', proxy.port, env, { scheme: 'http' });
  assert.deepEqual([data.code, data.text], [403, 'Basic [proxy login]']);
});

/** Sends a GET to a server of this test, and through it too if `proxy` is given. */
async function sendTo(t, { port }, request, proxy) {
  const upstream = openUpstream(() => (proxy ? { proxy: { name: 'a setting', value: proxy } } : { noProxy: '*' }));
  t.after(() => upstream.close());
  const target = { secure: false, host: '127.0.0.1', port, method: 'GET', path: '/' };
  const empty = { query: '', headers: [], body: Buffer.alloc(0) };
  return upstream.send({ target, addresses: [target.host], ...empty, signal: t.signal, ...request });
}

test("the proxy's login is redacted under any status, and however a page escapes it", async (t) => {
  const proxy = await serve(({ headers }, response) =>
    response.end(encodeURIComponent(headers['proxy-authorization'])),
  );
  const headers = [['Accept-Encoding', 'zstd, gzip']];
  const { body, loginRedactor } = await sendTo(t, proxy, { headers }, `me:hunter2@${proxy.host}`);
  assert.equal(loginRedactor.redact(await text(body)), 'Basic%20[proxy login]%3D%3D');
  assert.equal(proxy.seen[0].headers['accept-encoding'], 'gzip');
});

test('a login that is too long for SOCKS is an error that names its setting', async (t) => {
  const proxy = await serve();
  await assert.rejects(
    sendTo(t, proxy, {}, `socks5://me:${'é'.repeat(128)}@${proxy.host}`),
    /a setting must each be at most 255 bytes/,
  );
});

test('a server cannot switch to a protocol or a transfer encoding that was not asked for', async (t) => {
  const answering = (head) => serve(({ socket }) => socket.end(`HTTP/1.1 ${head}\r\n\r\n`));
  const upgrading = await answering('101 OK\r\nConnection: upgrade\r\nUpgrade: tcp');
  await assert.rejects(sendTo(t, upgrading, { isWebSocket: true }), /other than WebSocket/);
  await assert.rejects(sendTo(t, await answering('200 OK\r\nTransfer-Encoding: gzip, chunked')), /other than chunked/);
});

test('a secret is not sent through a proxy over plain HTTP', async () => {
  const { port, seen } = await serve();
  const { url } = await serveProxy(port);
  assert.equal(
    (await fetchBy('api.test', port, { HTTP_PROXY: url }, { scheme: 'http' })).meta.denials[0].kind,
    'secret',
  );
  assert.match(seen[0].headers['x-key'], /^sandbox_secret_/);
});

test('a whole response reaches a slow reader, although the server has closed the connection', async (t) => {
  const content = 'a'.repeat(65_536);
  for (const rest of [
    `Content-Length: 65536\r\n\r\n${content}`,
    `Transfer-Encoding: chunked\r\n\r\n10000\r\n${content}\r\n0\r\n\r\n`,
    `\r\n${content}`,
  ]) {
    const ended = Promise.withResolvers();
    const server = await serve(({ socket }) => socket.end(`HTTP/1.1 200 OK\r\n${rest}`, ended.resolve));
    const { body } = await sendTo(t, server);
    await ended.promise;
    // Another exchange gives the client the time to see the end of the first connection.
    await text((await sendTo(t, await serve())).body);
    assert.equal((await text(body)).length, content.length);
  }
});
