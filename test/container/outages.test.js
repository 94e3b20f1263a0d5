/** Cleanup after an engine outage, simulated by a relay that drops its connections at a chosen moment. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { containersWith, docker, containerTest as test } from '../support/engine.js';
import { cli, folder, openSandbox, script, until } from '../support/sandbox.js';

const ENGINE = process.env.DOCKER_HOST;

/** Goes down at the first matching request, until `isDown` is cleared. `isForwarded` lets that one through. */
async function startFlakyRelay(t, pattern, { isForwarded = false } = {}) {
  const path = join(folder(), 'relay');
  const relay = { host: `unix://${path}`, isDown: false, hasDropped: false, refused: 0 };
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const { socketPath, host, port } = docker.modem;
    const engine = connect({ path: socketPath, host, port, allowHalfOpen: true }).on('error', () => client.destroy());
    client.on('error', () => {}).on('close', () => engine.destroy());
    client.on('end', () => engine.end());
    client.on('data', (bytes) => {
      if (relay.isDown) {
        relay.refused++;
        return client.destroy();
      }
      if (relay.hasDropped || !pattern.test(bytes.toString('latin1', 0, 200))) return engine.write(bytes);
      const drop = () => Object.assign(relay, { isDown: true, hasDropped: true }) && client.destroy();
      if (!isForwarded) return drop();
      engine.unpipe(client).once('data', drop).resume().write(bytes);
    });
    engine.pipe(client);
  });
  await once(server.listen(path).unref(), 'listening');
  t.after(() => server.close());
  return relay;
}

const untilNone = (mark) => until(async () => (await containersWith(mark)).length === 0);

test('a container that could not be removed is removed when the engine is back', async (t) => {
  const relay = await startFlakyRelay(t, /\/attach/);
  process.env.DOCKER_HOST = relay.host;
  t.after(() => Object.assign(process.env, { DOCKER_HOST: ENGINE }));
  const sandbox = await openSandbox();
  const { error } = await sandbox.exec(script('echo', 'a.sh'), { limits: { processes: 76 } });
  assert.equal(error.code, 'BACKEND_UNAVAILABLE');
  await until(() => relay.refused >= 3);
  assert.equal((await containersWith(76)).length, 1);
  relay.isDown = false;
  await untilNone(76);
  await sandbox.close();
});

for (const [what, pattern, isForwarded] of [
  ['that is left at close', /\/attach/, false],
  ['whose id never arrived', /containers\/create/, true],
]) {
  test(`the reaper removes a container ${what}`, async (t) => {
    const relay = await startFlakyRelay(t, pattern, { isForwarded });
    const env = { DOCKER_HOST: relay.host };
    const { json } = await cli(['exec', script('echo', 'a.sh'), '--limit', 'processes=77'], { env });
    assert.deepEqual([json.error.code, (await containersWith(77)).length], ['BACKEND_UNAVAILABLE', 1]);
    relay.isDown = false;
    await untilNone(77);
  });
}
