/** Which process backend `auto` chooses in a fleet. The workers decide that, and the server's own machine does not. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { NO_ENGINE } from '../support/engine.js';
import { fleetTest, KEY, startFleet } from '../support/fleet.js';
import { folder, until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

const SKILLS = { hello: { entry: 'a.sh', files: { 'a.sh': 'echo hi' } } };
const WITHOUT_ENGINE = { args: [], env: NO_ENGINE };

/** An engine that answers pings and nothing else, which is enough to be chosen. */
async function startEngine(own) {
  const path = join(folder(), 'engine');
  const engine = createServer(({ url }, response) => response.writeHead(url === '/_ping' ? 200 : 500).end('{}'));
  own(() => engine.close().closeAllConnections());
  await once(engine.listen(path), 'listening');
  return { DOCKER_HOST: `unix://${path}` };
}

fleetTest('where no worker has an engine, calls run natively, even if the server has one', async (own) => {
  const fleet = await startFleet(own, SKILLS, { worker: WITHOUT_ENGINE, env: await startEngine(own) });
  const envelope = await fleet.exec('hello');
  assert.deepEqual([envelope.data, envelope.meta.backend, await fleet.workersOf(envelope)], ['hi\n', 'native', ['a']]);
});

fleetTest('once a worker has offered containers, calls never run natively instead', async (own) => {
  const fleet = await startFleet(own, SKILLS, { worker: WITHOUT_ENGINE, env: NO_ENGINE });
  const withEngine = await fleet.addWorker('b', { args: [], env: await startEngine(own) });
  const env = { ...NO_ENGINE, SANDBOX_FLEET_KEY: KEY };
  const restarted = await serving(SKILLS, { args: ['--redis', fleet.redis.url], env });
  own(restarted.stop);
  assert.equal((await restarted.call('hello')).json.meta.backend, 'container');

  await withEngine.stop('SIGTERM');
  await until(async () => (await fleet.gauge('workers{backend="container"}')) === 0);
  assert.match((await fleet.exec('hello')).error.message, /No worker with the container backend/);
});
