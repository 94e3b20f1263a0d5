/** Tests which worker gets a call when some are full, unable to run it, or disconnected. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { codeOf, ECHO } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, startFleet, startGate, startWorker } from '../support/fleet.js';
import { until } from '../support/sandbox.js';

const ONE_SLOT = { args: ['--backend', 'isolate', '--workers', '1'] };

async function setUp(own, { more = () => ({}), ...options } = {}) {
  const gate = await startGate();
  const policy = (home) => ({ network: { allow: [gate.host] }, limits: { timeout: '3min' }, ...more(home, gate) });
  const fleet = await startFleet(own, { gated: GATE_CLIENT, echo: ECHO }, { policy, worker: ONE_SLOT, ...options });
  // Uses a second caller, because one caller may take only one of two slots.
  const echoAsOther = async (input) => (await fleet.call('echo', { input }, { token: fleet.tokens.admin })).json;
  return { ...fleet, gate, echoAsOther, callGated: () => fleet.exec('gated', { input: gate.input }) };
}

fleetTest('a call that one worker cannot run waits for another, and is refused if there is none', async (own) => {
  const fleet = await setUp(own, { more: () => ({ isolate: { jail: 'required' } }) });
  const first = fleet.callGated();
  await fleet.gate.runs(1);
  const unjailed = await fleet.addWorker('unjailed', { ...ONE_SLOT, env: { PATH: '/nowhere' } });
  const second = fleet.echoAsOther(2);
  await until(() => unjailed.logs.some((line) => line.includes('BACKEND_UNAVAILABLE')));
  // Leave time for several more offers, each of which could wrongly fail the call.
  await setTimeout(1000);
  fleet.gate.held[0].end();
  assert.deepEqual([codeOf(await first), await fleet.workersOf(await second)], ['success', ['unjailed', 'a']]);
  assert.equal((await second).data, 2);

  await fleet.workers.get('a').stop('SIGTERM');
  assert.match((await fleet.exec('echo')).error.message, /requires workers to be jailed/);
});

fleetTest('a full worker takes no more calls after Redis has restarted', async (own) => {
  const { gate, callGated, echoAsOther, redis, gauge, workers, addWorker, workersOf } = await setUp(own);
  const first = callGated();
  await gate.runs(1);
  await redis.kill();
  await redis.start();
  await until(() => workers.get('a').logs.filter((line) => line.includes('connected to Redis')).length > 1);
  await until(() => gauge('redis_up'));
  const second = echoAsOther(2);
  await addWorker('b');
  assert.deepEqual(await workersOf(await second), ['b']);
  gate.held[0].end('1');
  assert.equal((await first).data, '1');
});

fleetTest('a worker reconnects if its queue connection stops responding', async (own) => {
  const { redis, exec } = await setUp(own, { workers: [] });
  const pairs = [];
  const relay = createServer((near) => {
    const pair = { near, far: connect(redis.port, '127.0.0.1'), hasQueues: false };
    pairs.push(pair);
    for (const socket of [near, pair.far]) socket.on('error', () => {}).unref();
    near.on('data', (bytes) => (pair.hasQueues ||= /evalsha|\beval\b/i.test(bytes)));
    near.pipe(pair.far).pipe(near);
  }).unref();
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  await startWorker(own, `redis://127.0.0.1:${relay.address().port}`, 'a');
  assert.equal((await exec('echo', { input: 1 })).data, 1);
  const { near, far } = pairs.findLast(({ hasQueues }) => hasQueues);
  near.unpipe();
  far.unpipe();
  assert.equal((await exec('echo', { input: 2 })).data, 2);
});

fleetTest('a worker does not retry in a busy loop while Redis is full', async (own) => {
  const { client, addWorker, exec } = await setUp(own, { workers: [] });
  const redis = client();
  await redis.config('SET', 'maxmemory', '1');
  const { logs } = await addWorker('a');
  const refusals = () => logs.filter((line) => line.includes('OOM')).map((line) => Date.parse(JSON.parse(line).time));
  await until(() => refusals().length >= 8);
  // The worker tries at most twice per round, and rounds are a second apart.
  assert.ok(refusals()[7] - refusals()[0] >= 1000);
  await redis.config('SET', 'maxmemory', '0');
  assert.equal(await until(async () => (await exec('echo', { input: 1 })).data), 1);
});

fleetTest('losing a worker during a health check does not mark the skill unhealthy', async (own) => {
  const more = (home, { input }) => ({ skills: [{ source: `${home}/gated`, health: { every: '6s', input } }] });
  const worker = { args: ['--backend', 'isolate', '--drain', '0s'] };
  const { gate, workers, addWorker, api, tokens } = await setUp(own, { more, worker });
  await gate.runs(1);
  await addWorker('b');
  await workers.get('a').stop('SIGTERM');
  // The health check runs again, on the other worker.
  await gate.runs(2);
  assert.match((await api('GET', '/v1/skills', { token: tokens.caller })).text, /"gated"/);
});

fleetTest("a fallback that waits for a worker ends at the call's timeout", async (own) => {
  const gate = await startGate();
  const policy = (home) => ({
    network: { allow: [gate.host] },
    limits: { timeout: '8s' },
    skills: [
      { source: `${home}/first`, fallback: 'echo' },
      { source: `${home}/gated`, limits: { timeout: '3min' } },
    ],
  });
  const first = 'export default async ({ url }) => { await fetch(url); throw new Error("broken") }';
  const { exec, gauge } = await startFleet(
    own,
    { first, gated: GATE_CLIENT, echo: ECHO },
    { policy, worker: ONE_SLOT },
  );
  const call = exec('first', { input: gate.input });
  await gate.runs(1);
  const other = exec('gated', { input: gate.input });
  await until(() => gauge('calls_waiting'));
  gate.held[0].end();
  const { error } = await call;
  assert.deepEqual([error.code, error.details.fallback.code], ['SKILL_ERROR', 'CANCELED']);
  await gate.runs(2);
  gate.held[1].end();
  await other;
});
