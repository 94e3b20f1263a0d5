/** Tests a fleet on a Redis that is set up as hosted ones are: with TLS, access rules, eviction and failover. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { Redis } from 'ioredis';
import { startRedis } from '../../scripts/engine/redis.ts';
import { fleetTest, GATE_CLIENT, KEY, startFleet, startGate, startWorker } from '../support/fleet.js';
import { cli, folder, until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';
import { identityOf, trusting } from '../support/tls.js';

const IDENTITY = identityOf('localhost');

/** Starts a server and a worker, and returns a function that makes one call. */
async function joinFleet(own, url, env) {
  const options = { args: ['--redis', url], env: { SANDBOX_FLEET_KEY: KEY, ...env } };
  const [server, worker] = await Promise.all([
    serving({ echo: 'export default (input) => input' }, options),
    startWorker(own, url, 'a', { env }),
  ]);
  own(server.stop);
  return { worker, echo: async (input) => (await server.call('echo', { input })).json };
}

function openClient(own, { url }) {
  const client = new Redis(url).on('error', () => {});
  own(() => client.disconnect());
  return client;
}

/** Has `server` forward each connection to the port that `getPort` returns at that moment. */
async function forward(own, server, event, getPort) {
  server.on(event, (socket) => {
    const target = connect(getPort(), '127.0.0.1').on('error', () => socket.destroy());
    socket.on('error', () => target.destroy());
    socket.pipe(target).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  own(() => server.close());
  return server.address().port;
}

fleetTest('TLS works with a private CA, a limited user and a database, and each mistake is named', async (own) => {
  const files = folder(IDENTITY);
  const tls = Object.entries({ 'cert-file': 'cert', 'key-file': 'key', 'ca-cert-file': 'cert' });
  const user = 'fleet on >hunter2 ~skill-sandbox:* &skill-sandbox:* +@all -@dangerous'.split(' ');
  const redis = await startRedis([
    ...tls.flatMap(([option, name]) => [`--tls-${option}`, join(files, name)]),
    ...['--user', ...user],
  ]);
  own(redis.kill);
  const client = openClient(own, redis);
  // The plain port becomes the TLS port. This connection stays open.
  await client.config('SET', 'port', '0');
  await client.config('SET', 'tls-port', String(redis.port));
  const url = `rediss://fleet:hunter2@localhost:${redis.port}/3`;
  // Node by itself would not read this variable.
  const trust = { SSL_CERT_FILE: join(files, 'cert') };
  const refusal = async (address, env) => {
    const args = ['worker', '--backend', 'isolate', '--redis', address];
    const { code, stderr } = await cli(args, { env: { SANDBOX_FLEET_KEY: KEY, ...env } });
    assert.deepEqual([code, stderr.includes('hunter2')], [2, false], stderr);
    return stderr;
  };
  assert.match(await refusal(url, trust), /tls-auth-clients no/);
  await client.config('SET', 'tls-auth-clients', 'no');
  assert.match(await refusal(url), /self-signed.*NODE_EXTRA_CA_CERTS/s);
  assert.match(await refusal(url.replace('localhost', '127.0.0.1'), trust), /name that its certificate has/);

  const { worker, echo } = await joinFleet(own, url, trust);
  assert.equal((await echo(1)).data, 1);
  assert.deepEqual((await client.info('keyspace')).match(/^db\d+/gm), ['db3']);
  for (const line of worker.logs) assert.equal(JSON.parse(line).level, 'info', line);
});

fleetTest('a cluster of one shard works, behind a proxy that routes by the TLS server name', async (own) => {
  const redis = await startRedis(['--cluster-enabled', 'yes', '--dir', folder()]);
  own(redis.kill);
  const client = openClient(own, redis);
  await client.cluster('ADDSLOTSRANGE', 0, 16383);
  const names = new Set();
  const proxy = createTlsServer(IDENTITY).on('secureConnection', ({ servername }) => names.add(servername));
  const port = await forward(own, proxy, 'secureConnection', () => redis.port);
  const { echo } = await joinFleet(own, `rediss://localhost:${port}`, trusting(IDENTITY));
  await until(async () => (await client.cluster('INFO')).includes('cluster_state:ok'));
  assert.deepEqual([(await echo(1)).data, [...names]], [1, ['localhost']]);
});

fleetTest('after a failover, the fleet leaves the old primary although its connections stay open', async (own) => {
  const [old, promoted] = await Promise.all([startRedis(), startRedis()]);
  for (const { kill } of [old, promoted]) own(kill);
  let primary = old;
  const port = await forward(own, createServer(), 'connection', () => primary.port);
  const { echo } = await joinFleet(own, `redis://127.0.0.1:${port}`);
  assert.equal((await echo(1)).data, 1);
  primary = promoted;
  // The old primary follows a port where nothing listens, so it keeps its data and its clients.
  const gone = await startRedis();
  await gone.kill();
  await openClient(own, old).replicaof('127.0.0.1', gone.port);
  await until(async () => (await echo(2)).data === 2);
});

fleetTest('whichever key Redis evicts, a call runs exactly once', async (own) => {
  const gate = await startGate();
  const policy = { network: { allow: [gate.host] }, limits: { timeout: '3min' } };
  const fleet = await startFleet(own, { gated: GATE_CLIENT }, { policy });
  const client = fleet.client();
  const { child } = fleet.workers.get('a');
  const listKeys = (pattern) => client.keys(`*:isolate-0:${pattern}`);
  await until(async () => (await fleet.gauge('workers{backend="isolate"}')) === 1);

  // The list of waiting jobs goes, and one job's data stays, which makes BullMQ ignore that job's id.
  child.kill('SIGSTOP');
  const calls = [1, 2].map(() => fleet.exec('gated', { input: gate.input }));
  const jobs = await until(async () => (await listKeys('*-*-*')).length === 2 && listKeys('*-*-*'));
  await client.del(...['wait', 'prioritized', 'marker'].map((name) => jobs[0].replace(/[^:]+$/, name)), jobs[0]);
  child.kill('SIGCONT');
  await gate.runs(2);

  // Without their locks, the running jobs count as stalled, and are handed out again.
  await client.del(await listKeys('*:lock'));
  await until(async () => (await listKeys('*-*-*')).length === 0);
  for (const response of gate.held) response.end('once');
  assert.deepEqual([(await Promise.all(calls)).map(({ data }) => data), gate.held.length], [['once', 'once'], 2]);
});
