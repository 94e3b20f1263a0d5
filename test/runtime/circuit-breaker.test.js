import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { codeOf, ECHO, fail, hosting, namesOf, spy } from '../support/catalog.js';
import { ROOT, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { inTurn, mockClock, under } from './support.js';

const visible = async (sandbox) => namesOf((await sandbox.catalog.list()).skills);

test('a circuit breaker hides a failing skill, allows one trial call after the cooldown, and closes if that succeeds', async (t) => {
  const skipAhead = mockClock(t);
  const { sandbox, another } = await hosting(
    { a: 'export default (ok) => { if (!ok) throw new Error("down"); }' },
    { policy: { breaker: { failures: 2, cooldown: '1h' } } },
  );
  assert.deepEqual(await inTurn(sandbox, 'a', [0, 1]), ['SKILL_ERROR', 'success']);
  assert.deepEqual(await inTurn(sandbox, 'a', [0, 0, 1]), ['SKILL_ERROR', 'SKILL_ERROR', 'SKILL_UNAVAILABLE']);
  assert.deepEqual(await visible(await another()), []);
  skipAhead();
  assert.deepEqual(await visible(sandbox), ['a']);
  assert.deepEqual(await inTurn(sandbox, 'a', [0, 1]), ['SKILL_ERROR', 'SKILL_UNAVAILABLE']);
  skipAhead();
  assert.deepEqual(await visible(sandbox), ['a']);
  const racing = await Promise.all([1, 1, 1].map((input) => sandbox.exec('a', { input })));
  assert.deepEqual(racing.map(codeOf).sort(), ['SKILL_UNAVAILABLE', 'SKILL_UNAVAILABLE', 'success']);
  assert.deepEqual(await inTurn(sandbox, 'a', [0, 1]), ['SKILL_ERROR', 'success']);
});

test('a new version of a skill, or enabling it, closes its circuit breaker', async () => {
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
  const call = async (how, options) => codeOf(await sandbox.exec('a', { input: { how }, ...options }));
  const codes = { reported: 'SKILL_ERROR', usage: 'SKILL_ERROR', file: 'SKILL_ERROR', host: 'NETWORK_DENIED' };
  assert.equal(await call(1), 'INVALID_INPUT');
  for (const [how, code] of Object.entries(codes)) assert.equal(await call(how), code, how);
  assert.equal(await call('wait', { limits: { timeout: '20ms' } }), 'TIMEOUT');
  assert.equal(codeOf(await sandbox.exec('a/other.js')), 'SKILL_ERROR');
  assert.equal(codeOf(await sandbox.exec('a')), 'success');
});

test('with a health probe, even an input that crashes the skill does not trip the breaker', async () => {
  const sandbox = await under({ breaker: { failures: 2 }, health: { every: '1h', input: 'good' } });
  let isUp = true;
  spy(sandbox, 'a', (input) => (isUp && input === 'good' ? 1 : fail()));
  assert.deepEqual(await inTurn(sandbox, 'a', Array(5).fill('bad')), Array(5).fill('SKILL_ERROR'));
  isUp = false;
  assert.deepEqual(await inTurn(sandbox, 'a', ['good', 'good']), ['SKILL_ERROR', 'SKILL_UNAVAILABLE']);
});

test('health probes take a skill out of service and back without any call, and never bypass approval', async () => {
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

test('the health probe after a failed nested call neither recurses nor deadlocks', async () => {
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

test('bad input does not trip the breaker of a bundled skill', async () => {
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
