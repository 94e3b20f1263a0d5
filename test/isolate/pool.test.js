/** The pool and the host's end of the channel, below the public API. */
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

const { signal } = new AbortController();

async function workersFor(reuse, digests) {
  const pool = new WorkerPool({ size: 4, staysUp: false });
  const workers = [];
  for (const digest of digests)
    await pool.use(digest, { reuse, jail: 'auto' }, signal, async (worker) => {
      worker.hasRun = true;
      workers.push(worker);
    });
  await pool.close();
  return workers.map((worker) => workers.indexOf(worker));
}

test('a worker serves one skill in its life, and under "reuse: never" one call', async () => {
  assert.deepEqual(await workersFor('skill', ['a', 'b', 'a', 'b']), [0, 1, 0, 1]);
  assert.deepEqual(await workersFor('never', ['a', 'a']), [0, 1]);
});

test('in a crowd a worker prepares only once the calls have ended, and a job may follow at once', async (t) => {
  const size = Math.max(8, 2 * availableParallelism()) + 1;
  const pool = new WorkerPool({ size, staysUp: true });
  t.after(() => pool.close());
  const use = (work) => pool.use('a', { reuse: 'skill', jail: 'auto' }, signal, work);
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
  const { ending } = await use((worker) => {
    // Enough that the worker finds several frames in one read.
    for (let count = 0; count < 100; count++) worker.prepare();
    const job = { type: 'check', subject: 'input', schema: '{"type":"string"}', memoryMb: 64 };
    return worker.runJob({ job, body: Buffer.from('1'), limits, label: 'It', maxBodyBytes: 100, signal });
  });
  assert.deepEqual([ending.kind, ending.total], ['checked', 1]);
});

/** Gives a job to a process that stands for a worker that a skill has taken over, and that answers with `bytes`. */
async function answeredWith(...bytes) {
  const answers = [encodeFrame({ op: 'ready' }), Buffer.concat(bytes)].map((frame) => frame.toString('hex'));
  const child = spawn(process.execPath, [join(import.meta.dirname, 'rogue-worker.js'), ...answers], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  });
  const spawned = {
    child,
    socket: child.stdio[3].on('error', () => {}),
    pid: Promise.resolve(child.pid),
    exited: once(child, 'close'),
  };
  const worker = new Worker({ ...spawned, jail: 'none', stderr: () => '' });
  await worker.ready();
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
    'an ending of its own making': [
      encodeFrame({ op: 'end', ending: { kind: 'stopped', error: { code: 'INTERNAL' } } }),
    ],
    'a second greeting': [encodeFrame({ op: 'ready' })],
    'a request while a reply is owed': [wait, wait],
  };
  for (const [name, bytes] of Object.entries(answers))
    assert.deepEqual(await answeredWith(...bytes), ['INTERRUPTED', false], name);
});

test('the gauge for systems with no /proc agrees with the one for Linux', () => {
  const gauge = openProcessStats(process.pid);
  const [exact, rough] = [gauge, openPsStats(process.pid)].map((one) => ({ ...one.memory(), cpuMs: one.cpuMs() }));
  gauge.close();
  assert.ok(Math.abs(exact.residentBytes / rough.residentBytes - 1) < 0.2);
  assert.ok(Math.abs(exact.cpuMs - rough.cpuMs) < 1500);
});
