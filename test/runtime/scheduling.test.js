import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, getPriority } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { getDefaultBudget } from '../../src/backends/isolate/idle-workers.ts';
import { WorkerPool } from '../../src/backends/isolate/pool.ts';
import { Worker } from '../../src/backends/isolate/worker.ts';
import { createToken, revokeTokens } from '../../src/operations/tokens.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { withWorker } from '../isolate/workers.js';
import { codeOf, ECHO, hosting, skillsFolder } from '../support/catalog.js';
import { folder, ROOT } from '../support/sandbox.js';
import { HANG, occupyWorker, untilQueued, untilRunning } from './support.js';

const READ = 'import fs from "node:fs"; export default () => fs.readFileSync("a", "utf8")';
const policy = { limits: { timeout: '10min' } };

test('a program that names no caller can use all workers and the whole queue', async () => {
  const { sandbox } = await hosting({ hang: HANG }, { policy, workers: 4, queue: 2 });
  const calls = Array.from({ length: 7 }, () => sandbox.exec('hang'));
  assert.equal(codeOf(await calls[6]), 'OVERLOADED');
  await untilRunning(sandbox, 4);
  assert.equal((await sandbox.executions.cancelAll({ caller: 'local' })).canceled.length, 6);
});

test('a canceled call is aborted once, however often the store is polled before it ends', async (t) => {
  const runtime = new Runtime({ skills: [skillsFolder({ hang: HANG })], state: folder() }, { isLongLived: false });
  t.after(() => runtime.close());
  const { executionId, envelope } = runtime.begin('hang', {}, {});
  runtime.services.store.history.requestCancel({ id: executionId }, 'ada');
  const abort = t.mock.method(AbortController.prototype, 'abort');
  for (let poll = 0; poll < 3; poll++) runtime.sync();
  assert.deepEqual([abort.mock.callCount(), codeOf(await envelope)], [1, 'CANCELED']);
});

for (const history of [true, false])
  test(`the library's callers share the workers, and can be canceled, with history: ${history}`, async () => {
    const { sandbox } = await hosting({ hang: HANG, echo: ECHO }, { policy, workers: 2, queue: 3, history });
    const flood = Array.from({ length: 6 }, () => sandbox.exec('hang', { caller: 'ada' }));
    const other = await sandbox.exec('echo', { caller: 'bob', input: 1 });
    await assert.rejects(sandbox.executions.cancelAll({}), { code: 'INVALID_INPUT' });
    assert.deepEqual(await sandbox.executions.cancelAll({ caller: 'bob' }), { canceled: [] });
    assert.equal((await sandbox.executions.cancelAll({ skill: 'hang' })).canceled.length, 5);
    const codes = (await Promise.all(flood)).map(codeOf);
    assert.deepEqual([other.data, codes], [1, [...Array(5).fill('CANCELED'), 'OVERLOADED']]);
  });

/** Returns a function that resolves with the worker that a caller gets for a digest. */
function createPool(t, options) {
  const pool = new WorkerPool({ ...options, isLongLived: false });
  t.after(() => pool.close());
  return (digest, caller) => withWorker(pool, digest, async (worker) => worker, { caller });
}

test("the number of warm workers does not depend on the pool's size", async (t) => {
  const use = createPool(t, { size: 1 });
  const workers = [await use('a', 'ada'), await use('b', 'ada'), await use('a', 'bob')];
  assert.ok((await use('a', 'ada')) === workers[0] && (await use('b', 'ada')) === workers[1]);
  assert.equal(new Set(workers).size, 3);
});

test('idle workers are kept within a memory budget, and the least recently used is evicted', async (t) => {
  const bytes = 2.5 * (await createPool(t, { size: 1 })('a', 'ada')).estimateBytes();
  const use = createPool(t, { size: 8, idleBudget: { bytes, workers: 100 } });
  const workers = [await use('a', 'ada'), await use('b', 'ada'), await use('a', 'ada'), await use('c', 'ada')];
  assert.deepEqual(
    workers.map(({ isUsable }) => isUsable),
    [true, false, true, true],
  );
});

test("the default budget follows a cgroup's memory limit, and the limit on open files", (t) => {
  t.mock.method(process, 'constrainedMemory', () => 2 ** 29);
  assert.equal(getDefaultBudget().bytes, 2 ** 26);
  const program = `import('${ROOT}/src/backends/isolate/idle-workers.ts').then((m) => console.log(m.getDefaultBudget().workers))`;
  assert.equal(Number(execFileSync('prlimit', ['--nofile=200', process.execPath, '-e', program])), 10);
});

test("a flood of many skills does not evict another caller's warm worker", async (t) => {
  const use = createPool(t, { size: 2, idleBudget: { bytes: Infinity, workers: 2 } });
  const warm = await use('own', 'bob');
  for (const digest of ['a', 'b', 'c']) await use(digest, 'ada');
  assert.ok((await use('own', 'bob')) === warm);
});

test("a caller's workers beyond half the cores run at low priority, but only if there is another caller", async (t) => {
  const maxAtFullPriority = Math.max(1, Math.floor(availableParallelism() / 2));
  const pool = new WorkerPool({ size: 4 * maxAtFullPriority + 4, isLongLived: false });
  t.after(() => pool.close());
  const isLowered = async (worker) => getPriority(await worker.spawned.pid) > getPriority();
  const use = (caller) => withWorker(pool, 'a', isLowered, { caller });
  const burst = () => Promise.all(Array.from({ length: maxAtFullPriority + 1 }, () => use('ada')));
  assert.deepEqual([(await burst()).includes(true), await use('bob')], [false, false]);
  assert.deepEqual([(await burst()).includes(true), await use('bob')], [true, false]);
});

test('a caller with a backlog starts its further workers at a low priority, each in a session of its own', async (t) => {
  const maxAtFullPriority = Math.max(1, Math.floor(availableParallelism() / 2));
  const pool = new WorkerPool({ size: maxAtFullPriority + 1, isLongLived: false, reserve: false });
  t.after(() => pool.close());
  // Linux sets the priority of an autogroup per session, so a worker must stay in the session that was lowered.
  const hasSpawnedSession = async ({ spawned }) => {
    const [, , , session, terminal] = readFileSync(`/proc/${await spawned.pid}/stat`, 'latin1')
      .split(') ')[1]
      .split(' ');
    return Number(session) === spawned.child.pid && terminal === '0';
  };
  const use = (caller) => withWorker(pool, 'a', hasSpawnedSession, { caller });
  assert.equal(await use('bob'), true);

  const [{ ready }, wereLowered] = [Worker.prototype, []];
  t.mock.method(Worker.prototype, 'ready', async function () {
    const pid = await this.spawned.pid;
    await new Promise(setImmediate);
    wereLowered.push(getPriority(pid) > getPriority());
    return ready.call(this);
  });
  await Promise.all(Array.from({ length: maxAtFullPriority + 2 }, () => use('ada')));
  assert.ok(wereLowered.includes(true));
});

test('a call does not run if its token is revoked or its skill disabled just before the start', async (t) => {
  const runtime = new Runtime({ skills: [skillsFolder({ echo: ECHO })], state: folder() }, { isLongLived: false });
  t.after(() => runtime.close());
  const { store, revocations } = runtime.services;
  // Polling would hide a missing check at the start.
  t.mock.method(revocations, 'poll', () => {});
  const { id: tokenId } = createToken(store, 'ada', {});
  const outcome = async (internal, revoke) => {
    const onEvent = ({ type }) => type === 'run.started' && revoke();
    const envelope = await runtime.exec('echo', {}, { ...internal, onEvent });
    return [codeOf(envelope), envelope.meta.attempts];
  };
  assert.deepEqual(await outcome({ tokenId }, () => {}), ['success', 1]);
  assert.deepEqual(await outcome({ tokenId }, () => revokeTokens(store, tokenId, {})), ['CANCELED', 0]);
  assert.deepEqual(await outcome({}, () => store.versions.setDisabled('echo', true)), ['SKILL_UNAVAILABLE', 0]);
});

test('a file that changes while an approved call waits needs a new approval', async (t) => {
  const temp = folder();
  const { sandbox } = await hosting({ hang: HANG, read: { tier: 'write', code: READ } }, { policy, workers: 1 });
  const file = join(folder({ a: 'approved' }), 'a');
  const call = () => sandbox.exec('read', { files: [file] });
  await sandbox.approvals.approve((await call()).error.details.approvalId);
  const free = await occupyWorker(sandbox);

  const before = process.env.TMPDIR;
  t.after(() => (before === undefined ? delete process.env.TMPDIR : Object.assign(process.env, { TMPDIR: before })));
  process.env.TMPDIR = temp;
  const waiting = call();
  await untilQueued(sandbox);
  assert.deepEqual(readdirSync(temp), []);
  writeFileSync(file, 'changed!');
  free();
  const { error, meta } = await waiting;
  assert.deepEqual([error?.code, meta.attempts], ['APPROVAL_REQUIRED', 0]);
  await sandbox.approvals.approve(error.details.approvalId);
  assert.equal((await call()).data, 'changed!');
});

test('a call that waits for a person holds no worker', async () => {
  const [asked, answer] = [Promise.withResolvers(), Promise.withResolvers()];
  const onApproval = () => {
    asked.resolve();
    return answer.promise;
  };
  const { sandbox } = await hosting({ echo: ECHO, read: { tier: 'write', code: READ } }, { workers: 1, onApproval });
  const waiting = sandbox.exec('read', { files: [join(folder({ a: 'text' }), 'a')] });
  await asked.promise;
  assert.equal((await sandbox.exec('echo', { input: 1 })).data, 1);
  answer.resolve(true);
  assert.equal((await waiting).data, 'text');
});

test('a missing or oversized input file is rejected without waiting for a worker', async () => {
  const { sandbox } = await hosting({ hang: HANG }, { policy, workers: 1 });
  await occupyWorker(sandbox);
  const home = folder({ big: 'x'.repeat(2 << 20) });
  const call = async (name) =>
    codeOf(await sandbox.exec('hang', { files: [join(home, name)], limits: { disk: '1MB' } }));
  assert.deepEqual([await call('missing'), await call('big')], ['INVALID_INPUT', 'DISK_LIMIT']);
});

test("a call sees an edit made just before it, even while another call is still scanning the skill's files", async () => {
  const files = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`many/${index}`, '']));
  const { sandbox, home } = await hosting({ large: { files, code: 'export default () => "old"' } });
  for (let count = 0; count < 2; count++) assert.equal((await sandbox.exec('large')).data, 'old');
  const earlier = sandbox.exec('large');
  for (let count = 0; count < 4; count++) await new Promise(setImmediate);
  writeFileSync(join(home, 'large/index.js'), 'export default () => "newer"');
  assert.equal((await sandbox.exec('large')).data, 'newer');
  await earlier;
});
