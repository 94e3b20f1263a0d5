/** Uses a mock Docker engine on loopback, for responses that the API allows but the test engine never gives. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import Docker from 'dockerode';
import { ContainerBackend } from '../../src/backends/process/drivers/docker/backend.ts';
import { getRuntimeVersion, VERSION_LABEL } from '../../src/backends/process/drivers/docker/build.ts';
import { Container } from '../../src/backends/process/drivers/docker/container.ts';
import { toEngineError } from '../../src/backends/process/drivers/docker/engine.ts';
import { parseDockerInfo } from '../../src/backends/process/drivers/docker/engine-info.ts';
import { inspectImage } from '../../src/backends/process/drivers/docker/image.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { cli, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const clientOf = ({ port }) => new Docker({ host: '127.0.0.1', port, protocol: 'http' });
const respondWith = (value) => (_, response) => response.end(JSON.stringify(value));
const UNSET = { DOCKER_TLS_VERIFY: '', DOCKER_CERT_PATH: '' };

test('inspecting an image times out if the engine never answers', async (t) => {
  const timeout = new AbortController();
  t.mock.method(AbortSignal, 'timeout', () => timeout.signal);
  const engine = await serve(() => {});
  const inspected = inspectImage(clientOf(engine), 'any').catch(toEngineError);
  await once(engine.server, 'request');
  timeout.abort();
  assert.match((await inspected).message, /too slow/);
});

test('a failed build is reported, in both error formats of the API', async () => {
  for (const line of [{ error: 'no apt' }, { errorDetail: { message: 'no apt' } }]) {
    const { host } = await serve(respondWith(line));
    const { code, stderr } = await cli(['image', 'build'], { env: { ...UNSET, DOCKER_HOST: `tcp://${host}` } });
    assert.equal(code, 1);
    assert.match(stderr, /could not be built: no apt/);
  }
});

test("a removal that the engine had begun counts as done only if the engine's wait reports no error", async () => {
  async function removalAfter(waited) {
    const engine = await serve((request, response) => {
      if (request.url.includes('/create')) respondWith({ Id: 'a' })(request, response);
      else if (request.url.includes('/wait')) respondWith(waited)(request, response);
      else response.writeHead(409).end();
    });
    const limits = { memory: 1, disk: 1, files: 1, processes: 1 };
    const config = { engine: parseDockerInfo({}), image: 'any', runtime: 'runc', limits, loadBytes: 1 };
    return new Container(clientOf(engine), config, 'owner').remove();
  }
  assert.equal(await removalAfter({ StatusCode: 0, Error: null }), 'done');
  assert.equal(await removalAfter({ StatusCode: 0, Error: { Message: 'device or resource busy' } }), 'failed');
});

test('an engine that cannot limit memory gets no call by default, and fails one that asks for a container', async () => {
  const info = { ServerVersion: '99', MemoryLimit: false, CgroupVersion: '1', SecurityOptions: ['name=rootless'] };
  const engine = await serve(respondWith(info));
  const run = async (...args) => (await cli(args, { env: { ...UNSET, DOCKER_HOST: `tcp://${engine.host}` } })).json;
  const skill = script('echo', 'a.sh');
  assert.match(
    JSON.stringify((await run('policy', 'explain', '--json', skill)).backend),
    /native.*cannot enforce limits/,
  );
  const { error } = await run('exec', skill, '--backend', 'container');
  assert.match(error.message, /Docker 99 cannot limit a container's memory/);
  assert.match(error.hint, /rootless engine needs cgroup v2/);
  assert.deepEqual(new Set(engine.seen.map(({ url }) => url)), new Set(['/_ping', '/info']));
});

/** An engine with the image, on which `play` stands for each container's init process. Returns what doctor says. */
async function diagnose(info, play) {
  const image = { Id: 'a', Config: { Labels: { [VERSION_LABEL]: getRuntimeVersion() } } };
  const engine = await serve((request, response) =>
    request.url.includes('/start') || request.method === 'DELETE'
      ? response.writeHead(204).end()
      : respondWith({ ServerVersion: '99', DefaultRuntime: 'runc', ...info, ...image })(request, response),
  );
  engine.server.on('upgrade', (_, socket) => {
    socket.on('error', () => {}).resume();
    socket.write('HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n');
    play(socket, (descriptor, text) => Buffer.from([descriptor, 0, 0, 0, 0, 0, 0, text.length, ...Buffer.from(text)]));
  });
  const before = process.env;
  process.env = { ...before, ...UNSET, DOCKER_HOST: `tcp://${engine.host}` };
  const { findings } = await ContainerBackend.diagnose(true, loadPolicy('strict').settings).finally(() =>
    Object.assign(process, { env: before }),
  );
  assert.deepEqual([findings[0].state, engine.seen.some(({ url }) => url.includes('/exec'))], ['missing', false]);
  return findings[0];
}

test('no skill starts in a container whose limits the engine has dropped without a word', async () => {
  for (const [reply, limit] of [
    ['1 1 none 5', 'memory'],
    ['1 1 9223372036854771712 5', 'memory'],
    ['1 1 5 none', 'processes'],
  ]) {
    const { detail } = await diagnose({}, (socket, frame) => socket.write(frame(1, `${reply}\n`)));
    assert.match(detail, new RegExp(`cannot limit a container's ${limit}\\.`));
  }
});

test("doctor starts a container, and says that Docker's snap is why it ends", async () => {
  const refuse = (socket, frame) => socket.end(frame(2, 'exec /usr/bin/bash: operation not permitted\n'));
  const { detail, fix } = await diagnose({ DockerRootDir: '/var/snap/docker/common/var-lib-docker' }, refuse);
  assert.match(detail, /operation not permitted.*snap.*no-new-privileges/);
  assert.match(fix, /apt install docker\.io/);
  assert.doesNotMatch((await diagnose({ DockerRootDir: '/var/lib/docker' }, refuse)).detail, /snap/);
});

test("a command's early start builds no image, and a mistake on the command line still ends it", async () => {
  for (const answersForImage of [true, false]) {
    const engine = await serve((request, response) => {
      if (!request.url.startsWith('/images/')) respondWith({ ServerVersion: '99' })(request, response);
      else if (answersForImage) response.writeHead(404).end('{}');
    });
    const env = { ...UNSET, DOCKER_HOST: `tcp://${engine.host}` };
    const { code, stderr } = await cli(['exec', script('echo', 'a.sh'), '--no-such-flag'], { env });
    assert.equal(code, 2);
    assert.match(stderr, /unknown option/);
    assert.doesNotMatch(stderr, /Building/);
  }
});
