/** Tests that `http` and `https` go through the broker, and so are under the same policy as `fetch`. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { policyFile } from '../support/policy.js';
import { cli, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serveTls, TRUST } from '../support/tls.js';
import { dataOf, errorOf, skillOf } from './skills.js';

/** Follows redirects, and handles errors only on the request, as most scripts do. `$KEY` expands to that variable. */
function client(input) {
  const { url, body, agent, ...options } = JSON.parse(JSON.stringify(input).replaceAll('$KEY', process.env.KEY));
  return new Promise((resolve, reject) => {
    (function send(to) {
      const module = require(to.startsWith('https') ? 'https' : 'http');
      const request = module.request(to, { ...options, agent: agent && new module.Agent(agent) }, (response) => {
        const { location } = response.headers;
        let text = '';
        response.on('data', (chunk) => (text += chunk));
        response.on('end', () => (location ? send(new URL(location, to).href) : resolve(text)));
      });
      request.on('error', reject).end(body);
    })(url);
  });
}
const CLIENT = `module.exports = ${client}`;

const run = skillOf({
  'client.cjs': CLIENT,
  'careless.cjs': "require('http').get(process.argv[2], (response) => response.resume());",
  'errors.cjs': `module.exports = (options) => new Promise((resolve) =>
    require('http').get(options).on('error', (error) => resolve({ ...error, message: error.message })));`,
  'own-connection.cjs': `const http = require('http');
    module.exports = ({ url, by }) => new Promise((resolve, reject) => {
      const createConnection = () => new (require('stream').PassThrough)();
      const options = by === 'agent' ? { agent: Object.assign(new http.Agent(), { createConnection }) } : { createConnection };
      http.get(url, options, resolve).on('error', reject);
    });`,
  'endless.mjs': `import { request } from 'node:http';
    import { Readable } from 'node:stream';
    new Readable({ read() { this.push('a'.repeat(1000)); } }).pipe(request(process.argv[2], { method: 'POST' }));`,
  'raw.cjs': `module.exports = (url) => new Promise((resolve) =>
    require('http').get(url, { path: '/a/../b' }, async (response) => resolve([
      response.rawHeaders[0], response.headers['content-encoding'], Buffer.concat(await response.toArray()).toString('hex'),
    ])));`,
  'server.cjs': "require('https').createServer()",
  'dispatcher.js': 'export default (url) => fetch(url, { dispatcher: {} })',
});
const request = (input, allowHosts, limits) => run('client.cjs', { input, allowHosts, limits });
const redirectTo = (location) => (_, response) => response.writeHead(302, { location }).end();

/** Uses the CLI, because Node reads NODE_EXTRA_CA_CERTS only at startup. */
async function overTls(port, input, { env = TRUST, flags = [] } = {}) {
  const resolve = { 'api.test': '127.0.0.1', 'other.test': '127.0.0.1' };
  const policy = { backend: 'isolate', network: { allow: [{ host: `api.test:${port}`, private: true }], resolve } };
  const json = JSON.stringify({ url: `https://api.test:${port}/`, ...input });
  const args = ['exec', script(CLIENT, 'client.cjs'), '--policy', policyFile(JSON.stringify(policy)), '--input', json];
  return (await cli([...args, '--secret', 'KEY@api.test', ...flags], { env: { KEY: 'the-value', ...env } })).json;
}

test('a disallowed host receives nothing, and the call fails with NETWORK_DENIED', async () => {
  const { url, seen } = await serve();
  await errorOf(request({ url }), 'NETWORK_DENIED', /no entry allows/);
  await errorOf(run('careless.cjs', { args: [url] }), 'NETWORK_DENIED', /no entry allows/);
  assert.equal((await dataOf(run('errors.cjs', { input: url }))).code, 'NETWORK_DENIED');
  assert.equal(seen.length, 0);
});

test('each redirect is checked against the policy, and counts as a request', async () => {
  const second = await serve();
  const first = await serve(redirectTo(`${second.url}/next`));
  const denied = await errorOf(request({ url: first.url }, [first.host]), 'NETWORK_DENIED', /does not allow/);
  const both = [first.host, second.host];
  await errorOf(request({ url: first.url }, both, { requests: 1 }), 'NETWORK_LIMIT', /more requests/);
  assert.deepEqual([denied.details.url, second.seen.length], [`${second.url}/next`, 0]);
  const { data, meta } = await request({ url: first.url }, both);
  assert.deepEqual([data, meta.usage.requests], ['ok', 2]);
});

test('rules on methods and paths apply to the path as it is sent', async () => {
  const { url, host, seen } = await serve();
  const allow = [{ host, methods: ['GET'], paths: ['/api/**'] }];
  for (const options of [{ path: '/api/../admin' }, { path: '/api/a', method: 'DELETE' }])
    await errorOf(request({ url, ...options }, allow), 'NETWORK_DENIED', /does not allow/);
  assert.equal(seen.length, 0);
});

test('a request or response body over the limit causes an error instead of being truncated', async () => {
  const { url, host, seen } = await serve((_, response) => response.end('a'.repeat(300_000)));
  const limits = { response: '100kB' };
  await errorOf(
    request({ url, method: 'POST', body: 'a'.repeat(200_000) }, [host], limits),
    'NETWORK_LIMIT',
    /request/,
  );
  await errorOf(run('endless.mjs', { args: [url], allowHosts: [host], limits }), 'NETWORK_LIMIT', /request/);
  assert.equal(seen.length, 0);
  await errorOf(request({ url }, [host], limits), 'NETWORK_LIMIT', /response's body/);
  await errorOf(run('careless.cjs', { args: [url], allowHosts: [host], limits }), 'NETWORK_LIMIT', /response's body/);
});

test('http sends a path as it is written, and gets headers and a compressed body as they were sent', async () => {
  const body = gzipSync('an archive');
  const { url, host, seen } = await serve((_, response) =>
    response.writeHead(200, { 'Content-Encoding': 'gzip' }).end(body),
  );
  const { data } = await run('raw.cjs', { input: url, allowHosts: [host] });
  assert.deepEqual(data, ['Content-Encoding', 'gzip', body.toString('hex')]);
  assert.deepEqual([seen[0].url, seen[0].headers['accept-encoding']], ['/a/../b', undefined]);
});

test('https injects a secret into a header or auth, and redacts it from the response', async () => {
  const { port, seen } = await serveTls(({ headers }, response) => response.end(headers['x-key']));
  const { data, meta } = await overTls(port, { headers: { 'X-Key': '$KEY' }, auth: 'me:$KEY' });
  const [{ headers, servername }] = seen;
  assert.deepEqual(
    [headers['x-key'], headers.authorization, servername, meta.backend],
    ['the-value', `Basic ${btoa('me:the-value')}`, 'api.test', 'isolate'],
  );
  assert.match(data, /^sandbox_secret_/);
});

test('the allowlist and the limits apply to https', async () => {
  const { port, seen } = await serveTls(({ url, socket }, response) => {
    if (url === '/away') response.writeHead(302, { location: `https://other.test:${socket.localPort}/` });
    if (url === '/again') response.writeHead(302, { location: '/again' });
    response.end('a'.repeat(2000));
  });
  await errorOf(overTls(port, { path: '/away' }), 'NETWORK_DENIED', /other\.test/);
  await errorOf(overTls(port, { path: '/again' }, { flags: ['--limit', 'requests=2'] }), 'NETWORK_LIMIT', /requests/);
  await errorOf(overTls(port, {}, { flags: ['--limit', 'response=1kB'] }), 'NETWORK_LIMIT', /larger/);
  assert.equal(seen.map(({ url }) => url).join(' '), '/away /again /again /');
});

test('rejectUnauthorized: false does not switch the check off, and the error says so', async () => {
  const { port, seen } = await serveTls();
  const input = { agent: { rejectUnauthorized: false } };
  await errorOf(overTls(port, input, { env: {} }), 'SKILL_ERROR', /self-signed.*checks every certificate/);
  assert.equal(seen.length, 0);
  assert.equal(await dataOf(overTls(port, input)), 'ok');
});

test('an unsupported option is rejected by name, and nothing is sent', async () => {
  const { url, host, seen } = await serve();
  const secure = url.replace('http', 'https');
  for (const [input, message] of [
    [{ url, socketPath: '/scratch/socket' }, /"socketPath"/],
    [{ url, lookup: true }, /"lookup"/],
    [{ url, agent: { localAddress: '127.0.0.1' } }, /"localAddress"/],
    [{ url, agent: { proxyEnv: { HTTP_PROXY: url } } }, /"proxyEnv"/],
    [{ url: secure, ca: 'a' }, /"ca"/],
    [{ url: secure, agent: { cert: 'a', key: 'b' } }, /"cert"/],
    [{ url: secure, servername: 'other.test' }, /"servername"/],
    [{ url: secure, minVersion: 'TLSv1.3' }, /"minVersion"/],
    [{ url, method: 'CONNECT' }, /tunnel/],
    [{ url, headers: { connection: 'upgrade', upgrade: 'websocket' } }, /Upgrading/],
    [{ url, headers: { host: 'other.test' } }, /Host header/],
    [{ url, path: `${url}/by-proxy` }, /proxy/],
  ])
    await errorOf(request(input, [host]), 'MISSING_DEPENDENCY', message);
  const allowHosts = [host];
  for (const by of ['agent', 'option'])
    await errorOf(run('own-connection.cjs', { input: { url, by }, allowHosts }), 'MISSING_DEPENDENCY', /onnection/);
  await errorOf(run('dispatcher.js', { input: url, allowHosts }), 'MISSING_DEPENDENCY', /"dispatcher"/);
  assert.equal(seen.length, 0);
});

test('creating a server is not supported', () =>
  errorOf(run('server.cjs'), 'MISSING_DEPENDENCY', /https\.createServer/));

test("a refused connection and an invalid host name cause Node's errors", async () => {
  const { server, port, host, url } = await serve();
  server.close();
  const failure = (input) => dataOf(run('errors.cjs', { input, allowHosts: [host] }));
  assert.deepEqual(await failure(url), {
    message: `connect ECONNREFUSED ${host}`,
    errno: -111,
    code: 'ECONNREFUSED',
    syscall: 'connect',
    address: '127.0.0.1',
    port,
  });
  assert.equal((await failure({ host: `${host}/path` })).message, `getaddrinfo ENOTFOUND ${host}/path`);
});
