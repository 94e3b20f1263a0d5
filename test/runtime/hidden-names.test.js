import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hosting } from '../support/catalog.js';

const FAIL = 'export default () => { throw new Error("down") }';
const RELAY = `export default async (name, ctx) => {
  const { error, meta } = await ctx.call(name, {});
  if (error) throw new Error(JSON.stringify(error));
  return meta;
}`;
const HIDDEN = { 'disable-model-invocation': true };

test('the error of a rejected nested call names a hidden skill to a person, but not to a model', async () => {
  const { sandbox } = await hosting(
    { relay: RELAY, payroll: { ...HIDDEN, tier: 'write' }, 'payroll-old': { visibility: 'disabled' } },
    { policy: { calls: { allow: ['payroll*'] }, breaker: 'off' } },
  );
  for (const input of ['payroll', 'payroll-old']) {
    assert.match((await sandbox.exec('relay', { input })).error.message, /payroll/);
    assert.doesNotMatch(JSON.stringify(await sandbox.exec('relay', { input, forAgent: true })), /payroll/);
  }
  const call = () => sandbox.exec('relay', { input: 'payroll', forAgent: true });
  const { code, details, hint } = (await call()).error;
  assert.deepEqual([code, hint.includes(details.approvalId)], ['APPROVAL_REQUIRED', true]);
  await sandbox.approvals.deny(details.approvalId);
  const denied = await call();
  assert.deepEqual([denied.error.code, /payroll/.test(JSON.stringify(denied))], ['APPROVAL_DENIED', false]);
});

test('a hidden fallback is not named to a model, however deeply it is nested', async () => {
  const policy = (home) => ({
    calls: { allow: ['*'] },
    skills: [
      { source: `${home}/first`, fallback: 'second' },
      { source: `${home}/second`, fallback: 'payroll' },
    ],
  });
  const { sandbox } = await hosting({ relay: RELAY, first: FAIL, second: FAIL, payroll: HIDDEN }, { policy });
  for (const [name, input] of [['first'], ['relay', 'second']]) {
    assert.match(JSON.stringify(await sandbox.exec(name, { input })), /payroll/);
    const envelope = await sandbox.exec(name, { input, forAgent: true });
    assert.deepEqual([envelope.status, /payroll/.test(JSON.stringify(envelope))], ['success', false]);
  }
});
