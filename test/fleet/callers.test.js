/** Tests that a fleet shares its slots fairly among callers. */
import assert from 'node:assert/strict';
import { callerCases, setUp } from '../server/callers.js';
import { fleetTest, KEY, startFleet } from '../support/fleet.js';
import { until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

async function start(skills, { workers, ...options }, own) {
  const worker = { args: ['--backend', 'isolate', '--workers', String(workers)] };
  const fleet = await startFleet(own, skills, { ...options, worker });
  await until(() => fleet.gauge('workers{backend="isolate"}'));
  return { ...fleet, skills, options };
}

callerCases(fleetTest, start);

fleetTest("a caller's share grows with the fleet, and a draining worker's runs take none of it", async (own) => {
  const { post, held, addWorker, workers, gauge, call, asAdmin } = await setUp(start, own);
  await post(20);
  await until(() => held.length === 3);
  await addWorker('b');
  await until(() => held.length === 6);
  workers.get('a').child.kill('SIGTERM');
  await until(async () => (await gauge('workers{backend="isolate"}')) === 1);
  assert.equal((await call('quick', {}, asAdmin)).json.data, 'done');
});

fleetTest("when two servers share a worker, a new caller goes before another's backlog", async (own) => {
  const { post, held, begun, redis, skills, options, asAdmin } = await setUp(start, own, { workers: 8 });
  const second = await serving(skills, { ...options, args: ['--redis', redis.url], env: { SANDBOX_FLEET_KEY: KEY } });
  own(second.stop);
  await post(10);
  await until(() => held.length === 6);
  for (let count = 0; count < 10; count++) await second.call('waits', { input: 'flood', wait: false });
  await until(() => held.length === 8);
  await post(1, { input: 'other', ...asAdmin });
  held.at(-1).end();
  assert.equal(await until(() => begun[8]), 'other');
});
