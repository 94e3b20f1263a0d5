import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { connect as connectSocket } from 'node:net';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';

import { CallerThrottle } from '../../src/server/throttle.ts';
import { connectOverHttp, inEachRevision } from '../mcp/support.js';
import { codeOf } from '../support/catalog.js';
import { until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';
import { callerCases, setUp } from './callers.js';

async function start(skills, { workers, ...options }, own) {
  const server = await serving(skills, { ...options, args: ['--workers', String(workers)] });
  own(server.stop);
  return server;
}
const serverTest = (name, body) => test(name, { timeout: 240_000 }, (t) => body((stop) => t.after(stop)));

callerCases(serverTest, start);

serverTest('a token that posts 1,020 sleeping calls is the only one to get OVERLOADED', async (own) => {
  const { call, asAdmin } = await setUp(start, own, { workers: 8 });
  const statuses = [];
  const post = async () => {
    for (let count = 0; count < 34; count++) statuses.push((await call('waits', { wait: false })).status);
  };
  await Promise.all(Array.from({ length: 30 }, post));
  const byStatus = Object.groupBy(statuses, String);
  assert.deepEqual([byStatus[202].length, byStatus[503].length], [1008, 12]);
  assert.equal((await call('quick', {}, asAdmin)).json.data, 'done');
});

for (const [whose, wait] of [
  ['calls that nobody waits for', false],
  ['requests that are still open', true],
])
  serverTest(`one token's ${whose} cannot use up the memory for large inputs`, async (own) => {
    const { call, asAdmin, list } = await setUp(start, own, { workers: 2 });
    const body = JSON.stringify({ input: 'flood', stdin: 'x'.repeat(15 << 20), wait });
    for (let count = 1; count <= 17; count++) {
      call('waits', body).catch(() => {});
      await until(async () => (await list('caller=caller')).length === count);
    }
    // The server may close the connection on a rejected body before the client has read the response.
    const refused = await call('waits', body).then(
      ({ json }) => codeOf(json),
      () => 'OVERLOADED',
    );
    const { json } = await call('quick', { input: { text: 'x'.repeat(15 << 20) } }, asAdmin);
    assert.deepEqual([refused, json.data], ['OVERLOADED', 'done']);
    assert.equal((await call('waits', { wait: false })).status, 202, 'a small input is still admitted');
  });

serverTest('one token cannot hold every connection', async (own) => {
  const { url, tokens, api, asAdmin } = await setUp(start, own);
  const head = `GET /v1/me HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${tokens.caller}\r\n\r\n`;
  const open = async () => {
    const socket = connectSocket(new URL(url).port, '127.0.0.1').on('error', () => {});
    own(() => socket.destroy());
    socket.write(head);
    return String((await once(socket, 'data'))[0]).slice(9, 12);
  };
  const statuses = [];
  while (statuses.length < 3100) statuses.push(...(await Promise.all(Array.from({ length: 100 }, open))));
  assert.equal(statuses.filter((status) => status === '200').length, 3072);
  assert.equal((await api('GET', '/v1/me', asAdmin)).status, 200);
});

serverTest('the calls of a token end when it expires', async (own) => {
  const { call, makeToken } = await setUp(start, own);
  const { json } = await call('waits', {}, { token: await makeToken('brief', { expires: '3s' }) });
  assert.equal(json.error.message, 'The call was canceled: its token was revoked or has expired.');
});

serverTest('an upload and a download are closed when their token is revoked', async (own) => {
  const { url, tokens, api, operate } = await setUp(start, own);
  const headers = { authorization: `Bearer ${tokens.caller}` };
  const { file } = (await api('POST', '/v1/files?name=big', { body: Buffer.alloc(64 << 20) })).json;
  const download = await fetch(`${url}/v1/files/${file}`, { headers });
  const upload = request(`${url}/v1/files?name=endless`, { method: 'POST', headers });
  using _sending = setInterval(() => upload.write(Buffer.alloc(8192)), 50);
  const broken = once(upload, 'error');
  await operate('token', 'revoke', 'caller');
  await broken;
  await assert.rejects(download.arrayBuffer());
});

inEachRevision((revision) =>
  serverTest(
    "revoking a token ends its MCP calls and streams, and not those of the caller's other token",
    async (own) => {
      const { url, held, makeToken, operate } = await setUp(start, own, { workers: 1 });
      const old = (await operate('token', 'create', 'ada')).json;
      let openStreams = 0;
      const counting = async (...given) => {
        const response = await fetch(...given);
        if (!/event-stream/.test(response.headers.get('content-type'))) return response;
        openStreams++;
        response
          .clone()
          .text()
          .catch(() => {})
          .finally(() => openStreams--);
        return response;
      };
      const as = (token, fetch) => connectOverHttp(url, { authorization: `Bearer ${token}` }, { revision, fetch });
      const [first, second] = [await as(old.token, counting), await as(await makeToken('ada'))];
      await until(() => openStreams === 1, 'the stream of notifications');
      const running = first.call('run_skill', { skill: 'waits' });
      await until(() => held.length);
      await operate('token', 'revoke', old.id);
      assert.equal(codeOf(await running), 'CANCELED');
      await until(() => openStreams === 0, 'the end of the streams');
      assert.equal((await second.call('quick')).data, 'done');
    },
  ),
);

test('a burst from one caller does not block another, and a rejection delays only its own caller', async (t) => {
  const [throttle, order] = [new CallerThrottle(), []];
  const handle = async (name) => {
    await throttle.waitForTurn(name[0]);
    order.push(name);
  };
  await Promise.all(['a1', 'a2', 'a3', 'b1', 'b2'].map(handle));
  assert.deepEqual(order.splice(0), ['a1', 'b1', 'a2', 'b2', 'a3']);

  // The clock stands still until the other caller has had its turn, so the delay cannot run out first.
  const now = performance.now();
  const clock = t.mock.method(performance, 'now', () => now);
  for (let count = 0; count < 10; count++) throttle.recordRejection('c');
  const delayed = handle('c1');
  await setImmediate();
  await handle('d1');
  clock.mock.restore();
  await delayed;
  assert.deepEqual(order, ['d1', 'c1']);
});
