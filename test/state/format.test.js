/** Tests that state folders of formats 1 and 2 are migrated without loss. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'node:test';
import { authenticate } from '../../src/server/auth.ts';
import { Store } from '../../src/store/store.ts';
import { codeOf, ECHO, skillsFolder } from '../support/catalog.js';
import { folder, openSandbox } from '../support/sandbox.js';

/** When the archive was written. The archive never changes: a new format gets a new archive. */
const WRITTEN_AT = '2026-12-26T10:03:26Z';
const TOKEN = 'sbx_v45RZZCGdjQ751xa1pgtb8MPgtpgqsN804Z_4pxiUuE';
const POLICY = { network: { declared: 'ask' }, home: 'kept', tasks: { workdir: 'shared', failures: 1 } };

function unpacked() {
  const state = folder();
  execFileSync('tar', ['xzf', join(import.meta.dirname, 'state-2.tar.gz'), '--no-same-owner', '-C', state]);
  return state;
}

async function assertWhole(t, state) {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse(WRITTEN_AT) });
  const sandbox = await openSandbox({ state, policy: POLICY, skills: [skillsFolder({ off: ECHO })] });
  const { catalog, executions, approvals, tasks } = sandbox;
  const records = await Array.fromAsync(executions.export());
  assert.deepEqual(
    records.map(({ code }) => code),
    ['SKILL_ERROR', null, 'APPROVAL_REQUIRED'],
  );
  assert.partialDeepStrictEqual(records[0], {
    input: { fail: true },
    events: [{ type: 'run.started' }],
    envelope: { error: { message: 'down' } },
  });
  assert.equal((await executions.retention()).ageMs, 36_500 * 86_400_000);
  assert.match((await executions.read(records[1].executionId)).text, /^\{"home":"2","task":"2"/);

  const { versions, changes } = await catalog.versions('orders');
  assert.deepEqual(
    versions.map(({ version, state }) => `${version} ${state}`),
    ['1.0.0 stored', '2.0.0 active', '3.0.0 canary'],
  );
  assert.deepEqual([changes.length, codeOf(await sandbox.exec('off'))], [5, 'SKILL_UNAVAILABLE']);
  assert.partialDeepStrictEqual(await approvals.list({ state: 'all' }), [{ state: 'spent', answers: [{ by: 'ops' }] }]);
  assert.equal((await tasks.show('t')).handover.failures[0].message, 'down');

  assert.equal((await sandbox.exec('orders', { idempotencyKey: 'k' })).meta.replayOf, records[1].executionId);
  // This needs the remembered grant, the stored skill, the persistent HOME and the task's directory.
  assert.partialDeepStrictEqual((await sandbox.exec('orders', { taskId: 't', input: {} })).data, {
    home: '22',
    task: '22',
  });
  await catalog.rollback('orders');
  assert.equal((await catalog.rollback('orders')).versions[0].state, 'active');
}

test('a state of format 2 is migrated and loses nothing', async (t) => {
  const state = unpacked();
  await assertWhole(t, state);
  const store = new Store(state);
  t.after(() => store.close());
  assert.partialDeepStrictEqual(authenticate(store.tokens, {}, `Bearer ${TOKEN}`), {
    ...{ name: 'agent', role: 'caller', only: ['orders'] },
    secretSources: new Map([['KEY', { kind: 'env', name: 'AGENT_KEY' }]]),
  });
});

test('a state of format 1, which had no tokens, is migrated and loses nothing', async (t) => {
  const state = unpacked();
  using database = new DatabaseSync(join(state, 'state.db'));
  database.exec('DROP TABLE tokens; PRAGMA user_version = 1');
  await assertWhole(t, state);
  const sql = 'SELECT user_version AS version, (SELECT count(*) FROM tokens) AS tokens FROM pragma_user_version';
  assert.deepEqual({ ...database.prepare(sql).get() }, { version: 3, tokens: 0 });
});
