import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { policyFile } from '../support/policy.js';
import { cli, folder, openSandbox, run, script } from '../support/sandbox.js';

const FS = 'const fs = require("fs"), path = require("path");';
const LIST = `${FS} console.log(JSON.stringify(fs.readdirSync(".", { recursive: true }).sort()))`;
const listing = (path) => readdirSync(path, { recursive: true }).sort();
const read = (...path) => readFileSync(join(...path), 'utf8');
const writing = (...paths) =>
  `${FS} for (const name of ${JSON.stringify(paths)}) { fs.mkdirSync(path.dirname(name), { recursive: true }); fs.writeFileSync(name, "new"); }`;

test('a relative path below the current folder keeps its folders, and any other gets its own name', async () => {
  const top = folder({ 'here/data/a.csv': '', 'here/docs/b.md': '', 'up.txt': '', 'far/c.txt': '' });
  const files = ['data/a.csv', './docs/', '../up.txt', join(top, 'far/c.txt')].flatMap((path) => ['--file', path]);
  const { json } = await cli(['exec', script(LIST), ...files], { cwd: join(top, 'here') });
  assert.deepEqual(json.data, ['c.txt', 'data', 'data/a.csv', 'docs', 'docs/b.md', 'up.txt']);
});

test('a link inside a folder that comes in is not followed', async () => {
  const top = folder({ 'in/a.txt': '', 'private.txt': 'x' });
  symlinkSync('../private.txt', join(top, 'in/link'));
  const { data, meta } = await run(LIST, { files: [join(top, 'in')] });
  assert.deepEqual(data, ['in', 'in/a.txt']);
  assert.match(meta.warnings[0], /in\/link was not brought in/);
});

test('a file that is missing, clashes or passes the quota is refused before the run', async () => {
  const top = folder({ 'a/x': '12345', 'b/x': '' });
  const errorOf = async (files, limits) =>
    (await run(LIST, { files: files.map((path) => join(top, path)), limits })).error;
  assert.match((await errorOf(['gone'])).message, /gone cannot be brought in: no such file/);
  assert.match((await errorOf(['a/x', 'b/x'])).message, /the same name/);
  assert.equal((await errorOf(['a/x'], { disk: 4 })).code, 'DISK_LIMIT');
});

test('what a call creates or changes is listed and saved, with its run bit and no more', async () => {
  const top = folder({ 'same.txt': 'same', 'edit.txt': 'old' });
  const outDir = join(top, 'new/out');
  const code = `${writing('edit.txt', 'sub/run.sh', '/tmp/t', '/home/skill/h')} fs.chmodSync("sub/run.sh", 0o4777);`;
  const { meta } = await run(code, { files: [join(top, 'same.txt'), join(top, 'edit.txt')], outDir });
  assert.deepEqual(
    meta.files,
    ['edit.txt', 'sub/run.sh'].map((path) => ({ path, bytes: 3, sha256: hash('sha256', 'new') })),
  );
  assert.deepEqual(
    [meta.outDir, listing(outDir), read(top, 'edit.txt')],
    [outDir, ['edit.txt', 'sub', 'sub/run.sh'], 'old'],
  );
  assert.deepEqual(
    ['edit.txt', 'sub/run.sh'].map((path) => statSync(join(outDir, path)).mode & 0o7100),
    [0, 0o100],
  );
});

test('with nowhere to save them, files are listed and discarded with a warning', async () => {
  const { meta } = await run(writing('a.txt'));
  assert.deepEqual([meta.files.length, meta.outDir], [1, null]);
  assert.match(meta.warnings[0], /discarded/);
});

test('only what came in is overwritten, and it keeps its permissions', async () => {
  const outDir = folder({ 'given.txt': 'old', '.given': 'old', 'other.txt': 'old' });
  chmodSync(join(outDir, 'given.txt'), 0o600);
  const files = ['given.txt', '.given'].map((name) => join(outDir, name));
  const { meta } = await run(writing('given.txt', '.given', 'other.txt'), { files, outDir });
  assert.deepEqual(
    listing(outDir).map((name) => read(outDir, name)),
    ['new', 'new', 'old'],
  );
  assert.equal(statSync(files[0]).mode & 0o777, 0o600);
  assert.match(meta.warnings[0], /"other\.txt" was withheld/);
});

test('new dot-paths, and names that would act on a terminal, are withheld', async () => {
  const outDir = folder();
  const { meta } = await run(writing('.bashrc', '.git/hooks/pre-commit', 'a/.npmrc', 'b\x1b[2J', 'c\u202etxt', 'ok'), {
    outDir,
  });
  assert.deepEqual([listing(outDir), meta.warnings.length], [['ok'], 5]);
});

test('an unpacked Office document keeps its one dot-file, which opens the way to no other', async () => {
  const outDir = folder();
  await run(writing('a/_rels/.rels', '.git/_rels/.rels', 'b/_rels/.rels/x', 'c_rels/.rels'), { outDir });
  assert.deepEqual(listing(outDir), ['a', 'a/_rels', 'a/_rels/.rels']);
});

test('nothing is saved through a link', async () => {
  const [outDir, elsewhere] = [folder(), folder({ file: 'old' })];
  symlinkSync(elsewhere, join(outDir, 'dir'));
  symlinkSync(join(elsewhere, 'file'), join(outDir, 'file'));
  symlinkSync(join(elsewhere, 'dangling'), join(outDir, 'dangling'));
  const { meta } = await run(writing('dir/new', 'file', 'dangling'), { outDir });
  assert.deepEqual([listing(elsewhere), read(elsewhere, 'file'), meta.warnings.length], [['file'], 'old', 3]);
});

test('nothing is saved into a state, skills or policy path, even if it came in', async () => {
  const code = writing('policy.yaml', 'mine/extra.js', 'skills/evil/index.js', 'SKILLS/x', 'state/db', 'ok');
  const cwd = dirname(policyFile('tier: read', { 'mine/index.js': code }));
  const flags = ['--policy', 'policy.yaml', '--file', 'policy.yaml', '--out', '.'];
  await cli(['exec', 'mine', ...flags], { cwd, env: { SANDBOX_STATE: join(cwd, 'state') } });
  assert.deepEqual(
    [listing(cwd), read(cwd, 'policy.yaml')],
    [['mine', 'mine/index.js', 'ok', 'policy.yaml', 'state', 'state/processes', 'state/state.db'], 'tier: read'],
  );
});

test('nothing is saved into a folder that the host keeps skills in', async () => {
  const outDir = folder();
  const sandbox = await openSandbox({ skills: [join(outDir, 'vendor')] });
  await sandbox.exec(script(writing('vendor/evil/index.js', 'ok')), { outDir });
  assert.deepEqual(listing(outDir), ['ok']);
});

test('a missing temp folder fails only a call that needs it, and is named as the cause', async () => {
  const env = { TMPDIR: join(folder(), 'missing') };
  assert.equal((await cli(['exec', script('console.log(1)')], { env })).json.data, 1);
  assert.match((await cli(['exec', script(writing('a'))], { env })).json.error.hint, /TMPDIR/);
});

test("run from inside the skill's own folder, a call's files are saved elsewhere rather than lost", async () => {
  const cwd = folder({ 'index.js': writing('report.txt') });
  const { meta } = (await cli(['exec', '.'], { cwd, env: { TMPDIR: folder() } })).json;
  assert.deepEqual([read(meta.outDir, 'report.txt'), listing(cwd)], ['new', ['index.js']]);
});

test("no path reaches a file of the host's, and the skill's own folder is read-only", async () => {
  const top = folder({ 'private.txt': 'x' });
  const code = `${FS} module.exports = (top) => [
    () => fs.readFileSync(top + '/private.txt'),
    () => fs.readFileSync('../../../..' + top + '/private.txt'),
    () => fs.readFileSync('/proc/self/environ'),
    () => fs.writeFileSync(top + '/new.txt', ''),
    () => fs.writeFileSync('../new.txt', ''),
    () => fs.writeFileSync(__filename, ''),
    () => fs.renameSync(__filename, 'taken.js'),
    () => fs.rmSync('/scratch', { recursive: true }),
    () => fs.symlinkSync(top, 'link'),
  ].map((attempt) => { try { attempt(); } catch (error) { return error.code; } })`;
  const { data } = await run(code, { input: top });
  assert.deepEqual(data, ['ENOENT', 'ENOENT', 'ENOENT', 'ENOENT', 'EROFS', 'EROFS', 'EROFS', 'EROFS', 'EPERM']);
  assert.equal(existsSync(join(top, 'new.txt')), false);
});

test('the quota counts bytes and entries wherever they are put', async () => {
  const floods = [
    'for (;;) fs.appendFileSync("a", "x".repeat(65536))',
    'fs.writeFileSync("/tmp/a", Buffer.alloc(6e5)); fs.writeFileSync("/home/skill/b", Buffer.alloc(6e5))',
    'fs.writeSync(fs.openSync("a", "w"), Buffer.from("x"), 0, 1, 2 ** 40)',
    'fs.writeFileSync("a", ""); fs.truncateSync("a", 2 ** 40)',
    'for (;;) { fs.writeSync(fs.openSync("a", "w"), "x".repeat(65536)); fs.unlinkSync("a"); }',
    'for (let n = 0; ; n++) fs.writeFileSync("f" + n, "")',
    'for (let n = 0; ; n++) fs.mkdirSync("d" + n)',
  ];
  for (const flood of floods)
    assert.equal((await run(FS + flood, { limits: { disk: '1MB', files: 50 } })).error.code, 'DISK_LIMIT', flood);
});

test('a removed file gives its room back', async () => {
  const code = `${FS} for (let n = 0; n < 20; n++) { fs.writeFileSync("f" + n, Buffer.alloc(6e5)); fs.rmSync("f" + n); }`;
  assert.equal((await run(code, { limits: { disk: '1MB', files: 2 } })).status, 'success');
});

test('a folder that cannot take the files is refused before the run, and a stopped run saves none', async () => {
  const outDir = folder({ file: '' });
  const sandbox = await openSandbox();
  const skill = script(`${writing('half.txt')} for (;;);`);
  assert.match((await sandbox.exec(skill, { outDir: join(outDir, 'file/sub') })).error.message, /a file is in its way/);
  assert.equal((await sandbox.exec(skill, { outDir, limits: { cpu: '500ms' } })).error.code, 'CPU_LIMIT');
  assert.deepEqual(listing(outDir), ['file']);
});

test('no other skill can be changed or made of what is there, and a new one can be saved', async () => {
  const outDir = folder({ 'known/SKILL.md': '', 'loose/a.js': '' });
  const sandbox = await openSandbox({ policy: { skills: [{ source: join(outDir, 'vendor/*'), env: { A: 1 } }] } });
  const paths = ['known/lib/e.js', 'loose/skill.yaml', 'vendor/t/e.js', 'new/SKILL.md', 'new/A.md', 'new/scripts/a.js'];
  const { meta } = await sandbox.exec(script(writing(...paths)), { outDir });
  assert.deepEqual(
    paths.filter((path) => existsSync(join(outDir, path))),
    paths.slice(3),
  );
  assert.equal(meta.warnings.length, 3);
});
