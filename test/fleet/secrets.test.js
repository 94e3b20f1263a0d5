/** Tests that secret values never leave a worker, and that skills cannot reach the fleet's own services. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { guardEndpoint, guardPort, isOwnService } from '../../src/broker/own-services.ts';
import { codeOf } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, startFleet, startWorker } from '../support/fleet.js';
import { serve } from '../support/server.js';

const [HIDDEN, EXPOSED, PRIVATE] = ['hidden-value-4711', 'exposed-välue-0815', 'a-private-input-1234'];

/** A TCP proxy to Redis that records all traffic. */
async function startRecordingProxy(own, port) {
  const chunks = [];
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    for (const socket of [near, far]) socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => {});
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  own(() => server.close());
  return { url: `redis://127.0.0.1:${server.address().port}`, bytes: () => Buffer.concat(chunks) };
}

fleetTest("secrets come from the worker's environment, and no value reaches Redis or the server", async (own) => {
  const site = await serve((request, response) => response.end(request.headers.authorization));
  const forbidden = await serve();
  const skills = {
    send: 'export default async (url) => (await fetch(url, { headers: { authorization: process.env.HIDDEN } })).text()',
    tell: `import fs from 'node:fs';
      export default async (_, ctx) => {
        const value = process.env.EXPOSED;
        console.log(value);
        fs.writeFileSync(value, '');
        fs.writeFileSync(encodeURIComponent(value), '');
        fs.writeFileSync('content', value);
        fs.writeFileSync('ok', '');
        fs.writeFileSync('/tmp/' + value, '');
        console.log('/tmp');
        await fetch('${forbidden.url}/' + value).catch(() => {});
        return [value, (await ctx.call('echo', { value })).data];
      }`,
    fail: 'export default () => { throw Object.assign(new Error(process.env.EXPOSED), { code: process.env.EXPOSED }) }',
    escape: `console.log(JSON.stringify(process.env.EXPOSED).replace('ä', '\\\\u00e4'))`,
    echo: 'export default (input) => input',
    unset: 'export default () => 1',
  };
  const policy = (home) => ({
    network: { allow: [site.host] },
    secrets: {
      HIDDEN: { from: 'env:HIDDEN', hosts: [site.host] },
      EXPOSED: { from: 'env:EXPOSED', expose: true },
      UNSET: { from: 'env:ONLY_THE_SERVER_HAS_IT', expose: true },
    },
    skills: [
      { source: `${home}/{send,tell,fail,escape}`, secrets: ['HIDDEN', 'EXPOSED'], calls: { allow: ['echo'] } },
      { source: `${home}/unset`, secrets: ['UNSET'] },
    ],
  });
  const fleet = await startFleet(own, skills, { policy, workers: [], env: { ONLY_THE_SERVER_HAS_IT: 'server-value' } });
  const tap = await startRecordingProxy(own, fleet.redis.port);
  const worker = await startWorker(own, tap.url, 'a', { env: { HIDDEN, EXPOSED } });

  assert.match((await fleet.exec('send', { input: site.url })).data, /^sandbox_secret_/);
  assert.equal(site.seen[0].headers.authorization, HIDDEN);
  const mark = '[secret EXPOSED]';
  const { data, meta, error: leak } = await fleet.exec('tell', { input: PRIVATE });
  assert.deepEqual([data, meta.logs.stdout], [[mark, { value: mark }], `${mark}\n/tmp\n`]);
  assert.deepEqual([leak.code, meta.files.map(({ path }) => path)], ['PERMISSION_DENIED', ['ok']]);
  assert.ok(meta.warnings.join().includes(`wrote "/tmp/${mark}"`), meta.warnings.join());
  assert.match(meta.warnings.join(), /taken out of the input of a nested call/);
  const { error } = await fleet.exec('fail');
  assert.deepEqual([error.message, error.skillCode], [mark, mark]);
  assert.equal((await fleet.exec('escape')).data, mark);
  const unset = await fleet.exec('unset');
  assert.deepEqual(
    [codeOf(unset), unset.error.details, unset.meta.attempts],
    ['INVALID_POLICY', { secret: 'UNSET' }, 0],
  );

  await fleet.stop();
  const stored = globSync('**', { cwd: fleet.state, withFileTypes: true }).map((entry) =>
    entry.isFile() ? `${entry.name} ${readFileSync(join(entry.parentPath, entry.name))}` : entry.name,
  );
  const everything = [tap.bytes(), ...stored, ...fleet.logs, ...worker.logs].join('\n');
  for (const value of [HIDDEN, EXPOSED, encodeURIComponent(EXPOSED), 'server-value'])
    assert.ok(!everything.includes(value), value);
  assert.deepEqual([stored.join().includes(PRIVATE), tap.bytes().includes(PRIVATE)], [true, false]);
});

fleetTest("no skill reaches the fleet's Redis or its server, whatever the policy allows", async (own) => {
  const policy = { network: { allow: ['127.0.0.1:*', 'localhost:*'] } };
  const [fleet, site] = await Promise.all([startFleet(own, { get: GATE_CLIENT }, { policy }), serve()]);
  assert.equal((await fleet.exec('get', { input: { url: site.url } })).data, 'ok');
  for (const port of [fleet.redis.port, new URL(fleet.url).port]) {
    for (const host of ['127.0.0.1', 'localhost']) {
      const { error } = await fleet.exec('get', { input: { url: `http://${host}:${port}/healthz` } });
      assert.match(error.message, /own Docker engine, server or queue/);
    }
  }
});

test('a remote server or Redis is blocked under each of its names and addresses', async () => {
  using _server = guardPort(7, ['198.51.100.7']);
  using _redis = guardEndpoint('redis.test', 9);
  const decide = (host, port, addresses) => isOwnService({ host, port }, addresses, async () => ['93.184.215.9']);
  const answers = [
    decide('a.test', 7, ['198.51.100.7']),
    decide('redis.test', 9, undefined),
    decide('alias.test', 9, ['93.184.215.9']),
    decide('a.test', 7, ['198.51.100.8']),
    decide('a.test', 9, ['93.184.215.10']),
  ];
  assert.deepEqual(await Promise.all(answers), [true, true, true, false, false]);
});
