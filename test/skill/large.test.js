/** Tests that a call does not look at each file of a large skill, and still sees every edit. */
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { FileWatcher } from '../../src/skill/file-watcher.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { computeDigest } from '../../src/skill/snapshot.ts';
import { folder, openSandbox, until } from '../support/sandbox.js';

const FILES = 100;
const filesOf = (prefix = '') => ({
  [`${prefix}skill.yaml`]: 'name: large',
  [`${prefix}index.js`]: 'export default () => 1',
  ...Object.fromEntries(Array.from({ length: FILES }, (_, n) => [`${prefix}data/${n}/a`, 'old'])),
});

/** Counts the looks at the skill's files while `work` runs. */
async function countLooks(t, work) {
  const lstat = t.mock.method(fs, 'lstatSync');
  syncBuiltinESMExports();
  await work();
  const looks = lstat.mock.calls.filter(({ arguments: [path] }) => String(path).includes('/data/')).length;
  lstat.mock.restore();
  syncBuiltinESMExports();
  return looks;
}

/** A skill whose files have only just been written is read again, so the first calls look at everything. */
const untilNoLooks = (t, work) => until(async () => (await countLooks(t, work)) === 0);

test('a call looks at none of the files of a large skill that is unchanged', async (t) => {
  const [skills, source] = [folder(filesOf('large/')), folder({ ...filesOf(), 'skill.yaml': 'name: stored' })];
  const sandbox = await openSandbox({ skills: [skills] });
  await sandbox.catalog.add(source);
  for (const target of ['large', 'large/index.js', join(skills, 'large'), 'stored']) {
    const call = async () => assert.equal((await sandbox.exec(target)).data, 1);
    await untilNoLooks(t, call);
    assert.equal(await countLooks(t, call), 0, target);
  }
});

test('the very next load sees any change to a large skill', async (t) => {
  const loader = new SkillLoader();
  t.after(() => loader.close());
  const top = folder({ ...filesOf('current/skill/'), ...filesOf('next/skill/') });
  const inSkill = (path = '') => join(top, 'current/skill', path);
  fs.linkSync(inSkill('data/1/a'), join(top, 'early-link'));
  const changes = {
    'a write of the same size': () => fs.writeFileSync(inSkill('data/0/a'), 'new'),
    'a write through a hard link': () => fs.writeFileSync(join(top, 'early-link'), 'new'),
    'a write through a new hard link': () => {
      fs.linkSync(inSkill('data/2/a'), join(top, 'late-link'));
      fs.writeFileSync(join(top, 'late-link'), 'new');
    },
    'a new file': () => fs.writeFileSync(inSkill('data/3/b'), ''),
    'a deletion': () => fs.rmSync(inSkill('data/4/a')),
    'a chmod': () => fs.chmodSync(inSkill('data/5/a'), 0o755),
    'a renamed folder': () => fs.renameSync(inSkill('data/6'), inSkill('data/six')),
    'a replaced folder above the skill': () => {
      fs.renameSync(join(top, 'current'), join(top, 'previous'));
      fs.renameSync(join(top, 'next'), join(top, 'current'));
    },
  };
  for (const [name, change] of Object.entries(changes)) {
    await untilNoLooks(t, () => loader.load(inSkill()));
    const { digest } = await loader.load(inSkill());
    change();
    for (const skill of await Promise.all([loader.load(inSkill()), loader.load(inSkill())]))
      assert.notEqual(skill.digest, digest, name);
  }
});

const { add } = FileWatcher.prototype;
const WITHOUT_WATCHES = {
  'there is no inotify': (t) => t.mock.method(FileWatcher, 'open', () => undefined),
  'the watches run out': (t) =>
    t.mock.method(FileWatcher.prototype, 'add', function (path, device) {
      return !path.includes('/data/9') && add.call(this, path, device);
    }),
};
for (const [name, takeWatchesAway] of Object.entries(WITHOUT_WATCHES))
  test(`where ${name}, a large skill is still cached, and the next load sees an edit`, async (t) => {
    takeWatchesAway(t);
    const [loader, path] = [new SkillLoader(), folder(filesOf())];
    t.after(() => loader.close());
    for (const file of ['data/99/a', 'data/99/b', 'data/0/a']) {
      await until(async () => Object.is(await loader.load(path), await loader.load(path)));
      fs.writeFileSync(join(path, file), 'new');
      assert.equal(String((await loader.load(path)).snapshot.files.get(file).bytes), 'new');
    }
  });

test('a load sees an edit that was made while an earlier load was reading the skill', async (t) => {
  const [loader, path] = [new SkillLoader(), folder({ a: 'old', z: 'x'.repeat(2_000_000) })];
  const { readFile } = fs;
  const later = Promise.withResolvers();
  // The large file is read last, and asynchronously.
  t.mock.method(fs, 'readFile').mock.mockImplementationOnce((...args) => {
    fs.writeFileSync(join(path, 'a'), 'new');
    later.resolve(loader.load(path));
    readFile(...args);
  });
  const skills = await Promise.all([loader.load(path), later.promise]);
  assert.deepEqual(
    skills.map(({ snapshot }) => String(snapshot.files.get('a').bytes)),
    ['old', 'new'],
  );
});

test('a large stored version whose copy is changed runs as it was verified, or not at all', async () => {
  const state = folder();
  const sandbox = await openSandbox({ state });
  await sandbox.catalog.add(folder(filesOf()));
  assert.equal((await sandbox.exec('large')).data, 1);
  const [file] = fs.globSync(join(state, 'skills/*/large/index.js'));
  fs.chmodSync(file, 0o644);
  fs.writeFileSync(file, 'export default () => 2');
  assert.equal((await sandbox.exec('large')).data, 1);
  assert.match((await (await openSandbox({ state })).exec('large')).error.message, /has been changed/);
});

test('a closed loader keeps no watch', async (t) => {
  const countWatchers = () => fs.readdirSync('/proc/self/fd').filter(isWatcher).length;
  const isWatcher = (name) =>
    fs.existsSync(`/proc/self/fd/${name}`) && fs.readlinkSync(`/proc/self/fd/${name}`) === 'anon_inode:inotify';
  const [loader, path, before] = [new SkillLoader(), folder(filesOf()), countWatchers()];
  await untilNoLooks(t, () => loader.load(path));
  assert.equal(countWatchers(), before + 1);
  await loader.close();
  assert.equal(countWatchers(), before);
});

test('a large file is hashed as a small one is', async () => {
  const { snapshot } = await new SkillLoader().load(
    folder({ é: 'x'.repeat(2_500_000), '\u{1f600}': '', '\uff21': '' }),
  );
  assert.deepEqual([...snapshot.files.keys()], ['é', '\uff21', '\u{1f600}']);
  assert.equal(snapshot.digest, computeDigest(snapshot.files));
});
