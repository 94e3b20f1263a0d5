import assert from 'node:assert/strict';
import { test } from 'node:test';
import { codeOf, fail, hosting, spy } from '../support/catalog.js';

async function agent(policy) {
  const { sandbox, another } = await hosting({ big: 'console.log("é😀".repeat(5000))' }, { policy });
  const call = (name, input, more) => sandbox.exec(name, { input, taskId: 't', ...more });
  async function inTurn(...calls) {
    const codes = [];
    for (const [name, input] of calls) codes.push(codeOf(await call(name, input)));
    return codes;
  }
  return { sandbox, another, call, inTurn };
}

test('a task gets 12 steps, even with concurrent calls, and is then handed over to a person', async () => {
  const { sandbox, call } = await agent();
  const runs = spy(sandbox, 'a');
  const codes = (await Promise.all(Array.from({ length: 20 }, (_, n) => call('a', n)))).map(codeOf);
  assert.deepEqual([runs.length, codes.filter((code) => code === 'STEP_LIMIT').length], [12, 8]);
  for (const other of [{ taskId: 'u' }, { caller: 'other' }, { taskId: undefined }])
    assert.equal(codeOf(await call('a', 1, other)), 'success');
  assert.equal(codeOf(await call('a', 99)), 'STEP_LIMIT');
  assert.partialDeepStrictEqual(await sandbox.tasks.list({ handedOver: true }), [
    { taskId: 't', steps: 12, handover: { reason: 'it has run out of steps' } },
  ]);
  await sandbox.tasks.reset('t', { caller: 'local' });
  assert.equal(codeOf(await call('a', 1)), 'success');
});

test('a third identical call with no progress is a loop, also with other calls in between', async () => {
  const { sandbox, inTurn } = await agent({ tasks: { steps: 99 } });
  const runs = spy(sandbox, 'a');
  assert.deepEqual(await inTurn(['a', { x: 1, y: 2 }], ['a', { y: 2, x: 1 }], ['a', { x: 1, y: 2 }]), [
    'success',
    'success',
    'LOOP_DETECTED',
  ]);
  assert.equal(runs.length, 2);
  const swinging = await inTurn(...[1, 2, 1, 2, 1, 2].map((input) => ['a', input]));
  assert.deepEqual(swinging, [...Array(5).fill('success'), 'LOOP_DETECTED']);
  assert.deepEqual(await inTurn(['nonesuch'], ['nonesuch'], ['nonesuch']), ['NOT_FOUND', 'NOT_FOUND', 'LOOP_DETECTED']);
});

test('polling with changing results, reading after a write and waiting for approval do not count as loops', async () => {
  const { sandbox, call, inTurn } = await agent({ tasks: { steps: 99 } });
  spy(sandbox, 'poll', (_input, _ctx, n) => n);
  spy(sandbox, 'a');
  spy(sandbox, 'mail', undefined, { tier: 'write' });
  assert.deepEqual(
    await inTurn(['poll'], ['poll'], ['poll'], ['poll'], ['a', 0], ['a', 0], ['a', 1], ['a', 0]),
    Array(8).fill('success'),
  );
  assert.deepEqual(await inTurn(['mail'], ['mail'], ['mail'], ['mail']), Array(4).fill('APPROVAL_REQUIRED'));
  await sandbox.approvals.approve((await sandbox.approvals.list())[0].id);
  assert.deepEqual([codeOf(await call('mail')), (await sandbox.tasks.show('t')).handover], ['success', null]);
});

test('consecutive failures hand the task over to a person, and the agent is told', async () => {
  const { sandbox, another, call, inTurn } = await agent();
  spy(sandbox, 'a', (n) => n === 0 || fail(`fault ${n}`));
  await inTurn(['a', 1], ['a', 2], ['a', 0], ['a', 3], ['a', 4]);
  assert.equal((await sandbox.tasks.show('t')).handover, null);
  const { error, meta } = await call('a', 5);
  assert.deepEqual([error.details.handover.taskId, /handed to a person/.test(error.hint)], ['t', true]);
  const { handover } = await (await another()).tasks.show('t');
  assert.deepEqual(handover.failures.at(-1), {
    executionId: meta.executionId,
    skill: 'a',
    code: 'SKILL_ERROR',
    message: 'fault 5',
  });
  assert.deepEqual([handover.reason, handover.failures.length], ['3 calls have failed in a row', 5]);
});

test('with readBeforeWrite, a write needs an earlier successful read, even through another skill', async () => {
  const { sandbox, call, inTurn } = await agent({
    tasks: { readBeforeWrite: true },
    tiers: { write: { approval: 'none' } },
    calls: { allow: ['*'] },
  });
  const writes = spy(sandbox, 'write', undefined, { tier: 'write' });
  spy(sandbox, 'read', (ok) => ok || fail());
  spy(sandbox, 'sly', async (_input, ctx) => codeOf(await ctx.call('write')));
  assert.equal((await call('sly', 1, { taskId: 'u' })).data, 'PERMISSION_DENIED');
  const codes = await inTurn(['write', 1], ['read', false], ['write', 1], ['read', true], ['write', 1]);
  assert.deepEqual(
    [codes, writes],
    [['PERMISSION_DENIED', 'SKILL_ERROR', 'PERMISSION_DENIED', 'success', 'success'], [1]],
  );
});

test('a large result comes back as a preview, and its pages add up to the whole', async () => {
  const { sandbox } = await agent({ preview: '1kB' });
  const { data, meta } = await sandbox.exec('big', { caller: 'agent' });
  assert.partialDeepStrictEqual(data, { format: 'text', bytes: 30_001, reference: meta.reference, nextOffset: 1022 });
  assert.ok(JSON.stringify(meta).length < 2000);
  let [text, offset] = [data.preview, data.nextOffset];
  while (offset !== null) {
    const page = await sandbox.executions.read(meta.reference, { offset, length: 1001, caller: 'agent' });
    [text, offset] = [text + page.text, page.nextOffset];
  }
  assert.equal(text, `${'é😀'.repeat(5000)}\n`);
  await assert.rejects(sandbox.executions.read(meta.reference, { caller: 'other' }), { code: 'NOT_FOUND' });
  for (const offset of [1, 30_002])
    await assert.rejects(sandbox.executions.read(meta.reference, { offset }), { code: 'INVALID_INPUT' });
});

test('small results and results of nested calls are returned whole, and a call can set its own preview size', async () => {
  const { sandbox } = await agent({ preview: '1kB', calls: { allow: ['*'] } });
  spy(sandbox, 'a', async (_input, ctx) => (await ctx.call('big')).data.length);
  spy(sandbox, 'list', () => Array(50).fill(100));
  assert.partialDeepStrictEqual(await sandbox.exec('a'), { data: 15_001, meta: { reference: null } });
  const { data } = await sandbox.exec('list', { preview: 64 });
  assert.deepEqual(
    [data.format, JSON.parse((await sandbox.executions.read(data.reference)).text)],
    ['json', Array(50).fill(100)],
  );
  assert.equal(codeOf(await sandbox.exec('list', { preview: 'much' })), 'INVALID_INPUT');
});

test('a skill that makes too many calls of its own has not used up its task', async () => {
  const { sandbox, call } = await agent({ calls: { allow: ['*'], most: 0 } });
  spy(sandbox, 'a', (_input, ctx) => ctx.call('big').then(() => fail()));
  assert.deepEqual([codeOf(await call('a')), (await sandbox.tasks.show('t')).handover], ['STEP_LIMIT', null]);
});
