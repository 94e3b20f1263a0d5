/** Tests that saving a call's files can be canceled, counts against the call's time, and takes few file operations. */
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { CallClock } from '../../src/broker/clock.ts';
import { TempFiles } from '../../src/broker/files/temp-files.ts';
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

test('files are held however long after a timeout, and for five seconds after a cancellation', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  t.mock.method(performance, 'now', () => 0);
  const controller = new AbortController();
  const execution = { signal: controller.signal, clock: new CallClock() };
  const { apply, hold } = openSavingDeadline(execution, { timeout: 1000 }, -400);
  const codesAfter = (ms) => t.mock.timers.tick(ms) ?? [apply.reason?.code, hold.reason?.code].join();
  assert.deepEqual([599, 1, 3_600_000].map(codesAfter), [',', 'TIMEOUT,', 'TIMEOUT,']);
  controller.abort({ code: 'CANCELED' });
  assert.deepEqual([4999, 1].map(codesAfter), ['TIMEOUT,', 'TIMEOUT,CANCELED']);
});

test('a run that succeeds with no time left keeps what it wrote to its HOME', async (t) => {
  const now = performance.now.bind(performance);
  let skippedMs = 0;
  t.mock.method(performance, 'now', () => now() + skippedMs);
  const onEvent = ({ type }) => {
    if (type === 'log') skippedMs += 3_600_000;
  };
  const late = await openSandbox({ onEvent, policy: { home: 'kept' } });
  const counter = script(`const fs = require('fs'), path = process.env.HOME + '/runs';
    fs.appendFileSync(path, 'x'); console.log(fs.statSync(path).size)`);
  for (const runs of [1, 2]) {
    const { data, error } = await late.exec(counter);
    assert.deepEqual([data, error], [runs, null]);
  }
});

test('a canceled call stops hashing its files once it is too late to hold them', async (t) => {
  const [outDir, controller] = [folder(), new AbortController()];
  const { setTimeout } = globalThis;
  // The five seconds pass at once.
  t.mock.method(globalThis, 'setTimeout', (onDue, ms) => setTimeout(onDue, controller.signal.aborted ? 0 : ms));
  spyOn(t, 'createReadStream', () => controller.abort());
  const large = script(`require('fs').writeFileSync('a', 'a'); require('fs').truncateSync('a', 50e6); console.log(1)`);
  const { data, error, meta } = await sandbox.exec(large, { outDir, signal: controller.signal });
  assert.deepEqual([data, error.code, meta.changes.state, meta.files], [1, 'CANCELED', 'discarded', []]);
  assert.deepEqual(snapshot(outDir), {});
});

test('other work in the process never finds a file missing that is being replaced', async (t) => {
  const outDir = folder();
  await sandbox.exec(script(`${PRELUDE} put('a', 'old'); put('b', 'old')`), { outDir });
  // Each rename ends the time slice.
  const [now, seen] = [performance.now.bind(performance), []];
  let skippedMs = 0;
  t.mock.method(performance, 'now', () => now() + skippedMs);
  spyOn(t, 'renameSync', () => {
    skippedMs += 2;
    setImmediate(() => seen.push(['a', 'b'].every((name) => fs.existsSync(join(outDir, name)))));
  });
  const { meta } = await sandbox.exec(script(`${PRELUDE} put('a', 'new'); put('b', 'new')`), { workspace: outDir });
  assert.deepEqual([meta.changes.state, new Set(seen)], ['applied', new Set([true])]);
});

test("the copies of a user's files are flushed to the disk before the files are replaced", async (t) => {
  const [workspace, steps] = [folder({ small: 'old', large: 'x'.repeat(100_000) }), []];
  spyOn(t, 'fsync', (descriptor) => steps.push(fs.readlinkSync(`/proc/self/fd/${descriptor}`)));
  spyOn(t, 'renameSync', () => steps.push('rename'));
  const { meta } = await sandbox.exec(script(`${PRELUDE} put('small'); fs.rmSync('large')`), { workspace });
  const flushed = steps.slice(0, steps.indexOf('rename')).filter((path) => path.includes(meta.executionId));
  assert.match(flushed.join(' '), /^\S+\.pack\.part \S+\/\w{64}\.part \S+$/);
});

test('all calls together keep at most 64 MB of small files in memory', async () => {
  const [first, second, bytes] = [new TempFiles(), new TempFiles(), Buffer.alloc(65_536, 1)];
  for (let inode = 0; inode < 1024; inode++) first.write(inode, 0, bytes);
  second.write(0, 0, bytes);
  assert.deepEqual(fs.readFileSync(second.contentOf(0)), bytes);
  await first.remove();
  second.write(1, 0, bytes);
  assert.deepEqual(second.contentOf(1), bytes);
  await second.remove();
});

test('small files are written to the disk once, and their copies for an undo share one file', async (t) => {
  const outDir = folder({ mine: '' });
  let tempFiles = 0;
  spyOn(t, 'openSync', (path) => (tempFiles += Number(/skill-sandbox-\d+-\d+-\w+\/\d+$/.test(path))));
  const { meta } = await sandbox.exec(skill, { outDir });
  assert.deepEqual([meta.changes.state, tempFiles], ['applied', 0]);
  assert.equal(fs.readdirSync(`${state}/changes/${meta.executionId}`).length, 1);
});
