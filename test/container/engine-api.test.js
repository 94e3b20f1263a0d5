/** Uses a mock Docker engine on loopback, for responses that the API allows but the test engine never gives. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import Docker from 'dockerode';
import { Container } from '../../src/backends/process/drivers/docker/container.ts';
import { createDockerClient, toEngineError } from '../../src/backends/process/drivers/docker/engine.ts';
import { inspectImage } from '../../src/backends/process/drivers/docker/image.ts';
import { cli, folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { identityOf, serveTls } from '../support/tls.js';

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
      if (request.url.includes('/create'))
        respondWith({ Id: 'a', Warnings: ['Limitation discarded.'] })(request, response);
      else if (request.url.includes('/wait')) respondWith(waited)(request, response);
      else response.writeHead(409).end();
    });
    const limits = { memory: 1, disk: 1, files: 1, processes: 1 };
    return new Container(clientOf(engine), { image: 'any', runtime: 'runc', limits, loadBytes: 1 }, 'owner').remove();
  }
  assert.equal(await removalAfter({ StatusCode: 0, Error: null }), 'done');
  assert.equal(await removalAfter({ StatusCode: 0, Error: { Message: 'device or resource busy' } }), 'failed');
});

test('any DOCKER_TLS_VERIFY means TLS, with the certificates in ~/.docker unless another folder is named', async () => {
  const { key, cert } = identityOf('localhost');
  const files = { '.docker/ca.pem': cert, '.docker/cert.pem': cert, '.docker/key.pem': key };
  const secure = await serveTls(respondWith({ ServerVersion: '99' }), { key, cert, ca: cert, requestCert: true });
  const plain = await serve(respondWith({ ServerVersion: '99' }));
  async function findingAt({ port }, more) {
    const env = { ...UNSET, DOCKER_HOST: `tcp://localhost:${port}`, DOCKER_TLS_VERIFY: 'true', ...more };
    const { findings } = (await cli(['doctor', '--json'], { env })).json;
    return findings.find(({ name }) => name === 'container').detail;
  }
  assert.match(await findingAt(secure, { HOME: folder(files) }), /^Docker 99/);
  assert.match(await findingAt(plain, { DOCKER_CERT_PATH: `${folder(files)}/.docker` }), /^No Docker engine answers/);
  assert.match(await findingAt(plain, { HOME: folder() }), /certificates .* cannot be read/);
  assert.equal(plain.seen.length, 0);
});

test('a DOCKER_HOST without a port uses port 2375', (t) => {
  const before = process.env;
  t.after(() => Object.assign(process, { env: before }));
  process.env = { DOCKER_HOST: 'tcp://127.0.0.1' };
  assert.equal(createDockerClient().modem.port, 2375);
});
