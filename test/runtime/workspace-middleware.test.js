/** Tests how approvals, keys, tasks, retries, fallbacks and the history treat a workspace and a dry run. */
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { createSandbox } from '../../dist/index.js';
import { codeOf, hosting, spy } from '../support/catalog.js';
import { folder, ROOT } from '../support/sandbox.js';

const FS = 'import fs from "node:fs";';
const APPEND = `${FS} export default () => fs.appendFileSync("a.txt", "more\\n")`;
const project = (more) => folder({ 'a.txt': 'one\n', ...more });
const read = (dir) => readFileSync(join(dir, 'a.txt'), 'utf8');

test('an approval names the workspace, and covers no other folder, starting point or dry run', async (t) => {
  const { sandbox } = await hosting({ append: { tier: 'write', code: APPEND } });
  const [workspace, other] = [project({ 'sub/b.txt': '' }), project()];
  const request = async (options) => (await sandbox.exec('append', options)).error.details.approvalId;
  const approved = await request({ workspace, dryRun: true });
  const shown = await sandbox.approvals.approve(approved, { by: 'ops' });
  assert.deepEqual([shown.workspace, shown.dryRun], [{ dir: workspace, cwd: workspace, access: 'write' }, true]);

  const ids = [approved];
  for (const options of [{ workspace }, { workspace: other, dryRun: true }, { dryRun: true }, {}])
    ids.push(await request(options));
  t.after(() => process.chdir(ROOT));
  process.chdir(join(workspace, 'sub'));
  ids.push(await request({ workspace, dryRun: true }));
  process.chdir(workspace);
  assert.equal(new Set(ids).size, 6);
  assert.equal(await request({ dryRun: false }), ids[4]);
  assert.equal(codeOf(await sandbox.exec('append', { workspace: '.', dryRun: true })), 'success');
});

test('an idempotency key belongs to one workspace, and a dry run neither uses nor replays it', async () => {
  const { sandbox } = await hosting({ append: APPEND });
  const workspace = project();
  const call = (options) => sandbox.exec('append', { workspace, idempotencyKey: 'k', ...options });
  assert.equal((await call({ dryRun: true })).meta.changes.state, 'held');
  const first = await call();
  assert.equal((await call()).meta.replayOf, first.meta.executionId);
  assert.partialDeepStrictEqual((await call({ dryRun: true })).meta, { replayOf: null, changes: { state: 'held' } });
  assert.equal(read(workspace), 'one\nmore\n');
  for (const other of [project(), undefined])
    assert.match((await call({ workspace: other })).error.message, /in another workspace/);
});

test("a dry run saves neither a kept HOME nor a task's folder, not even for a skill that it calls", async () => {
  const count = `${FS} export default () => [process.env.HOME + "/n", "n"].map((path) => (fs.appendFileSync(path, "x"), fs.statSync(path).size))`;
  const outer = 'export default async (_, ctx) => (await ctx.call("count")).data';
  const policy = { home: 'kept', tasks: { workdir: 'shared', repeats: 9 }, calls: { allow: ['count'] } };
  const { sandbox } = await hosting({ count, outer }, { policy });
  const call = async (name, dryRun) => (await sandbox.exec(name, { taskId: 't', dryRun })).data;
  assert.deepEqual(await call('count'), [1, 1]);
  for (const name of ['count', 'outer']) assert.deepEqual(await call(name, true), [2, 2]);
  assert.deepEqual(await call('count'), [2, 2]);
});

test('the same call is a loop only while the project stays unchanged', async () => {
  const { sandbox } = await hosting({ check: 'export default () => "clean"' }, { policy: { tasks: { steps: 99 } } });
  const workspace = project({ 'src/deep/b.txt': '' });
  const call = async (options) => codeOf(await sandbox.exec('check', { workspace, taskId: 't', ...options }));
  const thrice = async () => [await call(), await call(), await call()];
  const expected = ['success', 'success', 'LOOP_DETECTED'];
  assert.deepEqual(await thrice(), expected);
  writeFileSync(join(workspace, 'src/deep/b.txt'), 'edited');
  assert.deepEqual(await thrice(), expected);
  rmSync(join(workspace, 'src/deep/b.txt'));
  assert.deepEqual(await thrice(), expected);
  assert.equal(await call({ workspace: project() }), 'success');

  const codes = [];
  while (codes.length < 30 && codes.at(-1) !== 'LOOP_DETECTED') {
    writeFileSync(join(workspace, 'a.txt'), `line ${codes.length} of a log`);
    codes.push(await call({ taskId: 'beside a log' }));
  }
  assert.deepEqual(codes, [...Array(22).fill('success'), 'LOOP_DETECTED']);
  writeFileSync(join(workspace, 'src/deep/c.txt'), 'a real edit');
  assert.equal(await call({ taskId: 'beside a log' }), 'success');
});

test('a retry starts from the unchanged project, and only its changes are saved', async () => {
  const flaky = `${FS} export default async (_, ctx) => {
    fs.appendFileSync("a.txt", "more\\n");
    if ((await ctx.call("attempt")).data === 1) throw fs.writeFileSync("junk", ""), new Error("down");
  }`;
  const policy = { idempotent: true, retry: { attempts: 2, delay: '1ms' }, calls: { allow: ['attempt'] } };
  const { sandbox } = await hosting({ flaky }, { policy });
  spy(sandbox, 'attempt', (_input, _ctx, count) => count);
  const workspace = project();
  assert.equal((await sandbox.exec('flaky', { workspace })).meta.attempts, 2);
  assert.deepEqual([readdirSync(workspace), read(workspace)], [['a.txt'], 'one\nmore\n']);
});

test('a fallback works in the same workspace with no more access, or does not answer', async () => {
  const broken = `${FS} export default () => { fs.writeFileSync("a.txt", "half"); throw new Error("down") }`;
  const skills = { broken, reader: broken, 'to-blind': broken, 'to-host': broken, append: APPEND, blind: APPEND };
  const rules = [
    { match: 'broken', fallback: 'append' },
    { match: 'reader', fallback: 'append', workspace: { access: 'read' } },
    { match: 'to-blind', fallback: 'blind' },
    { match: 'to-host', fallback: 'host' },
    { match: 'blind', workspace: { access: 'none' } },
  ];
  const { sandbox } = await hosting(skills, { policy: { skills: rules } });
  const hostRuns = spy(sandbox, 'host');
  const workspace = project();
  assert.match((await sandbox.exec('broken', { workspace, dryRun: true })).meta.changes.diff, /^ one\n\+more$/m);
  assert.match((await sandbox.exec('reader', { workspace })).error.message, /only read the workspace/);
  for (const name of ['to-blind', 'to-host']) {
    const { error } = await sandbox.exec(name, { workspace });
    assert.deepEqual([error.code, error.details.fallback.code], ['SKILL_ERROR', 'PERMISSION_DENIED']);
  }
  assert.deepEqual([read(workspace), hostRuns], ['one\n', []]);
  assert.equal((await sandbox.exec('broken', { workspace })).meta.degraded, true);
  assert.equal(read(workspace), 'one\nmore\n');
});

test('a dry run returns its diff, which shows no hidden content and reaches neither a model nor the history', async () => {
  const write = `${FS} export default () => ["a.txt", ".env", ".git/config"].forEach((path) => fs.appendFileSync(path, "more\\n"))`;
  const { sandbox } = await hosting({ write });
  const workspace = project({ '.env': 'NAME=private\n' });
  execSync('git init -q && git remote add origin https://me:private@127.0.0.1/a.git', { cwd: workspace });
  const { status, meta } = await sandbox.exec('write', { workspace, dryRun: true });
  assert.deepEqual([status, meta.warnings], ['success', []]);
  assert.match(meta.changes.diff, /^ one\n\+more$/m);
  assert.match(meta.changes.diff, /\[remote "origin"\]/);
  assert.doesNotMatch(meta.changes.diff, /private/);
  assert.match(meta.changes.hint, /hold the changes or ask you first.*"\.env".*changes apply/);
  const record = await sandbox.executions.show(meta.executionId);
  assert.deepEqual([record.workspace, record.dryRun, record.envelope.meta.changes.diff], [workspace, true, undefined]);
  const forModel = await sandbox.exec('write', { workspace, dryRun: true, forAgent: true });
  assert.deepEqual([forModel.meta.changes.state, forModel.meta.changes.diff], ['held', undefined]);
});

test('after a conflict, the diff compares with the present file, and no hint suggests applying the set', async () => {
  const slow = `${FS} export default async (_, ctx) => { fs.appendFileSync("a.txt", "more\\n"); await ctx.call("user") }`;
  const { sandbox } = await hosting({ slow }, { policy: { calls: { allow: ['user'] } } });
  const workspace = project();
  spy(sandbox, 'user', () => writeFileSync(join(workspace, 'a.txt'), 'mine\n'));
  const { error, meta } = await sandbox.exec('slow', { workspace });
  assert.doesNotMatch(error.hint, /changes apply/);
  const [{ changes }, id, copy] = [sandbox, meta.executionId, folder()];
  assert.match((await changes.show(id)).diff, /present content\.\n.*\n-mine\n\+one\n\+more\n$/s);
  await assert.rejects(changes.apply(id), { hint: /run the call again.*changes export/ });
  await assert.rejects(changes.export(id, copy, { original: true }), /never stored/);
  await changes.export(id, copy);
  assert.deepEqual([workspace, copy].map(read), ['mine\n', 'one\nmore\n']);
});

test("a sandbox's workspace is the default of its calls and its tools, and a bad one is refused at once", async () => {
  const [workspace, other] = [project(), project()];
  const { sandbox } = await hosting({ append: APPEND }, { workspace });
  const toolCall = { type: 'tool_use', id: '1', name: 'append', input: {} };
  await sandbox.exec('append');
  await sandbox.tools().call(toolCall);
  await sandbox.exec('append', { workspace: other });
  await sandbox.tools({ workspace: other }).call(toolCall);
  assert.deepEqual([workspace, other].map(read), ['one\nmore\nmore\n', 'one\nmore\nmore\n']);
  assert.ok((await sandbox.tools().prompt()).includes(workspace));
  await assert.rejects(createSandbox({ workspace: homedir() }), /cannot be a workspace/);
  await assert.rejects(sandbox.tools({ workspace: homedir() }).definitions('openai'), /cannot be a workspace/);
  assert.match(
    (await sandbox.tools({ files: join(workspace, 'out') }).call(toolCall)).content,
    /overlaps the workspace/,
  );
});
