/** Tests how input files reach a skill, what the skill can read and write, and the file quota. */
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cli, folder, openSandbox, run, script } from '../support/sandbox.js';

const FS = 'const fs = require("fs"), path = require("path");';
const LIST = `${FS} console.log(JSON.stringify(fs.readdirSync(".", { recursive: true }).sort()))`;
const listing = (path) => readdirSync(path, { recursive: true }).sort();
const read = (...path) => readFileSync(join(...path), 'utf8');
const writing = (...paths) =>
  `${FS} for (const name of ${JSON.stringify(paths)}) { fs.mkdirSync(path.dirname(name), { recursive: true }); fs.writeFileSync(name, "new"); }`;

test('a relative input path below the current folder keeps its folders, and any other keeps only its base name', async () => {
  const top = folder({ 'here/data/a.csv': '', 'here/docs/b.md': '', 'up.txt': '', 'far/c.txt': '' });
  const files = ['data/a.csv', './docs/', '../up.txt', join(top, 'far/c.txt')].flatMap((path) => ['--file', path]);
  const { json } = await cli(['exec', script(LIST), ...files], { cwd: join(top, 'here') });
  assert.deepEqual(json.data, ['c.txt', 'data', 'data/a.csv', 'docs', 'docs/b.md', 'up.txt']);
});

test('a link inside an input folder is imported as a link, and reaches no host file', async () => {
  const top = folder({ 'in/a.txt': 'a', 'private.txt': 'x' });
  const targets = { near: 'a.txt', up: '../private.txt', far: join(top, 'private.txt') };
  for (const [name, target] of Object.entries(targets)) symlinkSync(target, join(top, 'in', name));
  const code = `${FS} module.exports = (names) => names.map((name) => {
    try { return fs.readFileSync('in/' + name, 'utf8'); } catch (error) { return error.code; }
  })`;
  const { data } = await run(code, { files: [join(top, 'in')], input: Object.keys(targets) });
  assert.deepEqual(data, ['a', 'ENOENT', 'ENOENT']);
});

test('an input file that is missing, clashes or exceeds the quota is rejected before the run', async () => {
  const top = folder({ 'a/x': '12345', 'b/x': '' });
  const errorOf = async (files, limits) =>
    (await run(LIST, { files: files.map((path) => join(top, path)), limits })).error;
  assert.match((await errorOf(['gone'])).message, /gone cannot be copied into the sandbox: no such file/);
  assert.match((await errorOf(['a/x', 'b/x'])).message, /the same name/);
  assert.equal((await errorOf(['a/x'], { disk: 4 })).code, 'DISK_LIMIT');
});

test('created and modified files are listed and saved, with the execute bit but no special bits', async () => {
  const top = folder({ 'same.txt': 'same', 'edit.txt': 'old' });
  const outDir = join(top, 'new/out');
  const code = `${writing('edit.txt', 'sub/run.sh', '/tmp/t', '/home/skill/h')} fs.chmodSync("sub/run.sh", 0o4777);`;
  const { meta } = await run(code, { files: [join(top, 'same.txt'), join(top, 'edit.txt')], outDir });
  assert.deepEqual(
    meta.files,
    Object.entries({ 'edit.txt': 'modified', 'sub/run.sh': 'created' }).map(([path, change]) => ({
      path,
      bytes: 3,
      sha256: hash('sha256', 'new'),
      change,
      saved: true,
    })),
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
  assert.deepEqual([meta.files[0].saved, meta.changes.state, meta.outDir], [false, 'discarded', null]);
  assert.match(meta.warnings[0], /discarded/);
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
  const writingMuch = script('require("fs").writeFileSync("a", Buffer.alloc(1e6))');
  assert.match((await cli(['exec', writingMuch], { env })).json.error.hint, /TMPDIR/);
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
    () => fs.symlinkSync(top, 'link') ?? fs.readFileSync('link/private.txt'),
  ].map((attempt) => { try { attempt(); } catch (error) { return error.code; } })`;
  const { data } = await run(code, { input: top });
  assert.deepEqual(data, ['ENOENT', 'ENOENT', 'ENOENT', 'ENOENT', 'EROFS', 'EROFS', 'EROFS', 'EROFS', 'ENOENT']);
  assert.equal(existsSync(join(top, 'new.txt')), false);
});

test('the quota counts bytes and files in every writable directory', async () => {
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

test('removing a file frees its share of the quota', async () => {
  const code = `${FS} for (let n = 0; n < 20; n++) { fs.writeFileSync("f" + n, Buffer.alloc(6e5)); fs.rmSync("f" + n); }`;
  assert.equal((await run(code, { limits: { disk: '1MB', files: 2 } })).status, 'success');
});

test('an unusable output folder is rejected before the run, and a stopped run saves no files', async () => {
  const outDir = folder({ file: '' });
  const sandbox = await openSandbox();
  const skill = script(`${writing('half.txt')} for (;;);`);
  assert.match((await sandbox.exec(skill, { outDir: join(outDir, 'file/sub') })).error.message, /a file is in its way/);
  assert.equal((await sandbox.exec(skill, { outDir, limits: { cpu: '500ms' } })).error.code, 'CPU_LIMIT');
  assert.deepEqual(listing(outDir), ['file']);
});

test('an error about a file inside a folder names that file', async () => {
  const project = folder({ 'sub/a': '' });
  writeFileSync(Buffer.from(join(project, 'sub/caf\xe9'), 'latin1'), '');
  const { error } = await run('', { files: [join(project, 'sub')] });
  assert.match(error.message, /sub\/caf\ufffd cannot be copied into the sandbox: its name is not UTF-8/);
});
