/** Tests that saving a call's files can be canceled, counts against the call's time, and takes few file operations. */
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { test } from 'node:test';
import { CallClock } from '../../src/broker/clock.ts';
import { openSavingDeadline } from '../../src/runtime/saving-deadline.ts';
import { folder, openSandbox, script } from '../support/sandbox.js';
import { PRELUDE, snapshot } from './support.js';

const FILES = 50;
const state = folder();
const sandbox = await openSandbox({ state });
const skill = script(`${PRELUDE} for (let n = 0; n < ${FILES}; n++) put('f' + n, 'file ' + n); console.log(1)`);

/** Calls `onUse` with the arguments before each use of one of `fs`'s functions. */
function spyOn(t, name, onUse) {
  const real = fs[name];
  fs[name] = (...args) => {
    onUse(...args);
    return real(...args);
  };
  syncBuiltinESMExports();
  t.after(() => {
    fs[name] = real;
    syncBuiltinESMExports();
  });
}

async function assertHeldWhole({ error, meta }, code, outDir, before) {
  assert.deepEqual([error?.code, meta.changes.state], [code, 'held']);
  assert.match(meta.changes.reasons[0], /while its files were being saved/);
  assert.deepEqual(snapshot(outDir), before);
  await sandbox.changes.apply(meta.executionId);
  assert.equal(Object.keys(snapshot(outDir)).length, FILES + Object.keys(before).length);
}

for (const [kind, files] of Object.entries({ 'an empty folder': {}, 'a project': { mine: '' } }))
  test(`a call that is canceled while it saves to ${kind} stops writing, and its files are held`, async (t) => {
    const [outDir, controller] = [folder(files), new AbortController()];
    const before = snapshot(outDir);
    let [staged, skippedMs] = [0, 0];
    const now = performance.now.bind(performance);
    t.mock.method(performance, 'now', () => now() + skippedMs);
    spyOn(t, 'writeFileSync', (path) => {
      if (!String(path).startsWith(outDir) || ++staged !== 10) return;
      controller.abort();
      // This ends the time slice.
      skippedMs = 100;
    });
    const envelope = await sandbox.exec(skill, { outDir, signal: controller.signal });
    assert.equal(staged, 10);
    await assertHeldWhole(envelope, 'CANCELED', outDir, before);
  });

test('a call that is canceled once its files are being renamed into place saves them all, and succeeds', async (t) => {
  const [outDir, controller] = [folder({ mine: '' }), new AbortController()];
  spyOn(t, 'renameSync', () => controller.abort());
  const { error, meta } = await sandbox.exec(skill, { outDir, signal: controller.signal });
  assert.deepEqual([controller.signal.aborted, error, meta.changes.state], [true, null, 'applied']);
  assert.equal(Object.keys(snapshot(outDir)).length, FILES + 1);
});

test('saving gets only the time that the skill has left over', async (t) => {
  const [outDir, now] = [folder(), performance.now.bind(performance)];
  let skippedMs = 0;
  t.mock.method(performance, 'now', () => now() + skippedMs);
  // The run's own timer is not affected.
  const onEvent = ({ type }) => {
    if (type === 'log') skippedMs = 3_600_000;
  };
  const envelope = await (await openSandbox({ state, onEvent })).exec(skill, { outDir });
  assert.match(envelope.error.message, /saving its files took longer than 30s/);
  await assertHeldWhole(envelope, 'TIMEOUT', outDir, {});
});

test('when the time is up, files may still be held for five seconds', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  t.mock.method(performance, 'now', () => 0);
  const execution = { signal: new AbortController().signal, clock: new CallClock() };
  const { apply, hold } = openSavingDeadline(execution, { timeout: 1000 }, -400);
  const codesAfter = (ms) => t.mock.timers.tick(ms) ?? [apply.reason?.code, hold.reason?.code].join();
  assert.deepEqual([599, 1, 4999, 1].map(codesAfter), [',', 'TIMEOUT,', 'TIMEOUT,', 'TIMEOUT,TIMEOUT']);
});

test('small files are written to the disk once, and their copies for an undo share one file', async (t) => {
  const outDir = folder({ mine: '' });
  let tempFiles = 0;
  spyOn(t, 'openSync', (path) => (tempFiles += Number(/skill-sandbox-\d+-\d+-\w+\/\d+$/.test(path))));
  const { meta } = await sandbox.exec(skill, { outDir });
  assert.deepEqual([meta.changes.state, tempFiles], ['applied', 0]);
  assert.equal(fs.readdirSync(`${state}/changes/${meta.executionId}`).length, 1);
});
