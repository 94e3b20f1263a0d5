/** Tests that a state folder of release 0.1.0 still works. `write-archive.js` made the archive, which never changes. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { PackageCache } from '../../src/packages/cache.ts';
import { authenticate } from '../../src/server/auth.ts';
import { CallerFiles } from '../../src/server/caller-files.ts';
import { Store } from '../../src/store/store.ts';
import { codeOf } from '../support/catalog.js';
import { folder, openSandbox } from '../support/sandbox.js';
import { INPUTS, POLICY, SKILLS, SPECIMENS } from './release-fixture.js';

function unpack() {
  const place = folder();
  execFileSync('tar', ['xzpf', join(import.meta.dirname, 'release-0.1.0.tar.gz'), '--no-same-owner', '-C', place]);
  return { state: join(place, 'state'), facts: JSON.parse(readFileSync(join(place, 'facts.json'))) };
}

async function openRelease(t) {
  const { state, facts } = unpack();
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse(facts.writtenAt) + 60_000 });
  return { state, facts, sandbox: await openSandbox({ state, policy: POLICY, skills: [] }) };
}

function rowCounts(state) {
  using database = new DatabaseSync(join(state, 'state.db'));
  const tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all();
  return Object.fromEntries(
    tables.map(({ name }) => [name, database.prepare(`SELECT count(*) n FROM ${name}`).get().n]),
  );
}

test('the archive has something in every table and folder, and the migration keeps every row', async (t) => {
  const { state } = unpack();
  const before = rowCounts(state);
  assert.deepEqual([Object.keys(before).length, Object.values(before).includes(0)], [16, false]);
  for (const name of ['dependencies', 'files', 'homes', 'processes', 'skills', 'tasks'])
    assert.notEqual(readdirSync(join(state, name)).length, 0, name);
  const store = new Store(state);
  t.after(() => store.close());
  store.database.verify();
  // The one new setting is the id of the store's key.
  assert.partialDeepStrictEqual(rowCounts(state), { ...before, settings: before.settings + 1 });
});

test("the release's history is unchanged, and the call during which it was killed counts as started", async (t) => {
  const { sandbox, facts } = await openRelease(t);
  const expected = facts.records.map((record) =>
    record.executionId === facts.killed ? { ...record, state: 'failed', code: 'INTERRUPTED' } : record,
  );
  assert.deepEqual(await sandbox.executions.list({ limit: 1000 }), expected);
  assert.equal((await sandbox.executions.show(facts.killed)).envelope.meta.attempts, 1);
  assert.equal(codeOf(await sandbox.exec('slow', { caller: 'agent', idempotencyKey: 'cut' })), 'INTERRUPTED');
  assert.equal((await sandbox.exec('notes', { idempotencyKey: 'k' })).meta.replayOf, facts.keyed);
  assert.deepEqual(JSON.parse((await sandbox.executions.read(facts.keyed)).text), Array(2).fill('x'.repeat(40)));
  // The dead server's concurrency slot is free.
  assert.equal(codeOf(await sandbox.exec('slow', { limits: { timeout: '200ms' } })), 'TIMEOUT');
});

test("the release's pending, approved, denied and spent requests each keep their meaning", async (t) => {
  const { sandbox, facts } = await openRelease(t);
  const call = (name) => sandbox.exec('mail', { input: INPUTS[name] });
  assert.equal((await call('pending')).error.details.approvalId, facts.requests.pending);
  assert.equal((await sandbox.approvals.approve(facts.requests.pending)).input.to, 'pending');
  const codes = [];
  for (const name of ['pending', 'approved', 'approved', 'denied', 'spent']) codes.push(codeOf(await call(name)));
  assert.deepEqual(codes, ['success', 'success', 'APPROVAL_REQUIRED', 'APPROVAL_DENIED', 'APPROVAL_REQUIRED']);
  assert.equal(codeOf(await sandbox.exec('online')), 'success');
});

test("the release's rates, circuit breakers, tasks, versions and persistent directories still apply", async (t) => {
  const { sandbox } = await openRelease(t);
  const codes = [];
  for (const name of ['limited', 'broken', 'off']) codes.push(codeOf(await sandbox.exec(name)));
  assert.deepEqual(codes, ['RATE_LIMITED', 'SKILL_UNAVAILABLE', 'SKILL_UNAVAILABLE']);
  assert.equal(codeOf(await sandbox.exec('notes', { taskId: 'canceled' })), 'CANCELED');
  assert.equal((await sandbox.tasks.show('failing')).handover.failures[0].message, 'down');
  assert.deepEqual(
    (await sandbox.catalog.versions('notes')).versions.map(({ state }) => state),
    ['active', 'canary'],
  );
  assert.deepEqual((await sandbox.exec('notes', { taskId: 't' })).data, Array(2).fill('x'.repeat(80)));
});

test("the release's tokens, files and packages are there, and no longer open to other users", async (t) => {
  const { state, facts } = unpack();
  const openToOthers = () =>
    ['', ...readdirSync(state, { recursive: true })].filter((path) => statSync(join(state, path)).mode & 0o077);
  assert.ok(openToOthers().includes('') && openToOthers().some((path) => path.endsWith(facts.output)));

  const store = new Store(state);
  t.after(() => store.close());
  assert.equal(authenticate(store.tokens, {}, `Bearer ${facts.token}`).secretSources.get('KEY').name, 'AGENT_KEY');
  assert.throws(() => authenticate(store.tokens, {}, `Bearer ${facts.revoked}`), /revoked/);
  assert.deepEqual(openToOthers(), []);

  await using exchange = new CallerFiles(store);
  const download = async (file) => text((await exchange.download('agent', ...file.split('/'))).content);
  assert.deepEqual([await download(facts.upload), await download(facts.output)], ['uploaded', 'x'.repeat(40)]);
  // Its packages were installed for its own image, so they only wait to be evicted.
  const cache = new PackageCache(state);
  assert.notEqual((await cache.getUsage()).bytes, 0);
  await cache.evict(0);
  assert.deepEqual(readdirSync(join(state, 'dependencies')), []);
});

test("if the release's state shares its folder with a project, only the state's own files are made private", async (t) => {
  const { state } = unpack();
  mkdirSync(join(state, 'files/reports/2020'), { recursive: true });
  utimesSync(join(state, 'files/reports/2020'), 0, 0);
  writeFileSync(join(state, 'README.md'), '');
  const store = new Store(state);
  t.after(() => store.close());
  store.database.verify();
  const isOpen = (path) => (statSync(join(state, path)).mode & 0o077) !== 0;
  assert.deepEqual(['', ...readdirSync(state)].filter(isOpen), ['', 'README.md']);

  await using exchange = new CallerFiles(store);
  await exchange.sweep();
  assert.deepEqual(readdirSync(join(state, 'files/reports')), ['2020']);
});

test('a skill has the digest that the release gave it, both from its source and from its stored copy', async (t) => {
  const { sandbox, facts } = await openRelease(t);
  const fresh = await openSandbox({ state: folder(), skills: [] });
  for (const [name, files] of Object.entries({ ...SKILLS, ...SPECIMENS })) {
    const source = folder(files);
    for (const path of Object.keys(files)) if (path.endsWith('.sh')) chmodSync(join(source, path), 0o755);
    await fresh.catalog.add(source);
    assert.equal((await fresh.catalog.versions(name)).versions[0].digest, facts.digests[name], name);
    // Loading a stored copy checks its files against the digest.
    const { meta } = await sandbox.exec(`${name}@${facts.digests[name]}`, { limits: { timeout: '1ms' } });
    assert.equal(meta.digest, facts.digests[name], name);
  }
});
