/** Tests the worker pool and the host's side of the protocol directly, without the public API. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { encodeFrame } from '../../src/backends/isolate/frames.ts';
import { WorkerPool } from '../../src/backends/isolate/pool.ts';
import { openProcessStats, openPsStats } from '../../src/backends/isolate/process-stats.ts';
import { Worker } from '../../src/backends/isolate/worker.ts';
import { effective } from '../support/policy.js';
import { isRunning } from '../support/processes.js';
import { until } from '../support/sandbox.js';
import { adoptAsWorker, withWorker } from './workers.js';

const { signal } = new AbortController();

async function workersFor(reuse, digests) {
  const pool = new WorkerPool({ size: 4, isLongLived: false });
  const workers = [];
  const run = (worker) => Object.assign(worker, { hasRun: true });
  for (const digest of digests) workers.push(await withWorker(pool, digest, run, { reuse }));
  await pool.close();
  return workers.map((worker) => workers.indexOf(worker));
}

test('a worker serves only one skill, and under "reuse: never" only one call', async () => {
  assert.deepEqual(await workersFor('skill', ['a', 'b', 'a', 'b']), [0, 1, 0, 1]);
  assert.deepEqual(await workersFor('never', ['a', 'a']), [0, 1]);
});

test('under high load, workers create their next isolate only after the calls end, and can take a job at once', async (t) => {
  const size = Math.max(8, 2 * availableParallelism()) + 1;
  const pool = new WorkerPool({ size, isLongLived: true });
  t.after(() => pool.close());
  const use = (work) => withWorker(pool, 'a', work);
  assert.equal(await use(async (worker) => pool.mayPrepareNow(worker)), true);

  const [workers, all] = [[], Promise.withResolvers()];
  const told = t.mock.method(Worker.prototype, 'prepare');
  const mayPrepare = await Promise.all(
    Array.from({ length: size }, () =>
      use(async (worker) => {
        if (workers.push(worker) === size) all.resolve(workers.map((one) => pool.mayPrepareNow(one)));
        return (await all.promise).some(Boolean);
      }),
    ),
  );
  assert.deepEqual([mayPrepare.includes(true), told.mock.callCount()], [false, 0]);
  await until(() => told.mock.callCount() === size);

  const { limits } = effective('strict');
  const { outcome } = await use((worker) => {
    // Enough that the worker finds several frames in one read.
    for (let count = 0; count < 100; count++) worker.prepare();
    const job = { type: 'check', subject: 'input', schema: '{"type":"string"}', memoryMb: 64 };
    return worker.runJob({ job, body: Buffer.from('1'), limits, label: 'It', maxBodyBytes: 100, signal });
  });
  assert.deepEqual([outcome.kind, outcome.total], ['checked', 1]);
});

/** Gives a job to a fake compromised worker, which answers with `bytes`. */
async function answeredWith(...bytes) {
  const answers = [encodeFrame({ op: 'ready' }), Buffer.concat(bytes)].map((frame) => frame.toString('hex'));
  const child = spawn(process.execPath, [join(import.meta.dirname, 'rogue-worker.js'), ...answers], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  });
  const worker = await adoptAsWorker(child);
  const { limits } = effective('strict');
  const report = await worker.runJob({ job: {}, limits, label: 'It', maxBodyBytes: 100, signal, serve: () => {} });
  return [report.error?.code, isRunning(child.pid)];
}

test('a worker that breaks the protocol is killed', async () => {
  const wait = encodeFrame({ op: 'wait', ms: null });
  const answers = {
    'a header that is not JSON': [Buffer.from([1, 0, 0, 0, 0, 0, 0, 0, 0x7b])],
    'a header of 4 GB': [Buffer.from([255, 255, 255, 255, 0, 0, 0, 0])],
    'a body past its bound': [encodeFrame({ op: 'print', stream: 'stdout', asResult: false }, Buffer.alloc(101))],
    'an unknown request': [encodeFrame({ op: 'spawn' })],
    'a value out of range': [encodeFrame({ op: 'read', handle: 3, position: -1, length: 1 })],
    'an outcome of its own making': [
      encodeFrame({ op: 'end', outcome: { kind: 'stopped', error: { code: 'INTERNAL' } } }),
    ],
    'a second greeting': [encodeFrame({ op: 'ready' })],
    'a request while a reply is owed': [wait, wait],
  };
  for (const [name, bytes] of Object.entries(answers))
    assert.deepEqual(await answeredWith(...bytes), ['INTERRUPTED', false], name);
});

const GROWS_WHEN_TOLD = `require('fs').writeSync(3, Buffer.from(process.argv[1], 'hex'));
  process.stdin.on('data', () => console.log((globalThis.held = Buffer.alloc(128 * 2 ** 20, 1)).length));`;

// No limits apply while a worker is idle, so memory that it gains then must not be free for the next call to use.
test('a worker that has grown too large while idle gets no further job', async (t) => {
  const ready = encodeFrame({ op: 'ready' }).toString('hex');
  const child = spawn(process.execPath, ['-e', GROWS_WHEN_TOLD, ready], { stdio: ['pipe', 'pipe', 'ignore', 'pipe'] });
  const worker = await adoptAsWorker(child);
  t.after(() => worker.kill());
  assert.equal(worker.resetBaseline(), true);
  child.stdin.write('grow');
  await once(child.stdout, 'data');
  assert.equal(worker.resetBaseline(), false);
});

test('process statistics from ps agree with those from /proc', () => {
  const stats = openProcessStats(process.pid);
  const [exact, rough] = [stats, openPsStats(process.pid)].map((one) => ({ ...one.memory(), cpuMs: one.cpuMs() }));
  stats.close();
  assert.ok(Math.abs(exact.residentBytes / rough.residentBytes - 1) < 0.2);
  assert.ok(Math.abs(exact.cpuMs - rough.cpuMs) < 1500);
});
