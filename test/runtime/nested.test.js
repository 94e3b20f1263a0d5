import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { codeOf, ECHO, fail, hang, hosting, spy } from '../support/catalog.js';
import { cli, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';

/** Calls `name` with `input`, and returns the envelope. */
const RELAY = 'export default ({ name, input }, ctx) => ctx.call(name, input).then((inner) => ({ inner }))';
const ANY = { calls: { allow: ['*'] } };
const relay = async (sandbox, name, input, options) =>
  (await sandbox.exec('relay', { input: { name, input }, ...options })).data.inner;

test('a nested call goes through the whole pipeline, and is recorded under its parent', async () => {
  const double = {
    visibility: 'hidden',
    parameters: { type: 'number' },
    code: 'export default (n) => console.log("private") ?? 2 * n',
  };
  const { sandbox } = await hosting({ relay: RELAY, double }, { policy: ANY });
  const { data, meta } = await sandbox.exec('relay', {
    input: { name: 'double', input: 4 },
    caller: 'agent',
    taskId: 't',
    forAgent: true,
  });
  assert.deepEqual(
    [data.inner.data, Object.keys(data.inner.meta)],
    [8, ['executionId', 'skill', 'version', 'durationMs', 'degraded']],
  );
  assert.partialDeepStrictEqual(await sandbox.executions.list({ parentId: meta.executionId }), [
    { executionId: data.inner.meta.executionId, purpose: 'nested', caller: 'agent', taskId: 't', state: 'succeeded' },
  ]);
  assert.deepEqual(
    [codeOf(await relay(sandbox, 'double', 'x')), codeOf(await relay(sandbox, 'nonesuch'))],
    ['INVALID_INPUT', 'NOT_FOUND'],
  );
  assert.deepEqual([(await sandbox.tasks.show('t')).steps, meta.usage.requests], [1, 0]);
});

test('a skill can call only the skills that the policy allows, whatever its manifest asks for', async () => {
  const policy = (home) => ({
    skills: [{ source: join(home, 'relay'), calls: { allow: ['ok.*', '**/*.js', '*@*'], deny: ['ok.no'] } }],
  });
  const asking = { code: RELAY, permissions: { calls: ['other', 'ok.yes'] } };
  const { sandbox, home } = await hosting({ relay: asking, stranger: asking }, { policy });
  const runs = ['ok.yes', 'ok.no', 'other'].map((name) => spy(sandbox, name));
  assert.equal(codeOf(await relay(sandbox, 'OK.yes')), 'success');
  for (const name of [
    'ok.no',
    'other',
    join(home, 'stranger/index.js'),
    'ok.yes/index.js',
    'ok.yes@1',
    '../ok.yes',
    '',
  ])
    assert.equal(codeOf(await relay(sandbox, name)), 'PERMISSION_DENIED', name);
  const { meta } = await sandbox.exec('stranger', { input: { name: 'ok.yes' } });
  assert.partialDeepStrictEqual(meta.denials, [{ kind: 'call', target: 'ok.yes' }]);
  assert.deepEqual(
    runs.map(({ length }) => length),
    [1, 0, 0],
  );
});

test("a nested call and its fallback are limited to the caller's scope", async () => {
  const { sandbox } = await hosting(
    { relay: RELAY },
    { policy: { calls: { allow: ['a'] }, skills: [{ match: 'a', fallback: 'b' }] } },
  );
  const runs = [spy(sandbox, 'a', () => fail()), spy(sandbox, 'b')];
  assert.equal(codeOf(await relay(sandbox, 'a', 1, { only: ['relay'] })), 'NOT_FOUND');
  assert.equal((await relay(sandbox, 'a', 2)).error.details.fallback.code, 'PERMISSION_DENIED');
  assert.deepEqual(runs, [[2], []]);
});

test("a nested call inherits none of its parent's flags, so it cannot bypass an approval", async () => {
  const { host, url, seen } = await serve();
  const insisting =
    'export default async (input, ctx) => { const { error } = await ctx.call("mail", input); if (error) throw new Error("no mail"); }';
  const { sandbox } = await hosting(
    { relay: RELAY, insisting, get: `export default () => fetch('${url}')` },
    { policy: ANY },
  );
  assert.deepEqual([codeOf(await relay(sandbox, 'get', 1, { allowHosts: [host] })), seen], ['NETWORK_DENIED', []]);

  const runs = spy(sandbox, 'mail', undefined, { tier: 'write' });
  const { error } = await sandbox.exec('insisting', { input: 1, approve: ['call'] });
  const { approvalId: approval, access } = error.details;
  assert.equal(access, undefined);
  assert.match(error.message, /^The skill has run, but its call of mail needs a person's approval\./);
  assert.deepEqual(
    [error.code, (await sandbox.approvals.approve(approval)).via.skill, runs],
    ['APPROVAL_REQUIRED', 'insisting', []],
  );
  assert.equal(codeOf(await relay(sandbox, 'mail', 1)), 'APPROVAL_REQUIRED');
  for (const [name, input] of [
    ['mail', 1],
    ['insisting', 2],
  ])
    assert.equal(codeOf(await sandbox.exec(name, { input, approval })), 'APPROVAL_DENIED');
  assert.deepEqual([codeOf(await sandbox.exec('insisting', { input: 1, approval })), runs], ['success', [1]]);
});

test('no nested call outlives its parent, whether that times out, is canceled or exits', async () => {
  const leaves = 'export default async (_, ctx) => { ctx.call("slow"); await ctx.call("quick"); process.exit(0); }';
  const { sandbox } = await hosting({ relay: RELAY, leaves }, { policy: { ...ANY, limits: { timeout: '1h' } } });
  const runs = spy(sandbox, 'slow', hang);
  spy(sandbox, 'quick', () => until(() => runs.length === 2));
  const controller = new AbortController();
  const canceled = sandbox.exec('relay', { input: { name: 'slow' }, signal: controller.signal });
  await until(() => runs.length);
  controller.abort();
  const parents = [
    await canceled,
    await sandbox.exec('leaves'),
    await sandbox.exec('relay', { input: { name: 'slow' }, limits: { timeout: '1500ms' } }),
  ];
  assert.deepEqual(parents.map(codeOf), ['CANCELED', 'success', 'TIMEOUT']);
  assert.deepEqual(
    (await sandbox.executions.list({ skill: 'slow' })).map(({ state }) => state),
    Array(3).fill('canceled'),
  );
});

test('recursion is limited in depth and in the total number of calls', async () => {
  const deep =
    'export default async (n, ctx) => { const { data, error } = await ctx.call("deep", n + 1); return data ?? [n, error.code]; }';
  const { sandbox } = await hosting({ deep }, { policy: { calls: { allow: ['*'], most: 20 } } });
  assert.deepEqual((await sandbox.exec('deep', { input: 0 })).data, [4, 'STEP_LIMIT']);
  const runs = spy(sandbox, 'wide', (_input, ctx) =>
    Promise.all([1, 2, 3, 4].map(() => ctx.call('wide'))).then(() => 1),
  );
  assert.deepEqual([codeOf(await sandbox.exec('wide')), runs.length], ['success', 21]);
});

test('a full pool, a full queue and a concurrency limit do not deadlock nested calls', async () => {
  const policy = (home) => ({
    limits: { timeout: '20s' },
    skills: [
      { source: join(home, 'relay'), ...ANY },
      { match: 'leaf', concurrency: 1 },
    ],
  });
  const { sandbox } = await hosting(
    { relay: RELAY, leaf: { parameters: { type: 'number' } } },
    { policy, workers: 1, queue: 5 },
  );
  const viaTwo = (input) => relay(sandbox, 'relay', { name: 'leaf', input }).then(({ data }) => data.inner);
  const all = await Promise.all([1, 2, 3].flatMap((input) => [viaTwo(input), sandbox.exec('leaf', { input })]));
  assert.deepEqual(
    all.map(({ data }) => data),
    [1, 1, 2, 2, 3, 3],
  );
});

test('a skill that calls itself beyond its concurrency limit is rejected at once instead of deadlocking', async () => {
  const { sandbox } = await hosting(
    { relay: RELAY },
    { policy: { ...ANY, concurrency: 1, limits: { timeout: '1h' } } },
  );
  assert.equal(codeOf(await relay(sandbox, 'relay', {})), 'RATE_LIMITED');
});

test('a program makes nested calls through SANDBOX_CALL_URL, and input that is not JSON is rejected', async () => {
  const code = `const post = (body) => fetch(process.env.SANDBOX_CALL_URL + '/echo', { method: 'POST', body }).then((r) => r.json());
    const got = await fetch(process.env.SANDBOX_CALL_URL + '/echo');
    console.log(JSON.stringify([(await post('"订单"')).data, (await post('{')).error.code, got.status]));`;
  const { sandbox } = await hosting({ program: code, echo: ECHO }, { policy: ANY });
  assert.deepEqual((await sandbox.exec('program')).data, ['订单', 'INVALID_INPUT', 405]);
});

test('a skill under review calls no real skill, and leaves no record', async () => {
  const { sandbox, home, flags } = await hosting({
    a: 'export default (_, ctx) => ctx.call("echo", 1)',
    echo: ECHO,
    '.p': { files: { 'p.json': JSON.stringify(ANY) } },
  });
  const { json } = await cli(['review', join(home, 'a'), '--json', '--policy', join(home, '.p/p.json'), ...flags]);
  assert.match(JSON.stringify(json.coverage.runs), /no real effect/);
  assert.deepEqual(await sandbox.executions.list(), []);
});

test("a nested call's input is limited by the calling skill's output limit", async () => {
  const { sandbox } = await hosting(
    { a: 'export default async (_, ctx) => (await ctx.call("b", "x".repeat(2000))).error.code' },
    { policy: { ...ANY, limits: { output: '1kB' } } },
  );
  const runs = spy(sandbox, 'b');
  assert.deepEqual([(await sandbox.exec('a')).data, runs], ['OUTPUT_LIMIT', []]);
});
