/** Tests the permissions of a state folder, and what happens if it cannot be written. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, chownSync, linkSync, lstatSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { codeOf, ECHO, filesOf, hosting } from '../support/catalog.js';
import { cli, folder, ROOT, script } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

const modeOf = (path) => lstatSync(path).mode & 0o7777;
const needsRoot = { skip: process.geteuid() !== 0 && 'needs root, to give a folder away' };
const ANOTHER_USER = 12345;

function folderWithMode(mode, files) {
  const path = folder(files);
  chmodSync(path, mode);
  return path;
}

/** Lists the files below `top` that a user other than the owner can reach and read. */
function readableByOthers(top) {
  if (!(modeOf(top) & 0o055)) return [];
  return lstatSync(top).isDirectory() ? readdirSync(top).flatMap((name) => readableByOthers(join(top, name))) : [top];
}

/** Leaves an upload, an output, a persistent HOME and an added skill in the state. */
async function use(state) {
  const code = `import fs from 'fs'; export default () => { for (const path of ['out', process.env.HOME + '/a']) fs.writeFileSync(path, 'private') }`;
  const { api, call } = await serving({ write: code }, { state, policy: { home: 'kept' } });
  assert.equal((await api('POST', '/v1/files?name=a', { body: 'private' })).status, 201);
  assert.equal((await call('write')).json.meta.files[0].path, 'out');
  assert.equal((await cli(['add', folder(filesOf({ name: 'added' })), '--state', state])).code, 0);
}

async function refusalOf(state) {
  const { error } = (await cli(['exec', script(ECHO), '--state', state])).json;
  assert.equal(error?.code, 'STORE_UNAVAILABLE');
  return error.message;
}

test('a state folder made by plain mkdir becomes private', async () => {
  const state = folderWithMode(0o755);
  await use(state);
  assert.deepEqual([modeOf(state), readableByOthers(state)], [0o700, []]);
});

test("a project folder used as the state keeps its modes, and the state's files in it are private", async () => {
  const project = folderWithMode(0o755, { 'README.md': '', 'skills/mine/index.js': ECHO });
  const before = readableByOthers(project);
  await use(project);
  assert.deepEqual([modeOf(project), before.length, readableByOthers(project)], [0o755, 2, before]);
});

test('a folder such as /tmp keeps its mode, and the state gets a private subfolder of it', async () => {
  const shared = folderWithMode(0o1777);
  await use(shared);
  assert.deepEqual(
    [modeOf(shared), readdirSync(shared), readableByOthers(shared)],
    [0o1777, [`skill-sandbox-${process.geteuid()}`], []],
  );
});

test('an existing state directly in a folder such as /tmp is still used', async () => {
  const { sandbox, state, another } = await hosting({ a: ECHO });
  await sandbox.exec('a');
  await sandbox.close();
  chmodSync(state, 0o1777);
  assert.deepEqual([(await (await another()).executions.list()).length, modeOf(state)], [1, 0o1777]);
});

test('a folder that has other files under a name that the state needs is rejected and left unchanged', async () => {
  const project = folderWithMode(0o755, { 'files/reports/2020.txt': 'mine' });
  assert.match(await refusalOf(project), /needs the name "files"/);
  assert.deepEqual([readdirSync(project), readableByOthers(project).length], [['files'], 1]);
});

test('making a state private does not follow links out of it', async () => {
  const outside = folderWithMode(0o755, { a: '', b: '' });
  const state = folderWithMode(0o755);
  const inside = join(state, 'files', '0'.repeat(32));
  mkdirSync(inside, { recursive: true });
  symlinkSync(outside, join(inside, 'folder'));
  linkSync(join(outside, 'b'), join(inside, 'file'));
  assert.equal((await cli(['executions', 'list', '--state', state])).code, 0);
  assert.deepEqual([modeOf(inside), readableByOthers(outside).length], [0o700, 2]);
});

test('a state folder or state file that another user owns is rejected', needsRoot, async () => {
  const theirs = folderWithMode(0o777);
  chownSync(theirs, ANOTHER_USER, ANOTHER_USER);
  assert.match(await refusalOf(theirs), /belongs to another user/);
  assert.deepEqual([modeOf(theirs), readdirSync(theirs)], [0o777, []]);

  for (const planted of ['state.db', 'state.db-wal', 'skill-sandbox-0/state.db']) {
    const state = folderWithMode(planted.includes('/') ? 0o1777 : 0o777, { [planted]: '' });
    chownSync(join(state, planted), ANOTHER_USER, ANOTHER_USER);
    assert.match(await refusalOf(state), /belongs to another user/);
  }
});

test("root can administer a service's state, and leaves nothing of its own in it", needsRoot, async () => {
  const state = folder();
  await cli(['token', 'create', 'a', '--state', state]);
  const paths = () => ['', ...readdirSync(state, { recursive: true })].map((path) => join(state, path));
  for (const path of paths()) chownSync(path, ANOTHER_USER, ANOTHER_USER);
  spawnSync('rm', ['-r', join(state, 'reserve')]);
  assert.equal((await cli(['token', 'revoke', 'a', '--state', state])).code, 0);
  assert.deepEqual(new Set(paths().map((path) => lstatSync(path).uid)), new Set([ANOTHER_USER]));
});

for (const isInUse of [false, true])
  test(`a read-only default state${isInUse ? ' that a process has open' : ''} still enforces denials and disabled skills`, async () => {
    const state = join(folder(), 'skill-sandbox');
    const { sandbox, home } = await hosting({ on: ECHO, off: ECHO, mail: { tier: 'write' } }, { state });
    await sandbox.catalog.disable('off');
    await sandbox.catalog.add(folder(filesOf({ name: 'added' })));
    const ask = async (input) => (await sandbox.exec('mail', { input })).error.details.approvalId;
    await sandbox.approvals.deny(await ask('denied'));
    await sandbox.approvals.approve(await ask('approved'));
    if (!isInUse) await sandbox.close();

    const env = { ...process.env, SANDBOX_STATE: '', XDG_STATE_HOME: dirname(state) };
    const readOnly = ['--dev-bind', '/', '/', '--ro-bind', state, state];
    const exec = [process.execPath, join(ROOT, 'bin/sandbox.js'), 'exec', '--skills', home];
    const outcomeOf = (...args) =>
      codeOf(JSON.parse(spawnSync('bwrap', [...readOnly, ...exec, ...args], { env }).stdout));
    const policy = join(folder({ 'p.yaml': 'rate: 1/h' }), 'p.yaml');
    assert.deepEqual(
      [outcomeOf('on'), outcomeOf('added'), outcomeOf('off')],
      ['success', 'success', 'SKILL_UNAVAILABLE'],
    );
    assert.equal(outcomeOf('mail', '--input', '"denied"'), 'APPROVAL_DENIED');
    assert.equal(outcomeOf('mail', '--input', '"approved"'), 'APPROVAL_REQUIRED');
    assert.equal(outcomeOf('on', '--idempotency-key', 'k'), 'STORE_UNAVAILABLE');
    assert.equal(outcomeOf('on', '--policy', policy), 'STORE_UNAVAILABLE');
  });
