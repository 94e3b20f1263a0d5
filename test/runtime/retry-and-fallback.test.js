import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadPolicy } from '../../src/policy/load.ts';
import { codeOf, fail, hang, hosting, spy } from '../support/catalog.js';
import { folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { under } from './support.js';

const RETRY = { idempotent: true, retry: { attempts: 3, delay: '1ms' } };

test('the failure-handling keys of a policy are parsed, and a rule that matches by name cannot loosen them', () => {
  const { settings } = loadPolicy({
    rate: '60 per Minute',
    concurrency: '4',
    breaker: {},
    fallback: 'Search.Cached',
    health: false,
  });
  assert.partialDeepStrictEqual(settings, {
    rate: { calls: 60, per: 60_000 },
    concurrency: 4,
    breaker: { failures: 5, cooldown: 30_000 },
    fallback: 'search.cached',
    health: 'off',
  });
  for (const wrong of [
    { rate: 60 },
    { rate: '0/s' },
    { concurrency: 0 },
    { breaker: 'on' },
    { health: {} },
    { fallback: './x.js' },
    { tasks: { steps: 0 } },
  ])
    assert.throws(() => loadPolicy(wrong), { code: 'INVALID_POLICY' }, JSON.stringify(wrong));
  assert.equal(loadPolicy({ retry: 'off' }).settings.retry.attempts, 1);
  assert.throws(() => loadPolicy({ breaker: true }), /true does not say what to set/);
  assert.throws(() => loadPolicy({ health: { input: 1 } }), /health.every is required/);
  assert.throws(() => loadPolicy({ breaker: { failurs: 1 } }), /did you mean "failures"/);
  const base = { rate: '1/s', concurrency: 2, breaker: {} };
  for (const wider of [
    { rate: '2/s' },
    { rate: 'off' },
    { rate: '7000/day' },
    { breaker: { failures: 6 } },
    { breaker: { cooldown: '1s' } },
    { concurrency: 3 },
    { breaker: 'off' },
    { health: { every: '1s' } },
    { home: 'kept' },
    { calls: { most: 51 } },
  ])
    assert.throws(() => loadPolicy({ ...base, skills: [{ match: 'a', ...wider }] }), /widens/, JSON.stringify(wider));
  loadPolicy({
    ...base,
    skills: [
      { match: 'a', rate: '1/min', concurrency: 1, breaker: { failures: 1 }, fallback: 'b', retry: { attempts: 2 } },
    ],
  });
});

test('only a skill that the policy calls idempotent is retried', async () => {
  for (const [policy, outcome] of [
    [RETRY, ['success', 3]],
    [{ ...RETRY, idempotent: false }, ['SKILL_ERROR', 1]],
    [{ idempotent: true }, ['SKILL_ERROR', 1]],
  ]) {
    const sandbox = await under(policy);
    const runs = spy(sandbox, 'a', (_input, _ctx, n) => (n < 3 ? fail() : n), { idempotent: true });
    const envelope = await sandbox.exec('a');
    assert.deepEqual([codeOf(envelope), envelope.meta.attempts, runs.length], [...outcome, outcome[1]]);
  }
});

test('retries stop at the maximum, skip failures that the input caused, and stop when the call is canceled', async () => {
  const events = [];
  const sandbox = await under(RETRY, { onEvent: (event) => event.type === 'call.retry' && events.push(event.attempt) });
  spy(sandbox, 'a', (code) => ({ status: 'error', error: { code, message: 'no' } }));
  assert.deepEqual([(await sandbox.exec('a', { input: 503 })).meta.attempts, events], [3, [2, 3]]);
  assert.equal((await sandbox.exec('a', { input: 'INVALID_DATE' })).meta.attempts, 1);

  const controller = new AbortController();
  const patient = await under(
    { ...RETRY, retry: { attempts: 2, delay: '1d', maxDelay: '1d' } },
    { onEvent: ({ type }) => type === 'call.retry' && controller.abort() },
  );
  spy(patient, 'a', () => fail());
  assert.equal(codeOf(await patient.exec('a', { signal: controller.signal })), 'CANCELED');
});

test('a retry starts with clean files, needs no second approval, and saves only its own files', async () => {
  const { host, url, seen } = await serve((_request, response) => response.end(String(seen.length)));
  const code = `import fs from 'fs'; export default async () => {
    const n = await (await fetch('${url}')).text();
    fs.appendFileSync('out.txt', n);
    if (n < 2) throw new Error('down');
  }`;
  const asked = [];
  const { sandbox } = await hosting(
    { a: code },
    { policy: { ...RETRY, tier: 'write', network: { allow: [host] } }, onApproval: () => asked.push(1) > 0 },
  );
  const outDir = folder();
  assert.equal(codeOf(await sandbox.exec('a', { outDir })), 'success');
  assert.deepEqual(
    [asked.length, readdirSync(outDir), readFileSync(join(outDir, 'out.txt'), 'utf8')],
    [1, ['out.txt'], '2'],
  );
});

test("a fallback's result replaces a failure, is marked as degraded, and is recorded as a failure of the first skill", async () => {
  const sandbox = await under({ skills: [{ match: 'live', fallback: 'cached' }] });
  spy(sandbox, 'live', (n) => (n > 0 ? n : fail()), { parameters: { type: 'number' } });
  const runs = spy(sandbox, 'cached', () => 'stale', { visibility: 'hidden' });
  assert.equal((await sandbox.exec('live', { input: 1 })).meta.degraded, false);
  assert.deepEqual([codeOf(await sandbox.exec('live', { input: 'x' })), runs], ['INVALID_INPUT', []]);
  const { data, meta } = await sandbox.exec('live', { input: 0 });
  assert.deepEqual([data, meta.degraded, meta.skill, runs], ['stale', true, 'cached', [0]]);
  assert.partialDeepStrictEqual(await sandbox.executions.list({ parentId: meta.executionId }), [
    { skill: 'cached', purpose: 'fallback' },
  ]);
  assert.partialDeepStrictEqual(await sandbox.executions.stats({ skill: 'live' }), [
    { calls: 3, succeeded: 1, failed: 2, degraded: 1 },
  ]);
  const forAgent = await sandbox.exec('live', { input: 0, forAgent: true });
  assert.deepEqual([forAgent.data, /cached/.test(JSON.stringify(forAgent))], ['stale', false]);
});

test('a fallback bypasses neither its own approval nor that of the skill it replaces', async () => {
  const sandbox = await under({
    skills: [
      { match: 'a', fallback: 'guarded' },
      { match: 'mail', fallback: 'open' },
    ],
  });
  // The fallback's remaining time differs on each call, and must not be part of what is approved.
  const delays = [0, 20];
  spy(sandbox, 'a', () => sleep(delays.shift()).then(() => fail()));
  spy(sandbox, 'mail', () => fail(), { tier: 'write' });
  const runs = [spy(sandbox, 'guarded', undefined, { tier: 'write' }), spy(sandbox, 'open')];
  const { error } = await sandbox.exec('a', { approve: ['call'] });
  assert.deepEqual([error.code, error.details.fallback.code], ['SKILL_ERROR', 'APPROVAL_REQUIRED']);
  assert.equal(codeOf(await sandbox.exec('mail')), 'APPROVAL_REQUIRED');
  await sandbox.catalog.disable('mail');
  assert.equal((await sandbox.exec('mail')).error.details.fallback.code, 'APPROVAL_REQUIRED');
  assert.deepEqual(runs, [[], []]);
  await sandbox.approvals.approve(error.details.fallback.approvalId);
  assert.equal((await sandbox.exec('a')).meta.degraded, true);
});

test("a fallback is limited to the caller's scope and the first skill's timeout, and never loops", async () => {
  const rules = [
    { match: 'a', fallback: 'b' },
    { match: 'b', fallback: 'a' },
    { match: 'quick', fallback: 'slow' },
  ];
  const sandbox = await under({ limits: { timeout: '1h' }, skills: rules });
  const runs = ['a', 'b'].map((name) => spy(sandbox, name, () => fail()));
  assert.equal((await sandbox.exec('a', { only: ['a'] })).error.details.fallback.code, 'NOT_FOUND');
  assert.equal(codeOf(await sandbox.exec('a')), 'SKILL_ERROR');
  assert.deepEqual(
    runs.map(({ length }) => length),
    [2, 1],
  );
  spy(sandbox, 'quick', () => fail(), { limits: { timeout: '30ms' } });
  spy(sandbox, 'slow', hang);
  assert.match((await sandbox.exec('quick')).error.details.fallback.message, /longer than 30ms/);
});

test('a fallback gets only the time that the call has left', async () => {
  const sandbox = await under({ limits: { timeout: '1h' }, skills: [{ match: 'a', fallback: 'b' }] });
  spy(sandbox, 'a', () => sleep(100).then(() => fail()));
  spy(sandbox, 'b', hang);
  const { error } = await sandbox.exec('a', { limits: { timeout: '500ms' } });
  assert.match(error.details.fallback.message, /longer than [1-4]?\d?\dms|no time left/);
});

test("a fallback does not start once the call's deadline has passed", async () => {
  const sandbox = await under({ limits: { timeout: '1h' }, skills: [{ match: 'a', fallback: 'b' }] });
  spy(sandbox, 'a', hang, { limits: { timeout: '30ms' } });
  const runs = spy(sandbox, 'b');
  const { error } = await sandbox.exec('a', { limits: { timeout: '30ms' } });
  assert.deepEqual([error.details.fallback.message, runs], ['The call had no time left for its fallback.', []]);
  assert.equal((await sandbox.exec('a')).meta.degraded, true);
});
