/** Tests how git's files are read and rewritten for a workspace. git itself judges the results. */
import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { listTrackedPaths, parseIndex } from '../../src/broker/files/git-index.ts';
import { parseConfig } from '../../src/broker/workspace/git/config-syntax.ts';
import { hideCredentials, maskCredentials } from '../../src/broker/workspace/git/credentials.ts';
import { findOutsideGitDir } from '../../src/broker/workspace/git/git-dir.ts';
import { markUnseen } from '../../src/broker/workspace/git/skip-worktree.ts';
import { planChanges } from '../../src/changes/plan.ts';
import { folder } from '../support/sandbox.js';
import { repository, sh } from './git-support.js';

const HARMLESS = `[core]
\tbare = false ; a comment
[remote "ssh"]
\turl = ssh://git@example.test/a.git
\tpushurl = git@example.test:a.git
\tfetch = +refs/heads/*:refs/remotes/ssh/*
[branch "fix-token"]
\tmerge = refs/heads/fix-token
[url "git@example.test:"]
\tinsteadOf = https://example.test/
[user]
\temail = ada@example.test
\tsigningKey = ABCD1234
[alias]
\tlast = "log -1 \\
--format=\\"%an <%ae>\\" # not a comment"
`;
const CONFIG = `${HARMLESS}[remote "origin"]
\turl = https://ada:CANARY1@example.test/a.git
\t# url = https://CANARY2@old.example.test/a.git
[http "https://example.test/"]
\textraHeader = AUTHORIZATION: basic CANARY3
\tpostBuffer = 1000
[http] proxy = ada:CANARY4@proxy.example.test:8080
[credential]
\thelper = "!f() { echo CANARY5; }; f"
[url "https://CANARY6@example.test/"]
\tinsteadOf = ex:
[github]
\toauth-token = CANARY7
\tnote = ghp_CANARY8${'a'.repeat(30)}
[sendemail]
\tsmtpPass = CAN\\
ARY9
[lfs]
\turl = "ssh://ada:CANARY10@example.test/lfs"
\tpushurl = https://example.test/lfs?private_token=CANARY11
\tsplit = https:/"/"CANARY12@example.test
`;

const readWithGit = (text) =>
  sh(folder({ config: text }), 'git config --null --list --file config')
    .split('\0')
    .slice(0, -1);

test('the parser finds the same keys and values as git, and keeps every byte', () => {
  for (const text of [CONFIG, `\ufeff${CONFIG.replaceAll('\n', '\r\n')}`, '[a.B]k="é ;"\n[c "d\\"e"]k=v\\tw#\\\nl=1']) {
    const bytes = Buffer.from(text).toString('latin1');
    const tokens = parseConfig(bytes);
    const entries = tokens
      .filter(({ kind }) => kind === 'entry')
      .map(({ section, subsection, key, value }) => `${[section, subsection ?? [], key].flat().join('.')}\n${value}`);
    assert.deepEqual(
      entries.map((entry) => Buffer.from(entry, 'latin1').toString()),
      readWithGit(text),
    );
    assert.equal(tokens.map(({ text }) => text).join(''), bytes);
  }
});

test('credentials are taken out of a configuration, the rest stays, and they come back exactly', () => {
  for (const lineEnd of ['\n', '\r\n']) {
    const original = CONFIG.replaceAll('\n', lineEnd);
    const { visible, restore } = hideCredentials('config', original);
    assert.doesNotMatch(visible + maskCredentials('config', original), /ARY/);
    assert.deepEqual(readWithGit(visible), [
      ...readWithGit(HARMLESS),
      'remote.origin.url\nhttps://example.test/a.git',
      'http.https://example.test/.postbuffer\n1000',
      'lfs.url\nssh://example.test/lfs',
    ]);
    assert.equal(restore(visible), original);
  }
  assert.doesNotMatch(hideCredentials('config', '[a]\rb = 1\r[credential]\rhelper = CANARY\r').visible, /CANARY/);
});

test('credentials survive a change of the configuration, and stay with their own host', () => {
  const { visible, restore } = hideCredentials('config', CONFIG);
  const listSecrets = (text) =>
    readWithGit(text)
      .filter((entry) => /CANARY(?!10)/.test(entry))
      .sort();
  const [origin, others] = [
    listSecrets(CONFIG).find((entry) => entry.startsWith('remote')),
    listSecrets(CONFIG).filter((entry) => !entry.startsWith('remote')),
  ];
  const comments = visible.match(/# hidden.*/g);
  for (const [written, expected] of [
    [`${visible}[new]\n\tkey = 1\n`, origin],
    [visible.replace('"origin"', '"upstream"'), origin.replace('origin', 'upstream')],
    [visible.replace('https://example.test/a.git', 'https://example.test/b.git'), origin.replace('a.git', 'b.git')],
    [visible.replace('https://example.test/a.git', 'https://example.test.other.test/a.git'), []],
    [visible.replace('[http "https://example.test/"]', '[http "https://other.test/"]'), origin],
    [visible.replace(/# hidden.*/g, ''), origin],
    ['[remote "origin"]\nurl = https://other.test/\\', []],
    [comments.map((comment) => `[a]\nurl = https://other.test/\\\n${comment}\n`).join(''), []],
    [comments.map((comment) => `[a]\n${comment}\ninsteadOf = other:\n`).join(''), []],
    [comments.map((comment) => `[a\r"b"] url = https://other.test/\\\n${comment}\n`).join(''), []],
  ])
    assert.deepEqual(listSecrets(restore(written)), others.concat(expected).sort(), written);
});

test('restoring many credentials under a long header does not multiply the header', () => {
  const original = `[a "${'x'.repeat(1000)}"]\n${'\ttoken=1\n'.repeat(1000)}`;
  assert.equal(hideCredentials('config', original).restore('').trimStart(), original);
});

test("a diff masks the user's credentials, but not what a skill has added", () => {
  const added = '[credential]\n\thelper = !send-away\n[url "https://x@other.test/"]\n\tinsteadOf = https://\n';
  const masked = maskCredentials('config', CONFIG + added, CONFIG);
  assert.doesNotMatch(masked, /ARY/);
  assert.ok(masked.startsWith(HARMLESS) && masked.endsWith(added));
});

test('marked entries look unchanged to git, and the marks come off, in every kind of index', () => {
  for (const [setup, initFlags] of [
    ['git update-index --index-version 2'],
    ['git update-index --index-version 4', '--object-format=sha256'],
    ['git update-index --split-index; echo 2 > a; echo 2 > new; git rm -q gone; git add .; git commit -qm two'],
    ['git sparse-checkout set --sparse-index dir'],
  ]) {
    const files = { a: '1', gone: '1', '.npmrc': '1', 'dir/é/b': '1', 'dir/éa': '1', 'far/c': '1', own: '1' };
    const dir = repository(files, `${setup}; git update-index --assume-unchanged own`, initFlags);
    const [index, before] = [join(dir, '.git/index'), sh(dir, 'git ls-files -vs')];
    const readShared = (name) => readFileSync(join(dir, '.git', name));
    const original = readFileSync(index);
    assert.deepEqual(
      listTrackedPaths(original, readShared),
      sh(dir, 'git ls-files -z --sparse').split('\0').slice(0, -1),
    );
    const { bytes, restore } = markUnseen(original, 0, ['.npmrc', 'dir/é', '.env'], readShared);
    writeFileSync(index, bytes);
    assert.equal(sh(dir, 'mv .npmrc dir/é .git; git status --porcelain; git fsck 2>&1 --no-dangling'), '', setup);
    assert.equal(restore(readFileSync(index)), original, setup);
    sh(dir, 'echo 3 > a; git add -A; mv .git/.npmrc .; mv .git/é dir');
    writeFileSync(index, restore(readFileSync(index)));
    assert.equal(sh(dir, 'git status --porcelain; git reset -q; git ls-files -vs'), `M  a\n${before}`, setup);
  }
});

test('git still finds a file that changed in the second in which the index was written', () => {
  const setup = 'git config core.checkStat minimal; touch -d @1000 a; git add a; echo 2 > a; touch -d @1000 a';
  const dir = repository({ a: '1\n', '.npmrc': '' }, setup);
  const index = join(dir, '.git/index');
  writeFileSync(index, markUnseen(readFileSync(index), 1000_500, ['.npmrc']).bytes);
  assert.equal(sh(dir, 'git status --porcelain'), ' M a\n');
});

test('an index that tracks no hidden file is left as it is, and a damaged one is not read', () => {
  const index = readFileSync(join(repository({ '.env.example': '' }, 'git update-index --split-index'), '.git/index'));
  assert.equal(markUnseen(index, 0, ['.env']).bytes, index);
  const withWrongCount = Buffer.from(index).fill(0xff, 8, 12);
  for (const damaged of [index.subarray(0, 10), index.subarray(0, 70), index.subarray(0, -1), withWrongCount, index])
    assert.equal(
      parseIndex(damaged, () => Buffer.alloc(40, 0xff)),
      undefined,
    );
});

test('a git directory outside the project counts only if it points back', () => {
  const top = folder();
  const main = repository(
    { a: '' },
    `git worktree add -q ${top}/linked; git init -q --separate-git-dir ${top}/data ${top}/apart`,
  );
  const common = join(main, '.git');
  assert.deepEqual(findOutsideGitDir(`${top}/linked`), { own: `${common}/worktrees/linked`, common });
  assert.equal(findOutsideGitDir(main), undefined);

  const neighbour = folder({
    'worktrees/x/commondir': common,
    'worktrees/x/HEAD': '',
    HEAD: '',
    'objects/a': '',
    'refs/a': '',
  });
  const [withLink, withNeighbour] = [folder(), folder({ '.git': `gitdir: ${neighbour}/worktrees/x` })];
  writeFileSync(`${neighbour}/worktrees/x/gitdir`, `${withNeighbour}/.git`);
  symlinkSync(common, `${withLink}/.git`);
  const withFiles = [common, `${common}/worktrees/linked`, main].map((target) =>
    folder({ '.git': `gitdir: ${target}\n` }),
  );
  for (const dir of [...withFiles, withLink, withNeighbour, `${top}/apart`])
    assert.equal(findOutsideGitDir(dir).problem, 'unconfirmed', dir);

  sh(`${top}/apart`, `git config core.worktree "$PWD"; rm .git; ln -s ../data .git`);
  assert.equal(findOutsideGitDir(`${top}/apart`).common, `${top}/data`);
});

test('no path of a change set leaves the folder, except into its git directory', async () => {
  const top = folder({ 'project/a': '', 'main/.git/HEAD': '' });
  const roots = { folder: `${top}/project`, gitDir: `${top}/main/.git` };
  const plan = (path, given) =>
    planChanges([{ path, entry: { kind: 'directory', mode: 0o755 } }], new Map(), given, () => false);
  assert.deepEqual(
    (await plan('../main/.git/refs', roots)).changes.map(({ path }) => path),
    ['../main/.git/refs'],
  );
  for (const path of ['..', '../main/a', '../main/.git', '../main/.github', '../main/.git/../a', 'a/../../b'])
    await assert.rejects(plan(path, roots), /is outside/, path);
  await assert.rejects(plan('../main/.git/refs', { folder: roots.folder }), /is outside/);
});
