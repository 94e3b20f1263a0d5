/** What a copy of a workspace skips, and when a project is too large. Real git is the reference for what is ignored. */
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { GitStatus } from '../src/backends/process/workspace-copy/git-status.ts';
import { planCopy } from '../src/backends/process/workspace-copy/plan.ts';
import { listChildren, walk } from '../src/backends/process/workspace-copy/walk.ts';
import { Workspace } from '../src/broker/workspace/workspace.ts';
import { MB } from '../src/units.ts';
import { folder } from './support/sandbox.js';

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@a.invalid', ...args], { cwd, env, stdio: 'pipe' });
const many = (dir, count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`${dir}/${n}`, '']));

/** The files are sparse, so they cost nothing. */
function addLarge(dir, paths, bytes = 11 * MB) {
  for (const path of paths.map((each) => join(dir, each))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, '');
    truncateSync(path, bytes);
  }
}

async function plan(dir, options = {}, copyOptions = {}) {
  const workspace = new Workspace({ dir, cwd: dir, hide: [], show: [], named: [], privatePaths: [], ...options });
  const { warnings } = await planCopy(workspace, new AbortController().signal, copyOptions);
  const copied = new Set(walk(workspace, listChildren(workspace, dir)).map(({ path }) => relative(dir, path)));
  return { warning: warnings.join('\n'), missing: (paths) => paths.filter((path) => !copied.has(path)) };
}

test('a large file is skipped exactly if git ignores it', async () => {
  const dir = folder({
    '.gitignore':
      '\ufeffbuild/\r\n# comment\r\n*.bin\r\n!keep.bin\r\n/top\r\ndocs/out  \r\n**/cache\r\n\\#hash\r\nUPPER\r\n',
    'pkg/.gitignore': '!build\n/local\ndeep/x\n!own.bin\n',
    'a[1] */.gitignore': 'data\n',
    'nested/readme': '',
  });
  for (const repository of [dir, join(dir, 'nested')]) git(repository, 'init');
  writeFileSync(join(dir, '.git/info/exclude'), 'excluded\nkeep.bin\n');
  const paths = [
    ...['build/a', 'src/build/a', 'pkg/build/a', 'lib/build', 'a.bin', 'keep.bin', 'pkg/own.bin', 'own.bin', 'top'],
    ...['src/top', 'docs/out', 'src/docs/out', 'src/cache/a', '#hash', 'upper', 'pkg/local', 'pkg/sub/local', 'local'],
    ...['pkg/deep/x', 'a[1] */sub/data', 'a1 b/data', 'excluded', 'pkg/excluded', 'plain'],
  ];
  addLarge(dir, [...paths, 'nested/a.bin']);
  const { stdout } = spawnSync('git', ['check-ignore', '-z', '--stdin'], { cwd: dir, env, input: paths.join('\0') });
  const { missing } = await plan(dir);
  assert.deepEqual(missing(paths), String(stdout).split('\0').filter(Boolean));
  assert.deepEqual(missing(['nested/a.bin']), []);
});

test('small ignored files are copied, and a folder of many is skipped and named, also outside a repository', async () => {
  const dir = folder({
    '.gitignore': 'node_modules\n*.local\ndist\n',
    '.venv/.gitignore': '*',
    ...{ 'settings.local': '', 'dist/app.js': '', '.venv/pyvenv.cfg': '', ...many('node_modules', 1001) },
  });
  addLarge(dir, ['.venv/lib/a.so']);
  const { missing, warning } = await plan(dir);
  assert.deepEqual(missing(['settings.local', 'dist/app.js', 'node_modules', '.venv']), ['node_modules', '.venv']);
  assert.match(warning, /ignored by git: ".venv", "node_modules"\. .*--file.*workspace\.show.*native backend/);
});

test('what git tracks is never skipped, and its configuration is never run', async () => {
  const dir = folder({ '.gitignore': 'vendor\n*.bin\n', 'vendor/a/Tracked': '' });
  addLarge(dir, ['vendor/a/other', 'vendor/b/other', 'tracked.bin']);
  git(dir, 'init');
  git(dir, 'add', '-f', 'vendor/a/Tracked', 'tracked.bin');
  git(dir, 'update-index', '--split-index');
  git(dir, 'config', 'core.fsmonitor', 'touch ran');
  const paths = ['vendor/a/Tracked', 'tracked.bin', 'vendor/a/other', 'vendor/b'];
  assert.deepEqual((await plan(dir)).missing(paths), ['vendor/a/other', 'vendor/b']);
  assert.ok(!existsSync(join(dir, 'ran')));
  writeFileSync(join(dir, '.git/index'), 'not an index');
  assert.deepEqual((await plan(dir)).missing(paths), []);
});

test('what the operator names, what the sandbox needs and the current folder are copied', async () => {
  const dir = folder({ '.gitignore': 'deps\n' });
  const paths = ['deps/a/large', 'deps/b/large'];
  addLarge(dir, paths);
  const [a, onlyB] = [join(dir, 'deps/a'), ['deps/b/large']];
  assert.deepEqual((await plan(dir, { named: [a] })).missing(paths), onlyB);
  assert.deepEqual((await plan(dir, { show: ['deps/a/*'] })).missing(paths), onlyB);
  assert.deepEqual((await plan(dir, {}, { needed: [a] })).missing(paths), onlyB);
  assert.deepEqual((await plan(dir, { show: ['deps'] })).missing(paths), []);
  assert.deepEqual((await plan(dir, { show: ['.env.test'] })).missing(paths), paths);
  assert.deepEqual((await plan(dir, { cwd: a })).missing(['deps/a', 'deps/b']), ['deps/b']);
});

test('past the maximum, the largest untracked files are skipped, and if that is not enough the call is refused', async () => {
  const dir = folder(many('src', 40));
  addLarge(dir, ['assets/tracked', 'small']);
  addLarge(dir, ['video'], 30 * MB);
  git(dir, 'init', '--template=');
  git(dir, 'add', 'assets');
  const within = (bytes, entries) => plan(dir, {}, { max: { bytes, entries } });
  const { missing, warning } = await within(25 * MB, 100);
  assert.deepEqual(missing(['assets/tracked', 'small', 'video']), ['video']);
  assert.match(warning, /large untracked files, to stay within 25MB: "video"/);
  await assert.rejects(within(5 * MB, 100), {
    code: 'INVALID_INPUT',
    message: /at most 5MB.* "assets" \(11MB\)/,
    hint: /native/,
  });
  await assert.rejects(within(100 * MB, 30), { message: /at most 30 files.* "src" \(over 30 files\)/ });
});

test('a pattern that is slow to match does not hang the host', async () => {
  const dir = folder({ '.gitignore': `${'**/a/'.repeat(30)}b` });
  const path = join(dir, `${'a/'.repeat(100)}c`);
  addLarge(dir, [relative(dir, path)]);
  // A walk would use up the time on the shorter paths, and never need to interrupt a match.
  const git = new GitStatus(new Workspace({ dir, cwd: dir, hide: [], show: [], named: [], privatePaths: [] }));
  assert.deepEqual(git.filterIgnored(dirname(path), [{ path, kind: 'file' }]), []);
});
