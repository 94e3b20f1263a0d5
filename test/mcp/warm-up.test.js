import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { serveRegistry } from '../process/registry.js';
import { codeOf, ECHO } from '../support/catalog.js';
import { NO_ENGINE, processTest } from '../support/engine.js';
import { folder, until } from '../support/sandbox.js';
import { serving } from './support.js';

const greeter = (name) => ({
  [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: Greets.\n---\nRun scripts/greeting.py`,
  [`${name}/requirements.txt`]: 'greet==1.0\n',
  [`${name}/scripts/greeting.py`]: 'import greet, sys; print(greet.WORD, sys.argv[1])',
});

processTest('the warm-up downloads only what the policy allows, and a script and a command then run', async () => {
  const { env, downloads } = await serveRegistry();
  const home = folder(Object.assign({}, ...['asks', 'hidden', 'out', 'ready'].map(greeter)));
  const skills = [
    { match: 'asks', install: 'ask' },
    { match: 'hidden', visibility: 'hidden' },
  ];
  const flags = ['--skills', home, '--only', 'asks,hidden,ready'];
  const { call, log } = await serving({}, { env, flags, policy: { install: 'allow', skills } });
  await until(() => log().includes('ready'));
  assert.deepEqual([log(), downloads()], ['Prepared asks.\nPrepared ready, with pip: greet==1.0.\n', 1]);
  assert.equal((await call('run_skill', { skill: 'ready/scripts/greeting.py', args: ['you'] })).data, 'hello you\n');
  assert.equal((await call('run_skill', { skill: 'ready', command: 'greet' })).data, 'command\n');
  assert.equal(codeOf(await call('run_skill', { skill: 'asks', command: 'greet' })), 'APPROVAL_REQUIRED');
  assert.equal(downloads(), 1);
});

for (const [state, handle] of Object.entries({ silent() {}, broken: (_request, response) => response.destroy() }))
  test(`with an engine that is ${state}, the warm-up delays no call, and then prepares the native backend`, async (t) => {
    const [socket, seen] = [join(folder(), 'engine'), []];
    const engine = createServer(handle)
      .on('request', ({ url }) => seen.push(url))
      .listen(socket);
    t.after(() => engine.close().closeAllConnections());
    const options = { env: { DOCKER_HOST: `unix://${socket}` }, flags: ['--skills', folder(greeter('greeter'))] };
    const { call, log } = await serving({ echo: ECHO }, options);
    await until(() => seen.length > 0);
    assert.equal(codeOf(await call('echo')), 'success');
    await until(log);
    assert.deepEqual([log(), seen.length], ['Prepared greeter.\n', 1]);
  });

test('where no process backend works, the warm-up logs nothing', async () => {
  const PATH = folder();
  writeFileSync(join(PATH, 'bwrap'), `#!/bin/sh\necho >> ${PATH}/started; exit 1`, { mode: 0o755 });
  const options = { env: { ...NO_ENGINE, PATH }, flags: ['--skills', folder(greeter('greeter'))] };
  const { call, log, client } = await serving({}, options);
  await until(() => existsSync(join(PATH, 'started')));
  assert.equal(codeOf(await call('run_skill', { skill: 'greeter/scripts/greeting.py' })), 'BACKEND_UNAVAILABLE');
  await client.close();
  assert.equal(log(), '');
});

test('among a thousand skills, the warm-up prepares only those that need a container', async (t) => {
  const [socket, seen] = [join(folder(), 'engine'), []];
  const engine = createServer(({ url }, response) =>
    response.writeHead(seen.push(url) && ['/_ping', '/info'].includes(url) ? 200 : 500).end('{}'),
  );
  t.after(() => engine.close().closeAllConnections());
  engine.listen(socket);
  const plain = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`a${index}.js`, ECHO]));
  const flags = ['--skills', folder({ ...plain, ...greeter('greeter') })];
  const { log, transport } = await serving({}, { env: { DOCKER_HOST: `unix://${socket}` }, flags });
  // Loading a thousand skills can take longer than `until` waits, if the machine is busy.
  if (!log()) await once(transport.stderr, 'data', { signal: AbortSignal.timeout(240_000) });
  assert.match(log(), /^greeter could not be prepared: .*\n$/);
  assert.deepEqual(
    seen.map((url) => url.split('/')[1]),
    ['_ping', 'info', '_ping', 'images'],
  );
});
