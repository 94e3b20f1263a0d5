import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { codeOf, ECHO, fail, hang, hosting, spy } from '../support/catalog.js';
import { folder, startCli, until } from '../support/sandbox.js';
import { inTurn, SLEEP, under, untilRunning } from './support.js';

test('an idempotency key returns the first result, even to concurrent repeats, and belongs to one caller', async () => {
  const sandbox = await under();
  const runs = spy(sandbox, 'a', (_input, _ctx, n) => new Promise((resolve) => setTimeout(resolve, 30, n)));
  const call = (more) => sandbox.exec('a', { input: { a: 1, b: 2 }, idempotencyKey: 'k', ...more });
  const [first, ...repeats] = await Promise.all([call(), call(), call({ input: { b: 2, a: 1 } })]);
  assert.deepEqual(
    repeats.map(({ data, meta }) => [data, meta.replayOf]),
    Array(2).fill([1, first.meta.executionId]),
  );
  spy(sandbox, 'b');
  for (const other of [
    await call({ input: 2 }),
    await sandbox.exec('b', { input: { a: 1, b: 2 }, idempotencyKey: 'k' }),
  ])
    assert.match(other.error.message, /used for another skill or another input/);
  assert.deepEqual([(await call({ caller: 'other' })).data, runs.length], [2, 2]);
});

test('an idempotency key replays a failure, is released if the call is rejected, and covers file contents', async () => {
  const { sandbox } = await hosting({ files: ECHO });
  const runs = spy(sandbox, 'a', () => fail(), { tier: 'write' });
  const options = { idempotencyKey: 'k' };
  await sandbox.approvals.approve((await sandbox.exec('a', options)).error.details.approvalId);
  assert.deepEqual(
    [await inTurn(sandbox, 'a', [undefined, undefined], options), runs.length],
    [['SKILL_ERROR', 'SKILL_ERROR'], 1],
  );

  const file = join(folder({ 'a.txt': '1' }), 'a.txt');
  const call = () => sandbox.exec('files', { files: [file], idempotencyKey: 'f' });
  assert.equal((await call()).meta.executionId, (await call()).meta.replayOf);
  writeFileSync(file, '2');
  assert.equal(codeOf(await call()), 'INVALID_INPUT');
});

test('after a crash, a call with an idempotency key runs again only if the skill is idempotent', async () => {
  const { sandbox, flags, another } = await hosting({ a: SLEEP });
  const { child, done } = startCli(['exec', 'a', '--input', '60000', '--idempotency-key', 'k', ...flags]);
  await untilRunning(sandbox);
  child.kill('SIGKILL');
  await done;
  const call = { input: 60_000, idempotencyKey: 'k', limits: { timeout: '50ms' } };
  assert.partialDeepStrictEqual(await sandbox.exec('a', call), {
    error: { code: 'INTERRUPTED' },
    meta: { attempts: 0 },
  });
  assert.equal(codeOf(await (await another({ policy: { idempotent: true } })).exec('a', call)), 'TIMEOUT');
});

test("a replay is subject to the caller's scope and task", async () => {
  const sandbox = await under();
  spy(sandbox, 'a');
  const call = async (more) => codeOf(await sandbox.exec('a', { idempotencyKey: 'k', taskId: 't', ...more }));
  assert.deepEqual([await call(), await call({ only: ['b'] })], ['success', 'NOT_FOUND']);
  await sandbox.tasks.cancel('t');
  assert.equal(await call(), 'CANCELED');
});

test('after a nested call is approved, an idempotent skill can be repeated with the same key', async () => {
  for (const [idempotent, outcome] of [
    [true, 'success'],
    [false, 'APPROVAL_REQUIRED'],
  ]) {
    const sandbox = await under({ idempotent, calls: { allow: ['mail'] } });
    spy(sandbox, 'a', async (_input, ctx) => (await ctx.call('mail')).error && fail());
    spy(sandbox, 'mail', undefined, { tier: 'write' });
    const { error } = await sandbox.exec('a', { idempotencyKey: 'k' });
    await sandbox.approvals.approve(error.details.approvalId);
    assert.deepEqual(
      [codeOf(await sandbox.exec('a', { idempotencyKey: 'k' })), /new idempotency key/.test(error.hint)],
      [outcome, !idempotent],
    );
  }
});

test('a call that is canceled while its fallback runs keeps its key, so that a repeat does not run the fallback again', async () => {
  const sandbox = await under({ skills: [{ match: 'a', fallback: 'b' }] });
  spy(sandbox, 'a');
  const runs = spy(sandbox, 'b', (input, ctx, n) => n > 1 || hang(input, ctx));
  await sandbox.catalog.disable('a');
  const controller = new AbortController();
  const canceled = sandbox.exec('a', { idempotencyKey: 'k', signal: controller.signal });
  await until(() => runs.length);
  controller.abort();
  const [first, repeat] = [await canceled, await sandbox.exec('a', { idempotencyKey: 'k' })];
  assert.deepEqual([codeOf(repeat), repeat.meta.replayOf, runs.length], ['CANCELED', first.meta.executionId, 1]);
});

test("a call whose fallback's own fallback has run and failed keeps its key, and is not reported as retryable", async () => {
  const skills = [
    { match: 'a', fallback: 'b', rate: '1/h' },
    { match: 'b', fallback: 'c' },
  ];
  const sandbox = await under({ skills });
  for (const name of ['a', 'b']) spy(sandbox, name);
  const runs = spy(sandbox, 'c', () => fail());
  await sandbox.exec('a');
  await sandbox.catalog.disable('b');
  const call = () => sandbox.exec('a', { idempotencyKey: 'k' });
  const [{ error, meta }, repeat] = [await call(), await call()];
  assert.deepEqual([error.code, error.retryable], ['RATE_LIMITED', false]);
  assert.deepEqual([repeat.meta.replayOf, runs.length], [meta.executionId, 1]);
});
