/** Tests what happens to calls when a worker, the server or Redis fails. */
import assert from 'node:assert/strict';
import { codeOf } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, startFleet, startGate } from '../support/fleet.js';
import { descendants, isRunning } from '../support/processes.js';
import { until } from '../support/sandbox.js';

async function setUp(own, options = {}) {
  const gate = await startGate();
  const skills = {
    safe: GATE_CLIENT,
    unsafe: GATE_CLIENT,
    echo: 'export default (input) => input',
    write: { tier: 'write' },
  };
  const policy = (home) => ({
    network: { allow: [gate.host] },
    limits: { timeout: '3min' },
    breaker: { failures: 1, cooldown: '1h' },
    skills: [{ source: `${home}/safe`, idempotent: true }],
  });
  const fleet = await startFleet(own, skills, { policy, ...options });
  const callGated = (name, more) => fleet.exec(name, { input: gate.input, ...more });
  const waitUntilWorking = () => until(async () => (await fleet.exec('echo', { input: 1 })).data);
  return { ...fleet, gate, callGated, waitUntilWorking };
}

fleetTest('when a worker dies, an idempotent call fails over, and no other call runs twice', async (own) => {
  const { gate, callGated, workers, addWorker, workersOf, client } = await setUp(own);
  const calls = [callGated('safe'), callGated('unsafe', { idempotencyKey: 'k' })];
  await gate.runs(2);
  await addWorker('b');
  const processes = descendants(workers.get('a').child.pid);
  await workers.get('a').stop();
  await gate.runs(3);
  gate.held[2].end('again');

  const [safe, unsafe] = await Promise.all(calls);
  assert.deepEqual([safe.data, safe.meta.attempts, await workersOf(safe)], ['again', 2, ['a', 'b']]);
  const { code, retryable, details } = unsafe.error;
  assert.deepEqual([code, retryable, details, unsafe.meta.attempts], ['INTERRUPTED', false, { lostWorker: 'a' }, 1]);
  assert.equal(codeOf(await callGated('unsafe', { idempotencyKey: 'k' })), 'INTERRUPTED');
  assert.ok(!processes.some(isRunning));

  // BullMQ requeues the dead worker's jobs, and the server rejects the other worker's claims.
  const redis = client();
  await until(async () => (await redis.keys('*:active')).length + (await redis.keys('*:wait')).length === 0);
  assert.equal(gate.held.length, 3);
  // The lost worker did not trip the skill's circuit breaker.
  const next = callGated('unsafe');
  await gate.runs(4);
  gate.held[3].end('fine');
  assert.equal((await next).data, 'fine');
});

fleetTest('a worker that was presumed dead stops its run when it resumes', async (own) => {
  const { gate, callGated, workers, waitUntilWorking } = await setUp(own);
  const call = callGated('unsafe');
  await gate.runs(1);
  workers.get('a').child.kill('SIGSTOP');
  assert.equal(codeOf(await call), 'INTERRUPTED');
  workers.get('a').child.kill('SIGCONT');
  await until(() => gate.held[0].closed);
  await waitUntilWorking();
  assert.equal(gate.held.length, 1);
});

fleetTest('a worker stops the runs of a server that has died', async (own) => {
  const { gate, callGated, child, workers } = await setUp(own);
  callGated('unsafe').catch(() => {});
  await gate.runs(1);
  child.kill('SIGKILL');
  await until(() => gate.held[0].closed);
  assert.ok(isRunning(workers.get('a').child.pid));
});

fleetTest('while Redis is down, calls get a retryable error and consume no approval', async (own) => {
  const { redis, call, exec, api, tokens, gauge, waitUntilWorking } = await setUp(own);
  const { approvalId } = (await exec('write', { input: 7 })).error.details;
  await api('POST', `/v1/approvals/${approvalId}/approve`, { token: tokens.approver, body: {} });
  const outages = [
    [() => redis.kill(), () => redis.start()],
    [() => redis.signal('SIGSTOP'), () => redis.signal('SIGCONT')],
  ];
  for (const [leave, comeBack] of outages) {
    await leave();
    const { status, headers, json } = await call('echo');
    const seen = [status, headers.get('retry-after'), json.error.code, json.error.retryable, json.meta.attempts];
    assert.deepEqual(seen, [503, '1', 'BACKEND_UNAVAILABLE', true, 0]);
    await until(async () => (await gauge('redis_up')) === 0);
    assert.equal(codeOf(await exec('write', { input: 7 })), 'BACKEND_UNAVAILABLE');
    assert.deepEqual((await api('GET', '/healthz')).json, { status: 'degraded' });
    await comeBack();
    await waitUntilWorking();
  }
  assert.equal((await exec('write', { input: 7 })).data, 7);
});

fleetTest('a run survives a restart of Redis, and ends as INTERRUPTED if Redis stays down', async (own) => {
  const { gate, callGated, redis, waitUntilWorking } = await setUp(own);
  const first = callGated('unsafe');
  await gate.runs(1);
  await redis.kill();
  gate.held[0].end('kept');
  await redis.start();
  assert.equal((await first).data, 'kept');

  await waitUntilWorking();
  const calls = [callGated('unsafe'), callGated('safe')];
  await gate.runs(3);
  await redis.kill();
  assert.deepEqual(
    (await Promise.all(calls)).map(({ error }) => [error.code, error.retryable]),
    [
      ['INTERRUPTED', false],
      ['INTERRUPTED', true],
    ],
  );
  await until(() => gate.held.slice(1).every(({ closed }) => closed));
});

fleetTest('a call is requeued if Redis loses it, and a full Redis is a retryable error', async (own) => {
  const fleet = await setUp(own, { worker: { args: ['--backend', 'isolate', '--workers', '1'] } });
  const client = fleet.client();
  const { child } = fleet.workers.get('a');
  child.kill('SIGSTOP');
  const waiting = fleet.exec('echo', { input: 2 });
  await until(async () => (await client.keys('*:isolate-0:wait')).length > 0);
  await client.flushall();
  child.kill('SIGCONT');
  assert.equal((await waiting).data, 2);

  await client.config('SET', 'maxmemory', '1');
  const { error } = await fleet.exec('echo');
  assert.deepEqual([error.code, error.retryable, /OOM/.test(error.message)], ['BACKEND_UNAVAILABLE', true, true]);
  await client.config('SET', 'maxmemory', '0');
  await fleet.waitUntilWorking();
});

fleetTest('on SIGTERM a worker takes no new calls, finishes its runs, and leaves nothing behind', async (own) => {
  const { gate, callGated, exec, workers, addWorker, workersOf } = await setUp(own);
  const a = workers.get('a');
  const running = callGated('unsafe');
  await gate.runs(1);
  await addWorker('b');
  const processes = descendants(a.child.pid);
  const stopped = a.stop('SIGTERM');
  await until(() => a.logs.some((line) => line.includes('draining')));
  for (let call = 0; call < 4; call++) assert.deepEqual(await workersOf(await exec('echo')), ['b']);
  gate.held[0].end('whole');
  assert.deepEqual([(await running).data, await stopped], ['whole', [0, null]]);
  assert.ok(!processes.some(isRunning));
});

fleetTest('a run is stopped after --drain, and an idempotent one tries at most three workers', async (own) => {
  const worker = { args: ['--backend', 'isolate', '--drain', '0s'] };
  const { gate, callGated, workers, addWorker, workersOf } = await setUp(own, { worker });
  const call = callGated('safe');
  for (const [count, [name, next]] of ['ab', 'bc', 'cd'].entries()) {
    await gate.runs(count + 1);
    await addWorker(next);
    assert.deepEqual(await workers.get(name).stop('SIGTERM'), [0, null]);
  }
  const envelope = await call;
  assert.deepEqual(
    [envelope.error.message, envelope.error.retryable],
    ['The worker c was stopped during the run.', true],
  );
  assert.deepEqual(await workersOf(envelope), ['a', 'b', 'c']);
});

fleetTest('a server and a worker can start, and stop, while Redis is down', async (own) => {
  const { redis, addWorker, waitUntilWorking, stop } = await setUp(own, { workers: [] });
  await redis.kill();
  const worker = await addWorker('late');
  await redis.start();
  await waitUntilWorking();
  await redis.kill();
  assert.deepEqual(await Promise.all([worker.stop('SIGTERM'), stop()]), [
    [0, null],
    [0, null],
  ]);
});
