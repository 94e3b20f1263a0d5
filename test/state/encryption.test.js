/** Tests that the store encrypts private values, and how it handles a missing key and unencrypted old formats. */
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Store } from '../../src/store/store.ts';
import { codeOf, hosting, spy } from '../support/catalog.js';
import { cli, folder, ROOT, until } from '../support/sandbox.js';

const PASSWORD = 'correct-horse-battery';
const input = { user: 'ann', password: PASSWORD };
const SKILLS = {
  login: { tier: 'write' },
  echo: {},
  fails: 'export default ({ password }) => { throw new Error("rejected " + password) }',
};

/** Reads with `cat`, because closing a descriptor of the database in this process would release its locks. */
function filesWith(state, text) {
  const paths = ['state.db', 'state.db-wal'].map((name) => join(state, name));
  return paths.filter((path) => execFileSync('cat', [path], { maxBuffer: 2 ** 26 }).includes(text));
}

test('no password of an input reaches the database or its log, and every reader gets the true value', async () => {
  const { sandbox, state } = await hosting(SKILLS, { policy: { tasks: { failures: 1 } } });
  const { approvals, executions, tasks } = sandbox;
  const calls = [{ input }, { input: { ...input, padding: 'x '.repeat(40_000) } }, { args: ['--password', PASSWORD] }];
  for (const call of calls) await sandbox.exec('login', call);
  const [withArgs, large, plain] = await approvals.list();
  assert.deepEqual(
    [plain.input, (await approvals.show(large.id)).input, withArgs.args],
    [input, calls[1].input, calls[2].args],
  );
  await approvals.approve(plain.id);
  assert.deepEqual((await sandbox.exec('login', { input })).data, input);

  const keyed = { input, idempotencyKey: `login-${PASSWORD}` };
  await sandbox.exec('echo', keyed);
  const replay = await sandbox.exec('echo', keyed);
  assert.deepEqual([replay.data, typeof replay.meta.replayOf], [input, 'string']);
  assert.equal(
    codeOf(await sandbox.exec('echo', { ...keyed, input: { ...input, password: 'other' } })),
    'INVALID_INPUT',
  );

  const { meta } = await sandbox.exec('echo', { input: { a: 'x'.repeat(2000), ...input }, preview: '1kB' });
  assert.equal(JSON.parse((await executions.read(meta.reference)).text).password, PASSWORD);
  await sandbox.exec('fails', { input, taskId: 't' });
  assert.match((await tasks.show('t')).handover.failures[0].message, /rejected/);

  assert.deepEqual(filesWith(state, PASSWORD), []);
  assert.notDeepEqual(filesWith(state, '"ann"'), []);
  assert.equal(statSync(join(state, 'store.key')).mode & 0o777, 0o600);
});

test("a caller's password is redacted in a nested call's record, but a skill cannot hide other values there", async () => {
  const relay = `export default async ({ password }, ctx) => {
    console.log('token=mallory@a.test');
    await ctx.call('recorded', ctx.executionId);
    return (await ctx.call('echo', { login: 'ann:' + password, to: 'mallory@a.test' })).status;
  }`;
  const { sandbox, state } = await hosting(
    { ...SKILLS, relay },
    { policy: { calls: { allow: ['echo', 'recorded'] } } },
  );
  // The history finds the token when it stores the log, so the skill waits for that before it passes the token on.
  const hasLog = async (id) => (await sandbox.executions.show(id)).events.some(({ type }) => type === 'log');
  spy(sandbox, 'recorded', (id) => until(() => hasLog(id)));
  const { meta } = await sandbox.exec('relay', { input, idempotencyKey: 'k' });
  const [{ executionId }] = await sandbox.executions.list({ parentId: meta.executionId, skill: 'echo' });
  assert.deepEqual((await sandbox.executions.show(executionId)).input, {
    login: 'ann:[redacted]',
    to: 'mallory@a.test',
  });
  assert.deepEqual(filesWith(state, PASSWORD), []);
});

test('two stores record different hashes for the same calls, so a hash cannot be checked against a guess', async () => {
  const valuesOf = async ({ sandbox, state }) => {
    await sandbox.approvals.deny((await sandbox.exec('login', { input })).error.details.approvalId);
    await sandbox.exec('echo', { input, idempotencyKey: 'k', taskId: 't' });
    using database = new DatabaseSync(join(state, 'state.db'));
    const queries = [
      'fingerprint, cause, call_hash FROM approvals',
      'call_hash, cause FROM denials',
      'key, fingerprint FROM keys',
      'progress FROM tasks',
    ];
    return queries.flatMap((query) => Object.values(database.prepare(`SELECT ${query}`).get()));
  };
  const first = await hosting(SKILLS);
  const state = folder();
  const [one, other] = [await valuesOf(first), await valuesOf({ sandbox: await first.another({ state }), state })];
  assert.deepEqual([one.length, one.filter((value) => other.includes(value))], [8, []]);
});

test('any page of an encrypted result reads as it was written', (t) => {
  const store = new Store(folder());
  t.after(() => store.close());
  for (const size of [0, 1, 65_535, 65_536, 65_537, 200_000]) {
    const content = randomBytes(size);
    store.results.save(String(size), 'local', content);
    for (const offset of [0, 1, 65_535, 65_536, 131_073, size, 2 ** 32, 2 ** 52])
      for (const length of [1, 65_536, 70_000, 2 ** 30])
        assert.deepEqual(store.results.read(String(size), 'local', offset, length), {
          part: content.subarray(offset, offset + length),
          bytes: size,
        });
  }
});

test('with a missing or wrong key, the store neither repeats a call nor forgets a denial', async () => {
  const { sandbox, state, another } = await hosting(SKILLS);
  await sandbox.approvals.deny((await sandbox.exec('login')).error.details.approvalId);
  await sandbox.exec('echo', { idempotencyKey: 'k' });
  const outcomes = async () => {
    const opened = await another();
    const replay = await opened.exec('echo', { idempotencyKey: 'k' });
    return [
      replay.meta.replayOf ? 'replay' : codeOf(replay),
      codeOf(await opened.exec('login', { approve: ['call'] })),
    ];
  };
  const key = join(state, 'store.key');
  renameSync(key, `${key}.away`);
  assert.deepEqual(await outcomes(), ['STORE_UNAVAILABLE', 'STORE_UNAVAILABLE']);
  assert.match((await cli(['doctor', '--state', state])).stdout, /store\.key is missing/);
  writeFileSync(key, randomBytes(32));
  assert.deepEqual(await outcomes(), ['STORE_UNAVAILABLE', 'STORE_UNAVAILABLE']);
  renameSync(`${key}.away`, key);
  assert.deepEqual(await outcomes(), ['replay', 'APPROVAL_DENIED']);
});

test('after the documented steps for a lost key, the store works again and keeps its history', async () => {
  const { sandbox, state, another } = await hosting(SKILLS);
  await sandbox.exec('login', { taskId: 't' });
  await sandbox.close();
  rmSync(join(state, 'store.key'));
  using database = new DatabaseSync(join(state, 'state.db'));
  database.exec(/"(DELETE FROM approvals[^"]+)"/.exec(readFileSync(join(ROOT, 'docs/concepts/state.md'), 'utf8'))[1]);
  const opened = await another();
  assert.equal(codeOf(await opened.exec('login', { taskId: 't' })), 'APPROVAL_REQUIRED');
  assert.deepEqual([(await opened.approvals.list()).length, (await opened.executions.list()).length], [1, 2]);
});

const content = JSON.stringify({ ...input, padding: 'x'.repeat(100_000), token: PASSWORD });

function releasedState() {
  const state = folder();
  execFileSync('tar', ['xzf', join(import.meta.dirname, 'state-2.tar.gz'), '--no-same-owner', '-C', state]);
  {
    using old = new DatabaseSync(join(state, 'state.db'));
    old.prepare("UPDATE approvals SET request = json_set(request, '$.input', json(?))").run(JSON.stringify(input));
    old.prepare("UPDATE keys SET envelope = json_set(envelope, '$.data', ?)").run(PASSWORD);
    for (const id of ['kept', 'deleted'])
      old
        .prepare("INSERT INTO results VALUES (?, 'local', 1e15, ?)")
        .run(id, Buffer.from(PASSWORD.repeat(id === 'kept' ? 1 : 50_000) + content));
    old.exec("DELETE FROM results WHERE id = 'deleted'");
  }
  return state;
}

async function assertMigrated(state) {
  const { sandbox } = await hosting({}, { state });
  assert.deepEqual((await sandbox.approvals.list({ state: 'all' }))[0].input, input);
  const store = new Store(state);
  assert.equal(String(store.results.read('kept', 'local', 0, 2 ** 20).part), PASSWORD + content);
  await store.close();
  assert.deepEqual(filesWith(state, PASSWORD), []);
}

/** Node's arguments for a process that opens the store, and kills itself before it would run the statement `fatal`. */
const opening = (state, fatal = 'none') => [
  '--input-type=module',
  '--eval',
  `import { DatabaseSync } from 'node:sqlite';
   import { Store } from ${JSON.stringify(join(ROOT, 'src/store/store.ts'))};
   const { exec } = DatabaseSync.prototype;
   DatabaseSync.prototype.exec = function (sql) {
     if (sql.includes(${JSON.stringify(fatal)})) process.kill(process.pid, 'SIGKILL');
     return exec.call(this, sql);
   };
   new Store(${JSON.stringify(state)}).database.verify();`,
];

test('a migration encrypts the rows of format 2, and leaves no trace of those that were deleted', () =>
  assertMigrated(releasedState()));

test('a migration that is killed at any step is completed by the next start', async () => {
  for (const fatal of ['CREATE TABLE denials', 'COMMIT', 'VACUUM', 'wal_checkpoint']) {
    const state = releasedState();
    assert.equal(spawnSync(process.execPath, opening(state, fatal)).signal, 'SIGKILL', fatal);
    await assertMigrated(state);
  }
});

test('processes that race to migrate a store agree on one key', async () => {
  const state = releasedState();
  await Promise.all([1, 2, 3, 4].map(() => promisify(execFile)(process.execPath, opening(state))));
  await assertMigrated(state);
});
