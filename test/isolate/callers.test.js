/** Tests that a reused worker passes no information from one caller to another. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Worker } from '../../src/backends/isolate/worker.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { hosting } from '../support/catalog.js';
import { fleetTest, startFleet } from '../support/fleet.js';
import { folder, skillWith } from '../support/sandbox.js';

/** A covert channel: sends a bit by loading a file, and reads one from the heap size that the call starts with. */
const SIGNALER = {
  code: `export default async ({ send }) => {
    const { heapUsed } = process.memoryUsage();
    if (send) await import('./large.mjs');
    return heapUsed;
  }`,
  files: { 'large.mjs': `export default [${Array.from({ length: 5000 }, (_, n) => `(a) => a + ${n}`)}];` },
};

async function assertNoSignal(heapOf) {
  await heapOf('bob', false);
  const quiet = await heapOf('bob', false);
  await heapOf('alice', true);
  assert.ok((await heapOf('bob', false)) < quiet + 100_000, "Bob can tell what Alice's call loaded");
  assert.ok((await heapOf('alice', false)) > quiet + 500_000, "Alice's own next call is no longer compiled ahead");
}

test("a call cannot tell which files another caller's call loaded", async () => {
  const { sandbox } = await hosting({ signaler: SIGNALER });
  await assertNoSignal(async (caller, send) => (await sandbox.exec('signaler', { caller, input: { send } })).data);
  await sandbox.close();
});

fleetTest("on a fleet's worker, a call cannot tell which files another caller's call loaded", async (own) => {
  const fleet = await startFleet(own, { signaler: SIGNALER });
  const tokens = { alice: await fleet.makeToken('alice'), bob: await fleet.makeToken('bob') };
  await assertNoSignal(
    async (caller, send) => (await fleet.call('signaler', { input: { send } }, { token: tokens[caller] })).json.data,
  );
});

test("a caller's scans, schema checks and runs never use another caller's worker", async (t) => {
  const jobs = t.mock.method(Worker.prototype, 'runJob');
  const skill = skillWith({ name: 'a', parameters: { type: 'number' }, returns: { type: 'number' } });
  const runtime = new Runtime({ state: folder() }, { isLongLived: true });
  t.after(() => runtime.close());
  const workers = [];
  for (const caller of ['alice', 'bob', 'alice', 'bob']) {
    assert.equal((await runtime.exec(skill, { caller, input: 1 })).data, 1);
    workers.push(...new Set(jobs.mock.calls.map((call) => call.this)));
    jobs.mock.resetCalls();
  }
  assert.deepEqual(
    workers.map((worker) => workers.indexOf(worker)),
    [0, 1, 0, 1],
  );
});
