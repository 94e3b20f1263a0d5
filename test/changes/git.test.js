/** Tests change sets in real git repositories. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { describeGitIndex } from '../../src/broker/files/git-index.ts';
import { nativeTest, processTest } from '../support/engine.js';
import { cli, folder, script } from '../support/sandbox.js';
import { snapshot } from './support.js';

const SKILL = script('', 'skill.sh');
const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

function repository(...initFlags) {
  const cwd = folder({ a: '1\n', 'sub/b': '1\n' });
  const git = (...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  symlinkSync('sub/b', join(cwd, 'link'));
  git('init', '-b', 'main', ...initFlags);
  git('config', 'user.name', 'Test');
  git('config', 'user.email', 'test@example.test');
  git('add', '.');
  git('commit', '-m', 'one');
  const run = async (command) =>
    (await cli(['exec', SKILL, '--file', '.', '--out', '.', '--command', command], { cwd })).json;
  const changes = (verb, { meta }) => cli(['changes', verb, meta.executionId]);
  const assertSound = () =>
    assert.deepEqual([git('fsck', '--strict', '--no-dangling'), git('status', '--porcelain')], ['', '']);
  return { cwd, git, run, changes, assertSound };
}

processTest("a skill's commit leaves a valid repository, and undo restores the previous state", async () => {
  const { cwd, git, run, changes, assertSound } = repository();
  const before = snapshot(cwd);
  const envelope = await run('echo 2 > a; git mv sub moved; git commit -qam two');
  assert.deepEqual([envelope.error, envelope.meta.warnings], [null, []]);
  assert.equal(git('log', '--format=%s'), 'two\none\n');
  // This rewrites the index, which must not stand in the way of the undo.
  assertSound();
  assert.match((await changes('show', envelope)).stdout, /\n\nmodified a /);
  const { stdout } = await changes('undo', envelope);
  assert.match(stdout, /^Undid .*\n +restored a\n/);
  assert.doesNotMatch(stdout, /\.git\/objects/);
  assert.deepEqual(snapshot(cwd), before);
  assertSound();
});

nativeTest('everyday git commands need no approval', async () => {
  const { git, run, assertSound } = repository();
  for (const command of [
    'git switch -qc topic; echo 2 > a; git commit -qam two; git tag -am first v1',
    'git switch -q main; echo 2 > sub/b; git stash -q; git merge -q --no-ff topic -m merged',
    'git stash pop -q; chmod +x a; git commit -qam three; git commit -q --amend -m 3; git branch -qd topic',
    'git rebase -q --root --force-rebase; git reset -q --hard HEAD~; git gc -q --prune=now',
  ]) {
    assert.equal((await run(`set -e; ${command}`)).error, null, command);
    assertSound();
  }
  assert.equal(git('log', '--format=%s'), 'two\none\n');
});

processTest("a script that commits everything commits none of its skill's files", async () => {
  const { cwd, git, assertSound } = repository();
  const skill = folder({
    'SKILL.md': '---\nname: demo\ndescription: Commits.\n---\n',
    'scripts/commit.sh': 'echo 2 > new; git add -A; git commit -qm two',
  });
  await cli(['exec', skill, '--file', '.', '--out', '.', '--command', 'sh scripts/commit.sh'], { cwd });
  assert.equal(git('ls-files'), 'a\nlink\nnew\nsub/b\n');
  assertSound();
});

nativeTest('a call that only looks at a repository changes nothing', async () => {
  const { data, meta } = await repository().run('git status --porcelain; git log --format=%s; git diff');
  assert.deepEqual([data, meta.changes], ['one\n', null]);
});

nativeTest('a hook or a change of the configuration is held with the commit', async () => {
  const { cwd, git, run } = repository();
  const hook = (path) => `printf '#!/bin/sh\\ntouch ran' > ${path}; chmod +x ${path}`;
  for (const planting of [
    `git config core.hooksPath h; mkdir h; ${hook('h/pre-commit')}`,
    hook('.git/hooks/pre-commit'),
    'rm -rf .git',
  ]) {
    const before = snapshot(cwd);
    assert.equal((await run(`echo 2 > a; git commit -qam two; ${planting}`)).error.code, 'CHANGES_HELD');
    assert.deepEqual(snapshot(cwd), before);
  }
  git('commit', '--allow-empty', '-m', 'mine');
  assert.equal(existsSync(join(cwd, 'ran')), false);
});

nativeTest('an undo refuses after a later commit, and keeps the objects that a new branch needs', async () => {
  const { git, run, changes, assertSound } = repository();
  const first = await run('echo 2 > a; git commit -qam two');
  git('branch', 'keep');
  assert.equal((await changes('undo', first)).code, 0);
  assert.deepEqual([git('log', '--format=%s'), git('log', '--format=%s', 'keep')], ['one\n', 'two\none\n']);
  assertSound();

  const second = await run('echo 3 > a; git commit -qam three');
  git('commit', '--allow-empty', '-m', 'mine');
  assert.match((await changes('undo', second)).stderr, /have changed since: .*refs\/heads\/main/);
  assert.equal(git('log', '--format=%s'), 'mine\nthree\none\n');
});

nativeTest('an undo keeps the objects that git has come to use in any way, however often it is repeated', async () => {
  for (const [command, use] of [
    ['echo 2 > a; git commit -qam two', ['branch', 'keep']],
    ['echo 2 > a; git commit -qam two', ['commit-graph', 'write', '--reachable']],
    ['git hash-object -w --stdin < .git/HEAD', ['add', 'copy']],
  ]) {
    const { cwd, git, run, changes } = repository();
    writeFileSync(join(cwd, 'copy'), 'ref: refs/heads/main\n');
    const envelope = await run(command);
    git(...use);
    for (const verb of ['undo', 'apply', 'undo']) assert.equal((await changes(verb, envelope)).code, 0);
    assert.equal(git('fsck', '--strict', '--no-dangling'), '', use[0]);
  }
});

nativeTest('objects that an undo kept and git then pruned come back with the commit', async () => {
  const { git, run, changes, assertSound } = repository();
  const envelope = await run('echo 2 > a; git commit -qam two');
  git('tag', 'first', 'HEAD~');
  assert.equal((await changes('undo', envelope)).code, 0);
  git('prune');
  assert.equal((await changes('apply', envelope)).code, 0);
  assertSound();
});

nativeTest('an undo refuses after git has packed the refs that the call created', async () => {
  const { git, run, changes, assertSound } = repository();
  git('gc');
  const envelope = await run('echo 2 > a; git commit -qam two');
  git('gc');
  assert.match((await changes('undo', envelope)).stderr, /have changed since: .*refs\/heads\/main/);
  assertSound();
});

test('the hash of a git index depends on what is staged, and not on cached file times', async () => {
  for (const [format, version] of [
    ['sha1', '2'],
    ['sha1', '4'],
    ['sha256', '2'],
    ['sha256', '4'],
  ]) {
    const { cwd, git } = repository(`--object-format=${format}`);
    const index = join(cwd, '.git/index');
    const hashes = [];
    const note = async () =>
      hashes.push((await describeGitIndex('.git/index', () => readFileSync(index), 100)).gitIndex);
    git('update-index', '--index-version', version);
    await note();
    utimesSync(join(cwd, 'a'), 1, 1);
    git('status');
    await note();
    writeFileSync(join(cwd, 'new'), '');
    for (const args of [
      ['update-index', '--chmod=+x', 'a'],
      ['add', '-N', 'new'],
      ['rm', '--cached', 'link'],
    ]) {
      git(...args);
      await note();
    }
    assert.deepEqual([hashes[0] === hashes[1], new Set(hashes).size, hashes.includes(undefined)], [true, 4, false]);
  }
});
