import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { filesOf } from '../support/catalog.js';
import { cli, folder } from '../support/sandbox.js';
import { parseJsonLines } from './support.js';

/** Creates a project directory with its own state directory. */
function project(files) {
  const cwd = folder(files);
  const env = { SANDBOX_STATE: folder() };
  const run = (line, ...more) => cli([...line.split(' '), ...more], { cwd, env });
  async function text(...args) {
    const { code, stdout, stderr } = await run(...args);
    assert.equal(code, 0, stderr + stdout);
    return stdout;
  }
  return { cwd, run, text, json: async (...args) => JSON.parse(await text(...args, '--json')) };
}
const version = (n) => ({
  name: 'orders',
  version: `${n}.0`,
  code: `export default () => ${n}`,
  files: { 'examples/a.json': '{}' },
});

test('a skill goes from add through canary, promote, rollback and disable to remove', async () => {
  const { cwd, run, text, json } = project(filesOf(version(1), 'vendor/'));
  assert.match(await text('add vendor'), /no.findings.*Added +orders 1\.0.*State +active/is);
  for (const [path, content] of Object.entries(filesOf(version(2), 'vendor/'))) writeFileSync(join(cwd, path), content);
  assert.match(
    await text('add vendor'),
    /Changed +index\.js, skill\.yaml.*Changed fields +version.*sandbox promote orders \w{12}\n$/s,
  );
  assert.match((await run('promote orders --canary 0.1')).stderr, /Write 10%, or 0\.1%/);
  assert.match(await text('promote orders@2.0 --canary 10% --by ops'), /pass +orders: a.*active +90%.*canary +10%/s);
  await text('promote orders');
  assert.equal((await json('exec orders')).data, 2);
  assert.deepEqual(
    (await json('rollback orders')).versions.map(({ state }) => state),
    ['active', 'stored'],
  );
  await text('disable orders --reason', 'being looked at');
  assert.match(await text('list --all'), /orders +1\.0 +read +disabled +\(.*being looked at\)/);
  assert.equal((await json('enable orders')).disabled, false);
  assert.match(await text('stats'), /1 +100% .* orders 2\.0\n$/);
  await text('remove orders');
  assert.deepEqual(
    (await json('versions orders')).changes.map(({ action }) => action),
    ['add', 'add', 'canary', 'promote', 'rollback', 'disable', 'enable', 'remove'],
  );
});

test('text from a skill or a caller cannot forge a line of output or control the terminal', async () => {
  const hostile = 'x\u001b[2J\nApproval  fake\u202e';
  const code = 'export default (t) => { console.log(t); throw new Error(t); }';
  const skill = { description: hostile, version: hostile, tier: 'write', code };
  const { run, text, json } = project(filesOf(skill, 'skills/a/'));
  const call = () => run('exec a --task t\u202e --input', JSON.stringify(hostile));
  const { approvalId } = (await call()).json.error.details;
  const views = [await text('approvals'), await text('approvals approve', approvalId)];
  const { executionId } = (await call()).json.meta;
  for (const line of ['list', 'search x', 'executions list', 'executions export', 'stats', 'tasks'])
    views.push(await text(line));
  for (const view of [...views, await text('executions show', executionId)]) {
    assert.doesNotMatch(view.replaceAll('\n', ''), /[\p{Cc}\p{Cf}]/u);
    assert.doesNotMatch(view, /^Approval {2}fake/m);
  }
  assert.equal((await json('executions show', executionId)).input, hostile);
});

test('history is exported as JSON Lines, and a preview is read in pages', async () => {
  const { text, json } = project({ 'skills/long.js': 'console.log("0123456789".repeat(20))' });
  const { meta } = await json('exec long --preview 64');
  await json('exec long');
  const skills = parseJsonLines(await text('executions export --status SUCCEEDED --since 1h')).map(
    ({ skill }) => skill,
  );
  assert.deepEqual(skills, ['long', 'long']);
  assert.equal(await text('executions read', meta.reference, '--offset', '64', '--length', '8'), '45678901');
  assert.match(await text('executions retention --age 90d'), /^Age +90d\nCalls +100000\nSize +1GB\n$/);
});

test('test and lint cover the whole catalog, including broken skills, and exit non-zero on failure', async () => {
  const failing = {
    ...version(1),
    name: 'b',
    files: { 'examples/a.json': '{}', 'examples/a.expected.json': '{"data": 2}' },
  };
  const { run, text } = project({
    ...filesOf(version(1), 'skills/a/'),
    ...filesOf(failing, 'skills/b/'),
    'skills/c/skill.yaml': 'name: [',
  });
  const tap = await run('test --format TAP');
  assert.deepEqual([tap.code, tap.stdout.match(/^(not )?ok/gm)], [1, ['not ok', 'ok', 'not ok']]);
  assert.match(await text('test orders --format junit'), /<testsuites tests="1" failures="0"/);
  const { code, json } = await run('lint --json');
  assert.deepEqual([code, json.map(({ skill }) => skill), json[2].problems[0].rule], [1, ['b', 'orders', 'c'], 'load']);
  assert.equal((await project({}).run('test')).code, 2);
});

test('a usage error exits with 2 and names its cause, on stderr and as JSON', async () => {
  const { run } = project({});
  const cases = {
    'executions show 123456': /no execution 123456/,
    'executions list --status done': /--status must be one of pending, .* \(got "done"\)/,
    'executions list --limit ten': /whole number/,
    'executions cancel': /Name one thing/,
    'approvals approve abcdef': /no approval abcdef/,
    'stats --since 01/02/2030': /not a time/,
    'rollback nonesuch': /no stored version/,
    'add nonesuch': /no skill at nonesuch/,
    'tasks reset t': /no task t/,
    search: /nothing to search for/,
  };
  for (const [line, cause] of Object.entries(cases)) {
    const { code, stderr, json } = await run(`${line} --json`);
    assert.deepEqual([code, cause.test(stderr), cause.test(json.error.message)], [2, true, true], line + stderr);
  }
});
