/** Tests fleet workers that have a process backend. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { serveRegistry } from '../process/registry.js';
import { codeOf } from '../support/catalog.js';
import { containersWith, containerTest, docker, NO_ENGINE, processTest as test } from '../support/engine.js';
import { startFleet, startGate } from '../support/fleet.js';
import { folder, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const program = (name, code, files) => ({ entry: name, files: { [name]: code, ...files } });

test('a worker takes calls only for its backends, and its processes get files, secrets and nested calls', async (backend, t) => {
  const site = await serve();
  const code = `curl -s -H "authorization: $KEY" ${site.url} > answer.txt
    echo ! >> changed.txt; rm gone.txt; echo + >> ~/count
    curl -s "$SANDBOX_CALL_URL/echo" -d "$(wc -l < ~/count)" | jq .data`;
  const policy = (home) => ({
    network: { allow: [site.host] },
    secrets: { KEY: { from: 'env:KEY', hosts: [site.host] } },
    skills: [{ source: `${home}/shell`, secrets: ['KEY'], calls: { allow: ['echo'] }, home: 'kept' }],
  });
  const skills = { shell: program('a.sh', code), echo: 'export default (input) => input' };
  const fleet = await startFleet((stop) => t.after(stop), skills, { policy, env: NO_ENGINE });
  assert.match((await fleet.exec('shell')).error.message, /No worker with the container backend/);
  await fleet.addWorker('b', { args: ['--backend', backend], env: { KEY: 'only-on-b' } });

  const files = [];
  for (const name of ['changed.txt', 'gone.txt', 'same.txt'])
    files.push((await fleet.api('POST', `/v1/files?name=${name}`, { body: 'a' })).json.file);
  for (const count of [1, 2]) {
    const envelope = await fleet.exec('shell', { files });
    const { data, meta } = envelope;
    assert.deepEqual([data, meta.backend, await fleet.workersOf(envelope)], [count, backend, ['b']]);
    assert.deepEqual(
      meta.files.map(({ path }) => path),
      ['answer.txt', 'changed.txt'],
    );
    assert.equal((await fleet.api('GET', `${meta.outDir}/changed.txt`)).text, 'a!\n');
    assert.match(meta.warnings.join(), /gone\.txt/);
    assert.deepEqual(await fleet.workersOf(await fleet.exec('echo')), ['a']);
  }
  assert.equal(site.seen[0].headers.authorization, 'only-on-b');
  await fleet.workers.get('b').stop('SIGTERM');
});

test('a worker downloads packages only if the policy allows it, and only after approval', async (_backend, t) => {
  const { env, seen, downloads } = await serveRegistry();
  const greet = program('a.py', 'import greet; print(greet.WORD)', { 'requirements.txt': 'greet==1.0\n' });
  const policy = (home) => ({ skills: [{ source: `${home}/asks`, install: 'ask' }] });
  const worker = { args: [], env };
  const fleet = await startFleet((stop) => t.after(stop), { asks: greet, denied: greet }, { policy, worker });
  assert.equal(codeOf(await fleet.exec('denied')), 'MISSING_DEPENDENCY');
  const { details } = (await fleet.exec('asks')).error;
  assert.deepEqual([details.downloads, seen.length], [['pip: greet==1.0'], 0]);
  await fleet.api('POST', `/v1/approvals/${details.approvalId}/approve`, { token: fleet.tokens.approver, body: {} });
  for (const _ of [1, 2]) assert.deepEqual([(await fleet.exec('asks')).data, downloads()], ['hello\n', 1]);
  await fleet.workers.get('a').stop('SIGTERM');
});

containerTest(
  'a worker takes container calls only while its engine is up, and leaves no container when killed',
  async (t) => {
    const [path, gate] = [join(folder(), 'relay'), await startGate()];
    const connections = [];
    const relay = createServer({ allowHalfOpen: true }, (near) => {
      connections.push(near);
      const far = connect({ path: docker.modem.socketPath, allowHalfOpen: true }).on('error', () => near.destroy());
      near.on('error', () => {}).on('close', () => far.destroy());
      near.pipe(far).pipe(near);
    }).unref();
    const policy = { network: { allow: [gate.host] }, limits: { processes: 83 } };
    const worker = { args: [], env: { DOCKER_HOST: `unix://${path}` } };
    const skills = { gated: program('a.sh', `curl -s ${gate.input.url}`) };
    const fleet = await startFleet((stop) => t.after(stop), skills, { policy, worker });
    const takers = (count) => until(async () => (await fleet.gauge('workers{backend="container"}')) === count);
    assert.deepEqual(fleet.workers.get('a').backends, ['isolate', 'native']);
    await once(relay.listen(path), 'listening');
    await takers(1);

    const call = fleet.exec('gated');
    await gate.runs(1);
    await fleet.workers.get('a').stop();
    assert.equal(codeOf(await call), 'INTERRUPTED');
    await until(async () => (await containersWith(83)).length === 0);

    await takers(0);
    await fleet.addWorker('b');
    await takers(1);
    relay.close();
    for (const connection of connections) connection.destroy();
    await takers(0);
  },
);
