/** WebSockets from a process, with Node's own client and the `ws` package's server. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { processTest, shell } from '../support/engine.js';
import { openSandbox, script } from '../support/sandbox.js';
import { readAnswers, serveWebSocket, WEBSOCKET_CLIENT } from '../support/websocket.js';

const VALUE = 'the-"value"';
process.env.KEY = VALUE;
const talk = (messages) => `node -e '${WEBSOCKET_CLIENT}' ${messages}`;
const HANDSHAKE =
  "-H 'Connection: Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' -H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=='";

async function call({ host }, code, { allow = host, secret, limits } = {}) {
  const [skill, events] = [script(code, 'skill.sh'), []];
  const policy = {
    network: { allow: [allow] },
    ...(secret && {
      secrets: { KEY: { from: 'env:KEY', hosts: [host], ...secret } },
      skills: [{ source: skill, secrets: ['KEY'] }],
    }),
  };
  await using sandbox = await openSandbox({ policy, onEvent: (event) => events.push(event) });
  return { ...(await sandbox.exec(skill, { env: { URL: `ws://${host}/chat` }, limits })), events };
}

processTest('a WebSocket to an allowed host works, with compression, and counts as one request', async () => {
  const server = await serveWebSocket();
  const { data, meta, events } = await call(server, talk('hello "$(seq 20000)"'));
  const [short, long, code] = readAnswers(data);
  assert.deepEqual([short, long.split('\n').length, code, meta.usage.requests], ['hello', 20_000, 1000, 1]);
  assert.match(server.handshakes[0].headers['sec-websocket-extensions'], /permessage-deflate/);
  const { url, status } = events.find(({ type }) => type === 'network.response');
  assert.deepEqual([url, status], [`${server.url}/chat`, 101]);
});

test('a WebSocket needs an entry that allows its host and path, and both GET and POST', async () => {
  const server = await serveWebSocket();
  const { host, url } = server;
  const under = async (allow) =>
    (await call(server, `curl -s ${HANDSHAKE} ${url}/chat`, { allow })).meta.denials[0].reason;
  assert.match(await under('other.test'), /no entry allows/);
  assert.match(await under({ host, paths: ['/other'] }), /only other paths/);
  assert.match(await under({ host, methods: ['GET'] }), /needs both GET and POST/);
  assert.equal(server.handshakes.length, 0);
});

test("the server's refusal of a WebSocket reaches the client, and another upgrade is an ordinary request", async () => {
  const { url, host } = await serveWebSocket();
  const code = `curl -s -w ' %{http_code} ' ${HANDSHAKE} ${url}/refused; curl -s --http2 -d x ${url}`;
  assert.equal((await shell(code, { allowHosts: [host] })).data, 'who are you? 401 ok');
});

test('a secret that a WebSocket echoes never reaches the skill, whole, in fragments or as the reason for closing', async () => {
  const server = await serveWebSocket((socket, { headers: { 'x-key': key } }) => {
    socket.send(`whole ${key}`);
    socket.send(key.slice(0, 4), { fin: false });
    socket.ping(key);
    socket.send(key.slice(4));
    socket.close(4000, key);
  });
  const { data } = await call(server, talk(''), { secret: {} });
  assert.equal(server.handshakes[0].headers['x-key'], VALUE);
  const answers = readAnswers(data)
    .join()
    .replace(/sandbox_secret_\w{32}/g, 'KEY');
  assert.equal(answers, 'whole KEY,KEY,4000,KEY');
});

test('a WebSocket is closed if a secret is split over two messages', async () => {
  const server = await serveWebSocket((socket) => [VALUE.slice(0, 4), VALUE.slice(4)].map((part) => socket.send(part)));
  const { data, meta } = await call(server, talk(''), { secret: {} });
  assert.deepEqual([readAnswers(data).includes(VALUE.slice(4)), meta.denials[0].kind], [false, 'secret']);
});

test('a secret goes into a WebSocket message only if it may go into a body', async () => {
  const server = await serveWebSocket();
  const code = talk(`"{\\"key\\":\\"$KEY\\"}" "$(seq 20000)"`);
  const { meta } = await call(server, code, { secret: {} });
  const { data } = await call(server, code, { secret: { in: ['header', 'body'] } });
  const [denied, , allowed] = server.messages.map(String);
  assert.match(denied + meta.denials[0].reason, /sandbox_secret_.*may not go in the body/);
  assert.deepEqual([JSON.parse(allowed).key, readAnswers(data)[1].split('\n').length], [VALUE, 20_000]);
  assert.match(readAnswers(data)[0], /^\{"key":"sandbox_secret_\w+"\}$/);
});

test('each direction of a WebSocket has the size limit', async () => {
  const limits = { response: '10kB' };
  const flooding = await serveWebSocket((socket) => socket.send(Buffer.alloc(50_000), { compress: false }));
  assert.match((await call(flooding, talk(''), { limits })).meta.denials[0].reason, /received over a WebSocket/);
  const silent = await serveWebSocket(() => {});
  assert.match(
    (await call(silent, talk('"$(seq 20000)"'), { limits })).meta.denials[0].reason,
    /sent over a WebSocket/,
  );
  assert.deepEqual(silent.messages, []);
});

test('an open WebSocket is closed when its call is stopped', async () => {
  const [stop, closed] = [new AbortController(), Promise.withResolvers()];
  const { host } = await serveWebSocket((socket) => {
    closed.resolve(once(socket, 'close'));
    stop.abort();
  });
  const { error } = await shell(talk(''), { allowHosts: [host], env: { URL: `ws://${host}` }, signal: stop.signal });
  assert.deepEqual([error.code, (await closed.promise)[0]], ['CANCELED', 1006]);
});
