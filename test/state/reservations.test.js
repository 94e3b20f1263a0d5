import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SandboxError } from '../../src/errors.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { HANG, occupyWorker, untilQueued } from '../runtime/support.js';
import { codeOf, hosting } from '../support/catalog.js';
import { folder, ROOT } from '../support/sandbox.js';

const SKILLS = { mail: { tier: 'write' }, hang: HANG };

/** Starts an approved call that has to wait for the only worker. */
async function startWaitingCall(options) {
  const host = await hosting(SKILLS, { workers: 1 });
  const { sandbox } = host;
  const send = (more) => sandbox.exec('mail', { ...options, ...more });
  const id = (await send()).error.details.approvalId;
  await sandbox.approvals.approve(id);
  const freeWorker = await occupyWorker(sandbox, { caller: 'other' });
  const cancel = new AbortController();
  const call = send({ signal: cancel.signal });
  await untilQueued(sandbox, { skill: 'mail' });
  const stateOf = async () => (await sandbox.approvals.show(id)).state;
  return { ...host, id, send, call, cancel, freeWorker, stateOf };
}

test('a call that is canceled while it waits keeps its approval for one repeat', async () => {
  const { send, call, cancel, freeWorker, stateOf } = await startWaitingCall();
  cancel.abort();
  assert.deepEqual([codeOf(await call), await stateOf()], ['CANCELED', 'approved']);
  await freeWorker();
  assert.deepEqual([codeOf(await send()), await stateOf()], ['success', 'spent']);
  assert.equal(codeOf(await send()), 'APPROVAL_REQUIRED');
});

test('no other call can use an approval that is reserved', async () => {
  const { id, call, freeWorker, another, sandbox } = await startWaitingCall();
  const other = await another();
  assert.equal(codeOf(await other.exec('mail')), 'APPROVAL_REQUIRED');
  assert.match((await other.exec('mail', { approval: id })).error.message, /in use by another call/);
  await freeWorker();
  const { status, meta } = await call;
  assert.deepEqual([status, (await sandbox.approvals.show(id)).spentBy], ['success', meta.executionId]);
});

test('a denial stops a call whose approval is reserved', async () => {
  const { id, call, freeWorker, another, stateOf } = await startWaitingCall();
  await (await another()).approvals.deny(id, { by: 'ops' });
  await freeWorker();
  const { error, meta } = await call;
  assert.deepEqual([error.code, meta.attempts, await stateOf()], ['APPROVAL_DENIED', 0, 'denied']);
});

test('a call does not start if its reserved approval expires', async (t) => {
  const { call, freeWorker } = await startWaitingCall();
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 7_200_000 });
  await freeWorker();
  assert.match((await call).error.message, /expired while the call waited/);
});

test('if a file changes while the call waits, the call neither runs nor consumes its approval', async () => {
  const file = join(folder({ 'a.txt': '1' }), 'a.txt');
  const { send, call, freeWorker } = await startWaitingCall({ files: [file] });
  writeFileSync(file, '2');
  await freeWorker();
  assert.equal(codeOf(await call), 'APPROVAL_REQUIRED');
  writeFileSync(file, '1');
  assert.equal(codeOf(await send()), 'success');
});

test('an approval can still be used if the process that reserved it is killed before the start', async (t) => {
  const { sandbox, home, state } = await hosting(SKILLS);
  await sandbox.approvals.approve((await sandbox.exec('mail')).error.details.approvalId);
  const program = `
    import { createSandbox } from ${JSON.stringify(join(ROOT, 'dist/index.js'))};
    const sandbox = await createSandbox(${JSON.stringify({ skills: [home], state, workers: 1 })});
    await sandbox.exec('mail', { input: 'has its imports scanned while a worker is free' });
    sandbox.exec('hang', { caller: 'other' });
    while ((await sandbox.executions.list({ state: 'running' })).length === 0) await new Promise((r) => setTimeout(r, 20));
    await sandbox.exec('mail');`;
  const script = join(folder({ 'host.mjs': program }), 'host.mjs');
  const child = spawn(process.execPath, [...process.execArgv, script], { stdio: 'inherit' });
  t.after(() => child.kill('SIGKILL'));
  await untilQueued(sandbox, { skill: 'mail' });
  assert.equal(codeOf(await sandbox.exec('mail')), 'APPROVAL_REQUIRED');
  child.kill('SIGKILL');
  await once(child, 'close');
  assert.deepEqual(
    [codeOf(await sandbox.exec('mail')), codeOf(await sandbox.exec('mail'))],
    ['success', 'APPROVAL_REQUIRED'],
  );
});

test("a fallback that starts in place of an approved skill consumes that skill's approval", async (t) => {
  const { sandbox, home, state } = await hosting({ ...SKILLS, spare: {} });
  const policy = { skills: [{ source: `${home}/mail`, fallback: 'spare' }] };
  const runtime = new Runtime({ skills: [home], state, policy }, {});
  t.after(() => runtime.close());
  // The backend of `mail` goes away between its approval and its start.
  const { runner } = runtime.services;
  const unavailable = () => Promise.reject(new SandboxError('BACKEND_UNAVAILABLE', 'It is gone.', ''));
  runtime.services.runner = {
    ...runner,
    async prepare(choice, spec, eventLog) {
      const prepared = await runner.prepare(choice, spec, eventLog);
      return spec.skill.name === 'mail' ? { ...prepared, run: unavailable } : prepared;
    },
  };
  const { approvalId } = (await runtime.exec('mail')).error.details;
  await sandbox.approvals.approve(approvalId);
  assert.partialDeepStrictEqual((await runtime.exec('mail')).meta, { skill: 'spare', degraded: true });
  assert.equal(codeOf(await runtime.exec('mail')), 'APPROVAL_REQUIRED');
});
