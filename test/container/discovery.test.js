/** How the engine is found. The `docker` command is the oracle, and every socket is one that a test has made. */
import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { EngineAgent } from '../../src/backends/process/drivers/docker/connection.ts';
import { createDockerDriver } from '../../src/backends/process/drivers/docker/driver.ts';
import { createDockerClient, requestEngine, toEngineError } from '../../src/backends/process/drivers/docker/engine.ts';
import { isOwnService } from '../../src/broker/own-services.ts';
import { findConfiguredEngine, listUsualSockets } from '../../src/engine-address.ts';
import { folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { identityOf, serveTls } from '../support/tls.js';

const WITH_DOCKER = { skip: spawnSync('docker', ['--version']).error && !process.env.CI && 'needs the docker command' };
const docker = (env, ...args) => promisify(execFile)('docker', args, { env: { PATH: process.env.PATH, ...env } });
const answerAs = (ServerVersion) => (_, response) => response.end(JSON.stringify({ ServerVersion }));

async function listenAt(t, name, path = join(folder(), 'engine')) {
  const server = createServer(answerAs(name));
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(path), 'listening');
  return `unix://${path}`;
}

/** Returns the name of the engine that answers, or the error. */
const askAgent = (agent) =>
  requestEngine(createDockerClient(agent), 'GET', '/info').then(({ ServerVersion }) => ServerVersion, toEngineError);
const ask = (env) => Promise.try(() => askAgent(new EngineAgent(findConfiguredEngine(env), []))).catch(toEngineError);

async function assertSameEngine(env, expected) {
  const { stdout } = await docker(env, 'info', '--format', '{{.ServerVersion}}').catch((error) => error);
  const found = await ask(env);
  const engines = [stdout.trim() || undefined, found.code ? undefined : found];
  assert.deepEqual(engines, [expected, expected], JSON.stringify(env));
}

test('DOCKER_HOST, DOCKER_CONTEXT and the current context choose the engine as for docker', WITH_DOCKER, async (t) => {
  const env = { HOME: folder() };
  const elsewhere = { ...env, DOCKER_CONFIG: folder() };
  for (const [name, place] of [
    ['current', env],
    ['named', env],
    ['moved', elsewhere],
  ])
    await docker(place, 'context', 'create', name, '--docker', `host=${await listenAt(t, name)}`);
  await docker(env, 'context', 'use', 'current');
  await docker(elsewhere, 'context', 'use', 'moved');
  const { port } = await serve(answerAs('tcp'));
  const DOCKER_HOST = await listenAt(t, 'variable');

  await assertSameEngine(env, 'current');
  await assertSameEngine({ ...env, DOCKER_HOST: '', DOCKER_CONTEXT: '' }, 'current');
  await assertSameEngine({ ...env, DOCKER_CONTEXT: 'named' }, 'named');
  await assertSameEngine({ ...env, DOCKER_CONTEXT: 'absent' }, undefined);
  await assertSameEngine(elsewhere, 'moved');
  await assertSameEngine({ ...env, DOCKER_CONTEXT: 'named', DOCKER_HOST }, 'variable');
  for (const host of [`127.0.0.1:${port}`, ` tcp://127.0.0.1:${port} `, `tcp://:${port}`])
    await assertSameEngine({ ...env, DOCKER_HOST: host, DOCKER_CERT_PATH: folder() }, 'tcp');
  await assertSameEngine({ ...env, DOCKER_HOST: `http://127.0.0.1:${port}` }, undefined);
  assert.equal(findConfiguredEngine({ ...env, DOCKER_CONTEXT: 'default' }).path, '/var/run/docker.sock');

  writeFileSync(join(env.HOME, '.docker/config.json'), '\uFEFF{"currentContext": "named"}\r\n');
  assert.equal(await ask(env), 'named');
});

test('TLS takes its certificates from a context or from the variables, as for docker', WITH_DOCKER, async () => {
  const { key, cert } = identityOf('localhost');
  const other = identityOf('localhost').cert;
  const secure = await serveTls(answerAs('secure'), { key, cert, ca: cert, requestCert: true });
  const plain = await serve(answerAs('plain'));
  const [host, own] = [`tcp://localhost:${secure.port}`, { 'cert.pem': cert, 'key.pem': key }];
  const [trusted, untrusted] = [cert, other].map((ca) => folder({ ...own, 'ca.pem': ca }));
  const env = { HOME: folder() };
  const identity = `host=${host},cert=${trusted}/cert.pem,key=${trusted}/key.pem`;
  for (const [name, more, expected] of [
    ['trusted', `ca=${trusted}/ca.pem`, 'secure'],
    ['untrusted', `ca=${untrusted}/ca.pem`, undefined],
    ['unchecked', 'skip-tls-verify=true', 'secure'],
  ]) {
    await docker(env, 'context', 'create', name, '--docker', `${identity},${more}`);
    await assertSameEngine({ ...env, DOCKER_CONTEXT: name }, expected);
  }
  const verified = { ...env, DOCKER_HOST: host, DOCKER_TLS_VERIFY: 'true' };
  await assertSameEngine({ ...verified, DOCKER_CONFIG: trusted }, 'secure');
  await assertSameEngine({ ...verified, DOCKER_CERT_PATH: untrusted }, undefined);
  await assertSameEngine({ ...env, DOCKER_HOST: host, DOCKER_TLS: '1', DOCKER_CERT_PATH: untrusted }, 'secure');
  await assertSameEngine({ ...verified, DOCKER_HOST: `tcp://${plain.host}`, DOCKER_CERT_PATH: trusted }, undefined);
  assert.equal(plain.seen.length, 0);
  assert.match((await ask(verified)).message, /certificates .* cannot be read/);
  assert.match((await ask({ ...verified, DOCKER_CERT_PATH: untrusted })).hint, /certificates in .* are its own/);
});

test('a stale or missing context is named, with the way to leave it', WITH_DOCKER, async () => {
  const env = { HOME: folder() };
  await docker(env, 'context', 'create', 'colima', '--docker', `host=unix://${folder()}/gone`);
  await docker(env, 'context', 'use', 'colima');
  const stale = await ask(env);
  assert.match(stale.message, /answers at unix:.*gone, the Docker context "colima" \(ENOENT\)/);
  assert.equal(stale.hint, 'Start that engine, or run `docker context use default`.');
  const absent = await ask({ ...env, DOCKER_CONTEXT: 'other' });
  assert.match(`${absent.message} ${absent.hint}`, /"other" .* does not exist\. .*unset DOCKER_CONTEXT/);
});

test("a skill cannot reach the port of a context's engine", WITH_DOCKER, async (t) => {
  const before = process.env;
  t.after(() => Object.assign(process, { env: before }));
  const env = { HOME: folder(), DOCKER_CONTEXT: 'remote' };
  await docker({ HOME: env.HOME }, 'context', 'create', 'remote', '--docker', 'host=tcp://127.0.0.1:4243');
  process.env = env;
  const isRefused = (port) => isOwnService({ host: '127.0.0.1', port }, ['127.0.0.1'], assert.fail);
  assert.deepEqual([await isRefused(4243), await isRefused(4244)], [true, false]);
});

test('an address has the default port, and a wrong one is refused without repeating its password', async () => {
  assert.equal(findConfiguredEngine({ DOCKER_HOST: 'tcp://127.0.0.1' }).port, 2375);
  assert.equal(findConfiguredEngine({ DOCKER_HOST: 'tcp://[::1]:1' }).hostname, '::1');
  const { message, hint } = await ask({ DOCKER_HOST: 'ssh://me:hunter2@127.0.0.1' });
  assert.deepEqual([message, /hunter2/.test(hint)], ['DOCKER_HOST does not hold the address of an engine.', false]);
});

test('where nothing names an engine, the first usual socket that answers is used from then on', async (t) => {
  const env = { HOME: folder({ '.colima/default/a': '' }), XDG_RUNTIME_DIR: folder({ 'podman/a': '' }) };
  assert.equal(findConfiguredEngine(env), undefined);
  const all = listUsualSockets(env);
  assert.equal(all[0], '/var/run/docker.sock');
  const own = all.filter((path) => Object.values(env).some((dir) => path.startsWith(`${dir}/`)));
  const agent = new EngineAgent(undefined, own);
  assert.match((await askAgent(agent)).hint, /Install and start Docker.*podman\.socket/);
  for (const [name, path] of [
    ['podman', `${env.XDG_RUNTIME_DIR}/podman/podman.sock`],
    ['colima', `${env.HOME}/.colima/default/docker.sock`],
    ['rootless', `${env.XDG_RUNTIME_DIR}/docker.sock`],
  ]) {
    await listenAt(t, name, path);
    agent.destroy();
    assert.deepEqual([await askAgent(new EngineAgent(undefined, own)), await askAgent(agent)], [name, 'podman']);
  }
});

test('no socket is looked for in a folder that another user could write to or create', () => {
  const shared = folder();
  chmodSync(shared, 0o1777);
  for (const dir of [shared, join(shared, 'absent'), '.'])
    assert.deepEqual(listUsualSockets({ HOME: dir, XDG_RUNTIME_DIR: dir, XDG_CONFIG_HOME: dir, TMPDIR: dir }), [
      '/var/run/docker.sock',
      '/run/podman/podman.sock',
    ]);
});

test('the engine that a host uses stays closed to skills after the settings name another', async (t) => {
  const { env } = process;
  t.after(() => Object.assign(process, { env }));
  process.env = { DOCKER_HOST: 'tcp://engine.test:2376' };
  const driver = createDockerDriver(false);
  process.env = { DOCKER_HOST: 'tcp://other.test:9' };
  const isClosed = () => isOwnService({ host: 'engine.test', port: 2376 }, [], async () => []);
  assert.equal(await isClosed(), true);
  await driver.close();
  assert.equal(await isClosed(), false);
});
