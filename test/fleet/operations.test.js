/** Tests the procedures that the operations guide describes. */
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { backup, DatabaseSync } from 'node:sqlite';
import { test } from 'node:test';
import { parse } from 'yaml';
import { startRedis } from '../../scripts/engine/redis.ts';
import { codeOf, skillsFolder } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, KEY, startFleet, startGate, startWorker } from '../support/fleet.js';
import { cli, folder, ROOT, until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

const ECHO = 'export default (input) => input';

fleetTest('two servers can share their workers, and each gets its own answers', async (own) => {
  const first = await startFleet(own, { whose: 'export default (n) => ["first", n]' });
  const options = { args: ['--redis', first.redis.url], env: { SANDBOX_FLEET_KEY: KEY } };
  const second = await serving({ whose: 'export default (n) => ["second", n]' }, options);
  own(second.stop);
  const ask = async ([name, input]) => (await { first, second }[name].call('whose', { input })).json.data;
  const expected = Array.from({ length: 20 }, (_, n) => [n % 2 ? 'first' : 'second', n]);
  assert.deepEqual(await Promise.all(expected.map(ask)), expected);
});

fleetTest('a backup of a running server has its tokens, versions and history', async (own) => {
  const gate = await startGate();
  const fleet = await startFleet(own, { gated: GATE_CLIENT }, { policy: { network: { allow: [gate.host] } } });
  assert.equal((await cli(['add', join(skillsFolder({ added: ECHO }), 'added'), '--state', fleet.state])).code, 0);
  await until(async () => (await fleet.exec('added', { input: 1 })).data);
  const { meta } = await fleet.exec('gated', { input: gate.input, wait: false });
  await gate.runs(1);

  const copy = folder();
  using database = new DatabaseSync(join(fleet.state, 'state.db'));
  await backup(database, join(copy, 'state.db'));
  cpSync(fleet.state, copy, {
    recursive: true,
    filter: (path) => !/^(state\.db|processes$)/.test(relative(fleet.state, path)),
  });

  const restored = await serving({}, { args: ['--state', copy] });
  own(restored.stop);
  const token = fleet.tokens.caller;
  assert.equal((await restored.call('added', { input: 2 }, { token })).json.data, 2);
  assert.equal(
    codeOf((await restored.api('GET', `/v1/executions/${meta.executionId}`, { token })).json),
    'INTERRUPTED',
  );
});

test("the Compose file's mounts are labelled for SELinux, and only the native worker leaves AppArmor's default", () => {
  const { services } = parse(readFileSync(join(ROOT, 'deploy/compose.yaml'), 'utf8'), { merge: true });
  for (const [name, { volumes = [], security_opt: options = [] }] of Object.entries(services)) {
    const unlabelled = volumes.filter((volume) => /^[.$]/.test(volume) && !volume.endsWith(',z'));
    assert.ok(unlabelled.length === 0 || options.includes('label=disable'), name);
    assert.equal(/apparmor=|seccomp=/.test(options.join()), name === 'native-worker', name);
  }
});

fleetTest("the Compose file's commands, variables and policy start a working fleet", async (own) => {
  const written = readFileSync(join(ROOT, 'deploy/compose.yaml'), 'utf8').replace(
    /\$\{(SANDBOX_\w+)[^}]*\}/g,
    `$1-${KEY}`,
  );
  const { services } = parse(written, { merge: true });
  const redis = await startRedis(services.redis.command.replace('""', '').split(' ').slice(1));
  own(redis.kill);
  const here = {
    'redis://redis': redis.url,
    '0.0.0.0': '127.0.0.1',
    '/skills': join(ROOT, 'skills'),
    '/policy.yaml': join(ROOT, 'deploy/policy.yaml'),
  };
  const start = ({ command: [, ...flags], environment }) => ({
    args: flags.map((flag) => here[flag] ?? flag),
    env: environment,
  });
  const server = await serving({}, start(services.server));
  own(server.stop);
  await startWorker(own, redis.url, 'a', start(services.worker));
  const native = await startWorker(own, redis.url, 'b', start(services['native-worker']));
  assert.deepEqual(native.backends, ['native']);
  const token = services.server.environment.SANDBOX_TOKEN;
  assert.equal(codeOf((await server.call('summarize', { input: { text: 'One. Two.' } }, { token })).json), 'success');
});
