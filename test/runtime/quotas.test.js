import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { codeOf, ECHO, hosting, spy } from '../support/catalog.js';
import { cli, folder, startCli, until } from '../support/sandbox.js';
import { inTurn, mockClock, SLEEP, under, untilRunning } from './support.js';

test('a rate limit applies across processes, and a call that does not run is not counted', async () => {
  const policy = join(folder({ 'p.yaml': 'rate: 2/h' }), 'p.yaml');
  const { sandbox, flags } = await hosting({ a: { parameters: { type: 'number' } }, b: ECHO }, { policy });
  assert.deepEqual(await inTurn(sandbox, 'a', ['x', 'x', 'x', 1]), [...Array(3).fill('INVALID_INPUT'), 'success']);
  const call = async () => (await cli(['exec', 'a', '--input', '1', '--policy', policy, ...flags])).json;
  assert.equal(codeOf(await call()), 'success');
  const { error } = await call();
  assert.deepEqual([error.code, error.retryable, error.details.retryAfterMs > 3e6], ['RATE_LIMITED', true, true]);
  assert.equal(codeOf(await sandbox.exec('b')), 'success');
});

test('a rate limit lets calls through again as time passes, and a rejected call does not consume its approval', async (t) => {
  const skipAhead = mockClock(t);
  const sandbox = await under({ rate: '1/h', tier: 'write', approvals: { expire: '1d' } });
  const runs = spy(sandbox, 'a');
  await sandbox.approvals.approve((await sandbox.exec('a')).error.details.approvalId);
  await sandbox.exec('a', { input: 1, approve: ['call'] });
  assert.equal(codeOf(await sandbox.exec('a')), 'RATE_LIMITED');
  skipAhead();
  assert.deepEqual([codeOf(await sandbox.exec('a')), runs.length], ['success', 2]);
});

test('calls beyond the concurrency limit wait their turn', async () => {
  const sandbox = await under({ concurrency: 2 });
  let [now, most] = [0, 0];
  spy(sandbox, 'a', async () => {
    most = Math.max(most, ++now);
    await until(() => most >= 2);
    // Gives a third call the chance to start, which the limit must prevent.
    await setTimeout(10);
    now--;
  });
  const codes = (await Promise.all(Array.from({ length: 8 }, () => sandbox.exec('a')))).map(codeOf);
  assert.deepEqual([most, new Set(codes)], [2, new Set(['success'])]);
});

test('a call in another process holds its concurrency slot until that process dies', async () => {
  const policy = join(folder({ 'p.yaml': 'concurrency: 1' }), 'p.yaml');
  const { sandbox, flags } = await hosting({ a: SLEEP }, { policy });
  const { child, done } = startCli(['exec', 'a', '--input', '60000', '--policy', policy, ...flags]);
  await untilRunning(sandbox);
  assert.equal(codeOf(await sandbox.exec('a', { input: 0, limits: { timeout: '50ms' } })), 'RATE_LIMITED');
  child.kill('SIGKILL');
  await done;
  assert.equal((await sandbox.exec('a', { input: 0 })).data, 'woke');
});
