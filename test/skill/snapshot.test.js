/** Tests which files a skill's snapshot contains, and how its digest is computed. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder, openSandbox } from '../support/sandbox.js';

const load = (path, root) => new SkillLoader().load(path, root);
const filesIn = async (path, root) => [...(await load(path, root)).snapshot.files.keys()];

test('the digest of a known skill does not change, because policies pin digests', async () => {
  const path = folder({ 'skill.yaml': 'name: a\n', 'scripts/run.sh': 'echo hi\n' });
  chmodSync(join(path, 'scripts/run.sh'), 0o755);
  assert.equal((await load(path)).digest, 'sha256:687b107d9677168b0a7ce266c123271c9c49fcde3617ff9d12a9e751943f0243');
});

test('the digest depends only on paths, contents and executable bits', async () => {
  const digestOf = async (files, mode) => {
    const path = folder(files);
    if (mode) chmodSync(join(path, 'a.js'), mode);
    return (await load(path)).digest;
  };
  const plain = await digestOf({ 'a.js': '1' });
  assert.equal(await digestOf({ 'a.js': '1', '.git/HEAD': 'x' }, 0o600), plain);
  const others = [
    await digestOf({ 'a.js': '2' }),
    await digestOf({ 'b.js': '1' }),
    await digestOf({ 'a.js': '1' }, 0o755),
  ];
  assert.equal(new Set([plain, ...others]).size, 4);
});

test('dotfiles other than .env.example are excluded', async () => {
  const path = folder({ 'index.js': '', '.env': 'KEY=1', '.env.example': '', '.git/config': '', 'lib/.npmrc': '' });
  symlinkSync('.env', join(path, 'alias'));
  assert.deepEqual(await filesIn(path), ['.env.example', 'index.js']);
});

test('a script uses the manifest next to it or above its scripts folder, and is otherwise loaded alone', async () => {
  const path = folder({ 'SKILL.md': '', 'a.js': '', 'scripts/deep/b.js': '', 'other/c.js': '', 'other/d.js': '' });
  for (const file of ['a.js', 'scripts/deep/b.js', 'SKILL.md'])
    assert.equal((await filesIn(join(path, file))).length, 5);
  assert.deepEqual(await filesIn(join(path, 'other/c.js')), ['c.js']);
  assert.deepEqual(await filesIn(join(path, 'other/c.js'), join(path, 'other')), ['c.js', 'd.js']);
  await assert.rejects(load(join(path, 'a.js'), join(path, 'other')), { code: 'NOT_FOUND' });
});

test('a symlink that points outside the skill is rejected', async () => {
  for (const target of ['../secret.txt', '..', '../in-too']) {
    const path = join(folder({ 'in/index.js': '', 'in-too/x': '', 'secret.txt': 'x' }), 'in');
    symlinkSync(target, join(path, 'link'));
    await assert.rejects(load(path), { code: 'INVALID_SKILL', message: 'The link link leads out of the skill.' });
  }
});

test('a symlink inside the skill is copied, and loops, dangling links and pipes are skipped', async () => {
  const path = folder({ 'lib/a.js': '' });
  symlinkSync('lib', join(path, 'copy'));
  symlinkSync('..', join(path, 'lib/up'));
  symlinkSync('gone', join(path, 'dead'));
  execFileSync('mkfifo', [join(path, 'pipe')]);
  const skill = await load(path);
  assert.deepEqual([...skill.snapshot.files.keys()], ['copy/a.js', 'lib/a.js']);
  assert.equal(skill.warnings.length, 4);
});

test('a skill with too many bytes or files is rejected', async () => {
  const large = folder({ 'data.bin': '' });
  truncateSync(join(large, 'data.bin'), 2 ** 40);
  await assert.rejects(load(large), { code: 'INVALID_SKILL', message: /more than 256MB/ });

  // Eighteen folders, each with two links to the next, expand to a quarter of a million entries.
  const many = folder();
  for (let level = 0; level < 18; level++) {
    mkdirSync(join(many, `d${level}`));
    for (const name of ['a', 'b']) symlinkSync(`../d${level + 1}`, join(many, `d${level}`, name));
  }
  await assert.rejects(load(many), { code: 'INVALID_SKILL', message: /more than 50000 files/ });
});

test('a running sandbox picks up an edit immediately', async () => {
  const sandbox = await openSandbox();
  const path = folder({ 'index.js': 'export { default } from "./n.js"' });
  const digests = new Set();
  for (const number of [1, 2, 3]) {
    writeFileSync(join(path, 'n.js'), `export default () => ${number}`);
    const { data, meta } = await sandbox.exec(path);
    assert.equal(data, number);
    digests.add(meta.digest);
  }
  assert.equal(digests.size, 3);
});
