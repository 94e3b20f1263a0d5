import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HANG, occupyWorker, untilQueued } from '../runtime/support.js';
import { codeOf, hosting, spy } from '../support/catalog.js';
import { folder } from '../support/sandbox.js';

const WEB = { permissions: { network: ['api.test'] } };

/** Alice's request for a declared host is denied and Bob's approved, which is remembered for the digest. */
async function contested({ skills, policy } = {}) {
  const host = await hosting(skills, { policy: { extends: 'standard', ...policy } });
  const { sandbox } = host;
  const runs = spy(sandbox, 'web', undefined, WEB);
  const call = (caller, more) => sandbox.exec('web', { caller, input: { caller }, ...more });
  const ids = [];
  for (const caller of ['alice', 'bob']) ids.push((await call(caller)).error.details.approvalId);
  await sandbox.approvals.deny(ids[0], { by: 'ops' });
  await sandbox.approvals.approve(ids[1], { by: 'ops' });
  return { ...host, runs, call, denied: ids[0] };
}

test('a denial overrides a remembered grant, a flag and a listener', async () => {
  const { call, runs, denied, another } = await contested();
  for (const more of [{}, { approve: ['network'] }, { approval: denied }, { idempotencyKey: 'k' }])
    assert.partialDeepStrictEqual((await call('alice', more)).error, {
      code: 'APPROVAL_DENIED',
      details: { approvalId: denied },
    });
  const asking = await another({ onApproval: () => true });
  spy(asking, 'web', undefined, WEB);
  assert.equal(codeOf(await asking.exec('web', { caller: 'alice', input: { caller: 'alice' } })), 'APPROVAL_DENIED');
  assert.deepEqual(runs, []);
  const others = [await call('bob'), await call('carol'), await call('alice', { input: 'another call' })];
  assert.deepEqual(others.map(codeOf), ['success', 'success', 'success']);
});

test('a denial applies even if the repeat needs different kinds of approval', async () => {
  const { sandbox } = await hosting({ web: { ...WEB, tier: 'write' } }, { policy: 'standard' });
  const { approvalId } = (await sandbox.exec('web', { approve: ['call'] })).error.details;
  await sandbox.approvals.deny(approvalId);
  for (const approve of [[], ['network'], ['call', 'network']])
    assert.equal(codeOf(await sandbox.exec('web', { approve })), 'APPROVAL_DENIED');
});

test('a denied call needs a new approval under other limits, through another skill, and after the denial expires', async (t) => {
  const { sandbox, call, runs } = await contested({
    skills: { outer: 'export default async (input, ctx) => (await ctx.call("web", input)).error?.code ?? "ran"' },
    policy: { calls: { allow: ['web'] } },
  });
  assert.equal(codeOf(await call('alice', { limits: { timeout: '7s' } })), 'APPROVAL_REQUIRED');
  const nested = await sandbox.exec('outer', { caller: 'alice', input: { caller: 'alice' } });
  assert.deepEqual([nested.data, runs], ['APPROVAL_REQUIRED', []]);

  t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 7_200_000 });
  const { code, details } = (await call('alice')).error;
  assert.deepEqual([code, runs], ['APPROVAL_REQUIRED', []]);
  await sandbox.approvals.approve(details.approvalId);
  assert.deepEqual([codeOf(await call('alice')), codeOf(await call('alice'))], ['success', 'success']);
});

test("a denial at a prompt overrides another caller's later grant, until a person approves the call", async () => {
  const allowed = ['bob'];
  const asked = [];
  const onApproval = ({ caller }) => asked.push(caller) > 0 && allowed.includes(caller);
  const { sandbox, another } = await hosting({ web: WEB }, { policy: 'standard', onApproval });
  const outcome = async (caller, through = sandbox) => codeOf(await through.exec('web', { caller }));
  assert.deepEqual(
    [await outcome('alice'), await outcome('bob'), await outcome('alice'), await outcome('carol')],
    ['APPROVAL_DENIED', 'success', 'APPROVAL_DENIED', 'success'],
  );
  assert.equal(await outcome('alice', await another({ onApproval: undefined })), 'APPROVAL_REQUIRED');
  allowed.push('alice');
  assert.deepEqual([await outcome('alice'), await outcome('alice')], ['success', 'success']);
  assert.deepEqual(asked, ['alice', 'bob', 'alice', 'alice']);
});

test('no fallback runs for a denied call while its skill is out of service', async () => {
  const host = await hosting({ web: WEB }, { policy: { extends: 'standard', fallback: 'spare' } });
  const spare = spy(host.sandbox, 'spare');
  const ask = (caller) => host.sandbox.exec('web', { caller });
  await host.sandbox.approvals.deny((await ask('alice')).error.details.approvalId);
  await host.sandbox.catalog.disable('web');
  assert.deepEqual([(await ask('alice')).error.details.fallback.code, spare], ['APPROVAL_DENIED', []]);
  assert.equal(codeOf(await ask('bob')), 'success');
});

test('a denial stops a call that passed on a remembered grant and is waiting for a worker', async () => {
  const { sandbox } = await hosting({ web: WEB, hang: HANG }, { policy: 'standard', workers: 1 });
  const ask = async (caller) => (await sandbox.exec('web', { caller })).error.details.approvalId;
  const [alice, bob] = [await ask('alice'), await ask('bob')];
  await sandbox.approvals.approve(bob);
  const freeWorker = await occupyWorker(sandbox);
  const waiting = sandbox.exec('web', { caller: 'alice' });
  await untilQueued(sandbox);
  await sandbox.approvals.deny(alice);
  await freeWorker();
  assert.partialDeepStrictEqual(await waiting, { error: { code: 'APPROVAL_DENIED' }, meta: { attempts: 0 } });
});

test('a flag does not override a recent denial, whether that was given at a prompt or under other limits', async (t) => {
  const { sandbox, another } = await hosting({ mail: { tier: 'write' } });
  const asking = await another({ onApproval: () => false });
  assert.equal(codeOf(await asking.exec('mail', { input: 'in person' })), 'APPROVAL_DENIED');
  await sandbox.approvals.deny((await sandbox.exec('mail', { input: 'queued' })).error.details.approvalId);
  const flagged = (input, through = sandbox) =>
    through.exec('mail', { input, approve: ['call'], limits: { timeout: '7s' } });
  for (const input of ['in person', 'queued']) {
    const { error } = await flagged(input);
    assert.equal(error?.code, 'APPROVAL_REQUIRED', input);
    assert.doesNotMatch(error.hint, /--approve/);
    assert.equal(codeOf(await flagged(input, asking)), 'APPROVAL_DENIED');
  }
  assert.equal(codeOf(await flagged('another call')), 'success');

  await sandbox.approvals.approve((await flagged('queued')).error.details.approvalId);
  assert.deepEqual([codeOf(await flagged('queued')), codeOf(await flagged('queued'))], ['success', 'success']);
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 7_200_000 });
  assert.equal(codeOf(await flagged('in person')), 'success');
});

test('a flag does not apply protected changes that were just denied', async () => {
  const writer = `import fs from 'node:fs'; export default (text) => fs.writeFileSync('.envrc', text)`;
  const { sandbox, another } = await hosting({ writer }, { onApproval: () => false });
  const outDir = folder({ a: '' });
  assert.equal(codeOf(await sandbox.exec('writer', { input: 'denied', outDir })), 'CHANGES_HELD');
  const unattended = await another({ onApproval: undefined });
  const flagged = async (input) => codeOf(await unattended.exec('writer', { input, outDir, approve: ['files'] }));
  assert.deepEqual([await flagged('denied'), await flagged('another call')], ['CHANGES_HELD', 'success']);
});
