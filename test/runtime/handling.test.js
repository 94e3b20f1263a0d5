import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadPolicy } from '../../src/policy/load.ts';
import { codeOf, ECHO, fail, hang, hosting, namesOf, spy } from '../support/catalog.js';
import { cli, folder, ROOT, startCli, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const SLEEP = 'export default (ms) => new Promise((r) => setTimeout(r, ms, "woke"))';
const RETRY = { idempotent: true, retry: { attempts: 3, delay: '1ms' } };
const visible = async (sandbox) => namesOf((await sandbox.catalog.list()).skills);
const under = async (policy, more) => (await hosting({}, { policy, ...more })).sandbox;
async function inTurn(sandbox, name, inputs, options) {
  const codes = [];
  for (const input of inputs) codes.push(codeOf(await sandbox.exec(name, { input, ...options })));
  return codes;
}

test('the keys are read as people write them, and a rule by name cannot loosen them', () => {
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

test('a rate holds across processes, and a call that does not run uses none of it', async () => {
  const policy = join(folder({ 'p.yaml': 'rate: 2/h' }), 'p.yaml');
  const { sandbox, flags } = await hosting({ a: { parameters: { type: 'number' } }, b: ECHO }, { policy });
  assert.deepEqual(await inTurn(sandbox, 'a', ['x', 'x', 'x', 1]), [...Array(3).fill('INVALID_INPUT'), 'success']);
  const call = async () => (await cli(['exec', 'a', '--input', '1', '--policy', policy, ...flags])).json;
  assert.equal(codeOf(await call()), 'success');
  const { error } = await call();
  assert.deepEqual([error.code, error.retryable, error.details.retryAfterMs > 3e6], ['RATE_LIMITED', true, true]);
  assert.equal(codeOf(await sandbox.exec('b')), 'success');
});

test('a rate frees its places as they age, and does not use up an approval meanwhile', async () => {
  const sandbox = await under({ rate: '1/1s', tier: 'write' });
  const runs = spy(sandbox, 'a');
  await sandbox.approvals.approve((await sandbox.exec('a')).error.details.approvalId);
  await sandbox.exec('a', { input: 1, approve: ['call'] });
  assert.equal(await until(async () => codeOf(await sandbox.exec('a')).replace('RATE_LIMITED', '')), 'success');
  assert.equal(runs.length, 2);
});

test('calls past the concurrency wait their turn', async () => {
  const sandbox = await under({ concurrency: 2 });
  let [now, most] = [0, 0];
  spy(sandbox, 'a', async () => {
    most = Math.max(most, ++now);
    await new Promise((resolve) => setTimeout(resolve, 10));
    now--;
  });
  const codes = (await Promise.all(Array.from({ length: 8 }, () => sandbox.exec('a')))).map(codeOf);
  assert.deepEqual([most, new Set(codes)], [2, new Set(['success'])]);
});

test("another process's call holds its place, until that process dies", async () => {
  const policy = join(folder({ 'p.yaml': 'concurrency: 1' }), 'p.yaml');
  const { sandbox, flags } = await hosting({ a: SLEEP }, { policy });
  const { child, done } = startCli(['exec', 'a', '--input', '60000', '--policy', policy, ...flags]);
  await until(async () => (await sandbox.executions.list({ state: 'running' })).length);
  assert.equal(codeOf(await sandbox.exec('a', { input: 0, limits: { timeout: '50ms' } })), 'RATE_LIMITED');
  child.kill('SIGKILL');
  await done;
  assert.equal((await sandbox.exec('a', { input: 0 })).data, 'woke');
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

test('retries end at their count, skip what the input caused, and stop when the call is canceled', async () => {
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

test('a retry starts with clean files, asks for no second approval, and saves only its own', async () => {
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

test('an idempotency key gives the first result, even to repeats that race, and belongs to its caller', async () => {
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

test('a key keeps a failure, is not held by a refusal, and covers the content of files', async () => {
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

test('after a crash, a key does not run its call again unless that is safe', async () => {
  const { sandbox, flags, another } = await hosting({ a: SLEEP });
  const { child, done } = startCli(['exec', 'a', '--input', '60000', '--idempotency-key', 'k', ...flags]);
  await until(async () => (await sandbox.executions.list({ state: 'running' })).length);
  child.kill('SIGKILL');
  await done;
  const call = { input: 60_000, idempotencyKey: 'k', limits: { timeout: '50ms' } };
  assert.partialDeepStrictEqual(await sandbox.exec('a', call), {
    error: { code: 'INTERRUPTED' },
    meta: { attempts: 0 },
  });
  assert.equal(codeOf(await (await another({ policy: { idempotent: true } })).exec('a', call)), 'TIMEOUT');
});

test('a fallback answers for a failure, and is marked, recorded and counted against the first skill', async () => {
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

test('a fallback skips no approval: not its own, and not that of the skill it stands in for', async () => {
  const sandbox = await under({
    skills: [
      { match: 'a', fallback: 'guarded' },
      { match: 'mail', fallback: 'open' },
    ],
  });
  // The fallback has another time left on each call, which is no part of what is approved.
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

test("a fallback keeps to the caller's scope and the first skill's timeout, and never goes in a circle", async () => {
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

test('a breaker takes a failing skill out of the list, lets one call try it, and brings it back', async () => {
  const { sandbox, another } = await hosting(
    { a: 'export default (ok) => { if (!ok) throw new Error("down"); }' },
    { policy: { breaker: { failures: 2, cooldown: '4s' } } },
  );
  assert.deepEqual(await inTurn(sandbox, 'a', [0, 1, 0, 0, 1]), [
    'SKILL_ERROR',
    'success',
    'SKILL_ERROR',
    'SKILL_ERROR',
    'SKILL_UNAVAILABLE',
  ]);
  assert.deepEqual(await visible(await another()), []);
  await until(async () => (await visible(sandbox)).length);
  assert.deepEqual(await inTurn(sandbox, 'a', [0, 1]), ['SKILL_ERROR', 'SKILL_UNAVAILABLE']);
  await until(async () => (await visible(sandbox)).length);
  const racing = await Promise.all([1, 1, 1].map((input) => sandbox.exec('a', { input })));
  assert.deepEqual(racing.map(codeOf).sort(), ['SKILL_UNAVAILABLE', 'SKILL_UNAVAILABLE', 'success']);
  assert.deepEqual(await inTurn(sandbox, 'a', [0, 1]), ['SKILL_ERROR', 'success']);
});

test('a new version, or enable, closes a breaker', async () => {
  const { sandbox, home } = await hosting({ a: 'throw 1' }, { policy: { breaker: { failures: 1, cooldown: '1h' } } });
  await sandbox.exec('a');
  await sandbox.catalog.enable('a');
  assert.deepEqual(await inTurn(sandbox, 'a', [1, 1]), ['SKILL_ERROR', 'SKILL_UNAVAILABLE']);
  writeFileSync(join(home, 'a/index.js'), ECHO);
  assert.deepEqual([await visible(sandbox), await inTurn(sandbox, 'a', [1])], [['a'], ['success']]);
});

test("a caller's bad input never trips the breaker", async () => {
  const code = `import fs from 'fs'; export default async ({ how }) => {
    if (how === 'reported') return { status: 'error', error: { code: 'invalid_date', message: 'no' } };
    if (how === 'usage') process.exit(2);
    if (how === 'file') fs.readFileSync('missing.csv');
    if (how === 'host') await fetch('https://a.test');
    if (how === 'wait') await new Promise((r) => setTimeout(r, 60_000));
  }`;
  const { sandbox } = await hosting(
    { a: { code, parameters: { how: { type: 'string' } }, files: { 'other.js': 'throw 1' } } },
    { policy: { breaker: { failures: 1, cooldown: '1h' } } },
  );
  const failures = await inTurn(
    sandbox,
    'a',
    [1, 'reported', 'usage', 'file', 'host'].map((how) => ({ how })),
  );
  failures.push(
    codeOf(await sandbox.exec('a', { input: { how: 'wait' }, limits: { timeout: '20ms' } })),
    codeOf(await sandbox.exec('a/other.js')),
  );
  assert.deepEqual(failures, [
    'INVALID_INPUT',
    'SKILL_ERROR',
    'SKILL_ERROR',
    'SKILL_ERROR',
    'NETWORK_DENIED',
    'TIMEOUT',
    'SKILL_ERROR',
  ]);
  assert.equal(codeOf(await sandbox.exec('a')), 'success');
});

test('with a probe, not even an input that crashes the skill trips the breaker', async () => {
  const sandbox = await under({ breaker: { failures: 2 }, health: { every: '1h', input: 'good' } });
  let isUp = true;
  spy(sandbox, 'a', (input) => (isUp && input === 'good' ? 1 : fail()));
  assert.deepEqual(await inTurn(sandbox, 'a', Array(5).fill('bad')), Array(5).fill('SKILL_ERROR'));
  isUp = false;
  assert.deepEqual(await inTurn(sandbox, 'a', ['good', 'good']), ['SKILL_ERROR', 'SKILL_UNAVAILABLE']);
});

test('probes take a skill out and bring it back with no call, and skip no approval', async () => {
  const changes = [];
  const onEvent = ({ type, healthy }) => type === 'health.changed' && changes.push(healthy);
  const sandbox = await under({ health: { every: '100ms' } }, { onEvent, onApproval: () => true });
  let isUp = false;
  spy(sandbox, 'a', () => isUp || fail());
  const guarded = spy(sandbox, 'mail', undefined, { tier: 'write' });
  await until(async () => String(await visible(sandbox)) === 'mail');
  assert.match((await sandbox.exec('a')).error.message, /health probe failed with SKILL_ERROR/);
  isUp = true;
  await until(async () => String(await visible(sandbox)) === 'a,mail');
  assert.deepEqual(
    (await sandbox.catalog.probe()).map(({ healthy }) => healthy),
    [true, null],
  );
  assert.deepEqual([changes, guarded, await sandbox.approvals.list()], [[false, true], [], []]);
});

test('a fallback gets only the time that the call has left', async () => {
  const sandbox = await under({ limits: { timeout: '1h' }, skills: [{ match: 'a', fallback: 'b' }] });
  spy(sandbox, 'a', () => sleep(100).then(() => fail()));
  spy(sandbox, 'b', hang);
  const { error } = await sandbox.exec('a', { limits: { timeout: '500ms' } });
  assert.match(error.details.fallback.message, /longer than [1-4]?\d?\dms|no time left/);
});

test("a chain of fallbacks has one deadline, which is the call's", async () => {
  const sandbox = await under({ limits: { timeout: '1h' }, skills: [{ match: 'a', fallback: 'b' }] });
  spy(sandbox, 'a', hang, { limits: { timeout: '30ms' } });
  const runs = spy(sandbox, 'b');
  const { error } = await sandbox.exec('a', { limits: { timeout: '30ms' } });
  assert.deepEqual([error.details.fallback.message, runs], ['The call had no time left for its fallback.', []]);
  assert.equal((await sandbox.exec('a')).meta.degraded, true);
});

test("the probe that settles a nested call's failure neither recurses nor waits for its own parent", async () => {
  const policy = {
    calls: { allow: ['*'], most: 1 },
    breaker: { failures: 1 },
    health: { every: '1h', input: 'outer' },
    limits: { timeout: '1h' },
  };
  const code =
    'export default async (input, ctx) => { if (input === "inner") throw new Error("down"); return (await ctx.call("a", "inner")).error.code; }';
  const { sandbox } = await hosting({ a: code }, { policy, workers: 1 });
  assert.equal((await sandbox.exec('a', { input: 'outer' })).data, 'SKILL_ERROR');
  assert.equal((await sandbox.executions.list()).length, 2);
});

test('no bad input trips the breaker of a skill that is shipped', async () => {
  const { host, url } = await serve((request, response) =>
    response.writeHead(Number(request.url.slice(1)), { 'content-type': 'image/png' }).end(),
  );
  const sandbox = await under(
    { breaker: { failures: 1, cooldown: '1h' }, network: { allow: [host] } },
    { skills: [join(ROOT, 'skills')] },
  );
  const inputs = {
    'page-fetch': [200, 404, 500].map((status) => ({ url: `${url}/${status}` })),
    summarize: [{ text: ' ' }, {}],
    'csv-summary': [{}, {}],
  };
  for (const [name, list] of Object.entries(inputs))
    assert.deepEqual(new Set(await inTurn(sandbox, name, list)), new Set(['SKILL_ERROR']), name);
  assert.deepEqual(
    (await sandbox.catalog.list({ all: true })).skills.filter(({ reason }) => reason),
    [],
  );
});

test("a replay keeps to the caller's scope and task", async () => {
  const sandbox = await under();
  spy(sandbox, 'a');
  const call = async (more) => codeOf(await sandbox.exec('a', { idempotencyKey: 'k', taskId: 't', ...more }));
  assert.deepEqual([await call(), await call({ only: ['b'] })], ['success', 'NOT_FOUND']);
  await sandbox.tasks.cancel('t');
  assert.equal(await call(), 'CANCELED');
});

test('a key does not stand in the way of a nested approval, where to run again is safe', async () => {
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
