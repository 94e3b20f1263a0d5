import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SandboxError } from '../../src/errors.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { codeOf, hosting } from '../support/catalog.js';
import { folder, ROOT, until } from '../support/sandbox.js';

const SKILLS = {
  mail: { tier: 'write' },
  busy: 'export default () => new Promise((resolve) => setTimeout(resolve, 20_000))',
};

const isWaitingForWorker = async ({ executions }) => {
  const [one] = await executions.list({ state: 'pending', skill: 'mail' });
  return one && (await executions.show(one.executionId)).events.some(({ type }) => type === 'run.started');
};

/** An approved call that waits behind another for the only worker. */
async function waiting(options) {
  const host = await hosting(SKILLS, { workers: 1 });
  const { sandbox } = host;
  const send = (more) => sandbox.exec('mail', { ...options, ...more });
  const id = (await send()).error.details.approvalId;
  await sandbox.approvals.approve(id);
  const [stop, cancel] = [new AbortController(), new AbortController()];
  const busy = sandbox.exec('busy', { signal: stop.signal, caller: 'other' });
  await until(async () => (await sandbox.executions.list({ state: 'running' })).length === 1);
  const call = send({ signal: cancel.signal });
  await until(() => isWaitingForWorker(sandbox));
  const freeWorker = () => {
    stop.abort();
    return busy;
  };
  const stateOf = async () => (await sandbox.approvals.show(id)).state;
  return { ...host, id, send, call, cancel, freeWorker, stateOf };
}

test('a call that is canceled while it waits keeps its approval for one repeat', async () => {
  const { send, call, cancel, freeWorker, stateOf } = await waiting();
  cancel.abort();
  assert.deepEqual([codeOf(await call), await stateOf()], ['CANCELED', 'approved']);
  await freeWorker();
  assert.deepEqual([codeOf(await send()), await stateOf()], ['success', 'spent']);
  assert.equal(codeOf(await send()), 'APPROVAL_REQUIRED');
});

test('no other call can use an approval that is reserved', async () => {
  const { id, call, freeWorker, another, sandbox } = await waiting();
  const other = await another();
  assert.equal(codeOf(await other.exec('mail')), 'APPROVAL_REQUIRED');
  assert.match((await other.exec('mail', { approval: id })).error.message, /in use by another call/);
  await freeWorker();
  const { status, meta } = await call;
  assert.deepEqual([status, (await sandbox.approvals.show(id)).spentBy], ['success', meta.executionId]);
});

test('a denial stops a call whose approval is reserved', async () => {
  const { id, call, freeWorker, another, stateOf } = await waiting();
  await (await another()).approvals.deny(id, { by: 'ops' });
  await freeWorker();
  const { error, meta } = await call;
  assert.deepEqual([error.code, meta.attempts, await stateOf()], ['APPROVAL_DENIED', 0, 'denied']);
});

test('an approval that expires while it is reserved starts nothing', async (t) => {
  const { call, freeWorker } = await waiting();
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 7_200_000 });
  await freeWorker();
  assert.match((await call).error.message, /expired while the call waited/);
});

test('a file that changes while the call waits neither runs nor spends the approval', async () => {
  const file = join(folder({ 'a.txt': '1' }), 'a.txt');
  const { send, call, freeWorker } = await waiting({ files: [file] });
  writeFileSync(file, '2');
  await freeWorker();
  assert.equal(codeOf(await call), 'APPROVAL_REQUIRED');
  writeFileSync(file, '1');
  assert.equal(codeOf(await send()), 'success');
});

test('a process that is killed before the start leaves the approval', async (t) => {
  const { sandbox, home, state } = await hosting(SKILLS);
  await sandbox.approvals.approve((await sandbox.exec('mail')).error.details.approvalId);
  const program = `
    import { createSandbox } from ${JSON.stringify(join(ROOT, 'dist/index.js'))};
    const sandbox = await createSandbox(${JSON.stringify({ skills: [home], state, workers: 1 })});
    await sandbox.exec('mail', { input: 'has its imports scanned while a worker is free' });
    sandbox.exec('busy', { caller: 'other' });
    while ((await sandbox.executions.list({ state: 'running' })).length === 0) await new Promise((r) => setTimeout(r, 20));
    await sandbox.exec('mail');`;
  const script = join(folder({ 'host.mjs': program }), 'host.mjs');
  const child = spawn(process.execPath, [...process.execArgv, script], { stdio: 'inherit' });
  t.after(() => child.kill('SIGKILL'));
  await until(() => isWaitingForWorker(sandbox));
  assert.equal(codeOf(await sandbox.exec('mail')), 'APPROVAL_REQUIRED');
  child.kill('SIGKILL');
  await once(child, 'close');
  assert.deepEqual(
    [codeOf(await sandbox.exec('mail')), codeOf(await sandbox.exec('mail'))],
    ['success', 'APPROVAL_REQUIRED'],
  );
});

test('a fallback that starts in place of an approved skill spends its approval', async (t) => {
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
