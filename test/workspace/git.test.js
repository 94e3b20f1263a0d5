/** Tests git in a workspace: worktrees and submodules, credentials, the user's identity, and hidden files that it tracks. */
import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'node:test';
import { PRELUDE, snapshot } from '../changes/support.js';
import { nativeTest, processTest, TEST_BY_BACKEND } from '../support/engine.js';
import { folder, openSandbox, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { findDamage, repository, sh } from './git-support.js';

const sandbox = await openSandbox();
const SKILL = script('', 'skill.sh');
const run = (workspace, command, options) =>
  sandbox.exec(SKILL, { workspace, command: `set -e; ${command}`, ...options });
const read = (...parts) => readFileSync(join(...parts), 'utf8');

async function succeed(...args) {
  const envelope = await run(...args);
  assert.deepEqual([envelope.error, envelope.meta.changes?.reasons ?? []], [null, []], args[1]);
  return envelope;
}

/** A refresh changes an index's bytes, and nothing that it stages. */
const snapshotWithoutIndex = (dir) => Object.entries(snapshot(dir)).filter(([path]) => !path.endsWith('index'));

processTest("a worktree's commit lands in its repository, on another file system too, and is undone", async (_, t) => {
  const top = mkdtempSync('/dev/shm/sandbox-test-');
  t.after(() => rmSync(top, { recursive: true }));
  const project = join(folder(), 'linked');
  const main = join(top, 'main');
  sh(
    top,
    `git clone -q ${repository({ a: '1\n' })} main; cd main; echo private > notes; git worktree add -q ${project}`,
  );
  sh(main, `git worktree add -q --detach ../other; cd ../other; git commit -q --allow-empty -m detached`);
  const before = [top, project].map(snapshotWithoutIndex);
  const { data, meta } = await succeed(
    project,
    `ls -A ${top} ${main}; echo 2 > a; git stash -q; git status --porcelain; git stash pop -q
    git checkout -qb topic; git commit -qam two; git worktree prune; git gc -q --prune=now`,
  );
  assert.equal(data, `${top}:\nmain\n\n${main}:\n.git\n`);
  assert.equal(
    sh(main, 'git log --format=%an:%s topic; git -C ../other log -1 --format=%s'),
    'Ada:two\nAda:one\ndetached\n',
  );
  assert.deepEqual([findDamage(project), existsSync(`${main}/.git/worktrees/other/locked`)], ['', false]);
  assert.match((await sandbox.changes.show(meta.executionId)).diff, /^modified a .*worktrees\/linked\/HEAD/s);
  const exported = join(folder(), 'exported');
  await sandbox.changes.export(meta.executionId, exported);
  assert.equal(read(exported, '.git/worktrees/linked/HEAD'), 'ref: refs/heads/topic\n');
  await sandbox.changes.undo(meta.executionId);
  assert.deepEqual([top, project].map(snapshotWithoutIndex), before);
  assert.equal(findDamage(project), '');
});

processTest('a submodule works as a workspace, and inside one', async () => {
  const add = `git -c protocol.file.allow=always submodule -q add ${repository({ b: '1', '.npmrc': 'x' })} lib`;
  const parent = repository({ a: '' }, `${add}; git commit -qm lib`);
  const { data } = await succeed(join(parent, 'lib'), 'ls -A .. ../.git; echo 2 > b; git commit -qam two');
  assert.equal(data, '..:\n.git\nlib\n\n../.git:\nmodules\n');
  await succeed(parent, 'cd lib; echo 3 > b; git commit -qam three; cd ..; git commit -qam update');
  assert.equal(sh(parent, 'git -C lib log --format=%s; git -C lib ls-files -v'), 'three\ntwo\none\nH .npmrc\nH b\n');
  assert.equal(findDamage(parent) + findDamage(join(parent, 'lib')), '');
});

processTest('a hidden file that git tracks neither looks deleted nor is disturbed', async () => {
  const project = repository({ a: '1\n', '.npmrc': 'committed', 'keys/.ssh/config': '' }, 'echo local > .npmrc');
  const { data } = await succeed(
    project,
    `git status --porcelain; echo 2 > a; git add -A; git commit -qm two; echo 3 > a; git stash -qu; git stash pop -q
    git commit -qam three; git checkout -q HEAD~; git checkout -q main; git reset -q --hard HEAD~; git checkout -q .
    git rebase -q --force-rebase HEAD~; git clean -qfdx; git reset -q; git status --porcelain; ls -A`,
  );
  assert.equal(data, '.git\na\nkeys\n');
  assert.equal(sh(project, 'git ls-files -v; cat .npmrc a'), 'H .npmrc\nH a\nH keys/.ssh/config\nlocal\n2\n');
  assert.equal(findDamage(project), ' M .npmrc\n');
});

processTest("git has the user's identity, and none of their other settings", async (_, t) => {
  const project = repository({ a: '', '.gitignore': 'b' }, 'touch .DS_Store notes.local');
  const home = folder({
    config: `[user]\nname = "A \\"B\\" \\\\ É"\nemail = home@example.test\n[alias]\nx = CANARY\n[includeIf "gitdir:${project}/"]\npath = work`,
    work: '[user]\nemail = work@example.test\nsigningKey = CANARY\n',
    'git/ignore': '\ufeff.DS_Store\r\n# CANARY\nCANARY/\n**/*.loca[l]\n',
  });
  const ran = join(home, 'ran');
  sh(
    project,
    `for key in core.fsmonitor core.pager pager.config; do git config $key 'touch ${ran}'; done; git config commit.gpgSign true`,
  );
  const saved = { ...process.env };
  t.after(() => Object.assign(process.env, saved) && delete process.env.GIT_COMMITTER_NAME);
  Object.assign(process.env, { GIT_CONFIG_GLOBAL: `${home}/config`, XDG_CONFIG_HOME: home, GIT_COMMITTER_NAME: 'C' });
  const command = 'echo 1 > a; git add -A; git commit -qm two; git log -1 --name-only --format="%an %ae %cn"';
  const { data } = await succeed(project, `${command}; git config --list; cat "$(git config core.excludesFile)"`);
  assert.ok(data.startsWith('A "B" \\ É work@example.test C\n\na\nuser.'), data);
  assert.deepEqual([data.includes('CANARY'), existsSync(ran)], [false, false]);

  process.env.GIT_CONFIG_GLOBAL = '/dev/null';
  assert.match((await succeed(project, 'git var GIT_AUTHOR_IDENT')).data, /^Skill <skill@sandbox.invalid>/);
});

processTest("reading a repository changes nothing, and the user's git status causes no conflict", async () => {
  const project = repository(
    { a: '1\n', b: '', '.npmrc': '' },
    'git tag -am v1 v1; git config core.splitIndex true; git config core.untrackedCache true; git update-index --split-index; touch -d 2001-01-01 a',
  );
  const looked = await succeed(
    project,
    'git status; git diff; git log; git describe --dirty; git stash list; git blame a',
  );
  assert.equal(looked.meta.changes, null);

  const user = await serve((_request, response) => response.end(sh(project, 'touch -d 2002-01-01 b; git status')));
  await succeed(project, `echo 2 > a; git add a; curl -s ${user.url}; git commit -qm two`, { allowHosts: [user.host] });
  assert.equal(findDamage(project) + sh(project, 'git log --format=%s'), 'two\none\n');
});

nativeTest(
  'an undo succeeds while an editor refreshes the index all the time, but not under a lasting lock',
  async (t) => {
    const project = repository({ a: '1\n', b: '' });
    const { meta } = await succeed(project, 'echo 2 > a; git commit -qam two');
    sh(project, 'touch .git/index.lock');
    assert.equal((await succeed(project, 'git add -A; git status --porcelain')).meta.changes, null);
    await assert.rejects(sandbox.changes.undo(meta.executionId), /index\.lock/);
    sh(project, 'rm .git/index.lock');
    let second = 1000;
    const editor = setInterval(() => sh(project, `touch -d @${second++} b; git status`), 1);
    t.after(() => clearInterval(editor));
    await sandbox.changes.undo(meta.executionId);
    assert.equal(findDamage(project) + sh(project, 'git log --format=%s'), 'one\n');
  },
);

nativeTest('a separate git directory works through a link, unless the policy hides .git', async () => {
  const data = join(folder(), 'data');
  const setup = `git config core.worktree "$PWD"; ln -sf ${data} .git; touch ${data}/notes`;
  const project = repository({ a: '1\n' }, setup, `--separate-git-dir ${data}`);
  await succeed(project, `echo 2 > a; git commit -qam two; test ! -e ${data}/notes`);
  assert.equal(findDamage(project) + sh(project, 'git log --format=%s'), 'two\none\n');
  const skill = script(
    `console.log(JSON.stringify(['HEAD', 'hooks'].filter((name) => require('fs').existsSync('${data}/' + name))))`,
  );
  for (const [glob, seen] of [
    ['.git', []],
    ['.git/hooks', ['HEAD']],
    ['hooks', ['HEAD', 'hooks']],
  ]) {
    const policy = join(folder({ 'policy.yaml': `version: 1\nworkspace: {hide: [${glob}]}` }), 'policy.yaml');
    assert.deepEqual((await (await openSandbox({ policy })).exec(skill, { workspace: project })).data, seen, glob);
  }
});

nativeTest('everyday git commands need no approval, whatever a branch is called', async () => {
  const project = repository(
    { a: '1\n', b: '1\n' },
    'git remote add origin https://ada:CANARY@example.test/a; git branch test.env',
  );
  await succeed(
    project,
    `git checkout -qb topic test.env; echo 2 > a; git commit -qam two; git branch -m renamed; git tag -am v v1
    git notes add -m note; git checkout -q main; echo 2 > b; git commit -qam three; git cherry-pick renamed; git revert --no-edit HEAD
    git merge -q --no-edit renamed; git branch -D renamed; echo x >> .git/info/exclude; git bisect start HEAD v1~; git bisect reset`,
  );
  sh(project, 'GIT_SEQUENCE_EDITOR="sed -i 1s/pick/edit/" git rebase -qi test.env');
  await succeed(project, 'git rebase --abort');
  assert.equal(findDamage(project) + sh(project, 'git branch'), '* main\n  test.env\n');
});

nativeTest('a large file is never committed without the filter of Git LFS', async (t) => {
  const project = repository({ '.gitattributes': '*.bin filter=lfs' });
  const global = process.env.GIT_CONFIG_GLOBAL;
  t.after(() => Object.assign(process.env, { GIT_CONFIG_GLOBAL: global }));
  process.env.GIT_CONFIG_GLOBAL = join(folder({ config: '[filter "lfs"]\nclean = git-lfs clean -- %f' }), 'config');
  const { data } = await succeed(project, 'echo content > a.bin; git add a.bin || true; git show :a.bin || true');
  assert.doesNotMatch(data ?? '', /content/);
});

for (const [backend, test] of Object.entries(TEST_BY_BACKEND)) {
  describe(backend, () => {
    const runCode = (workspace, code, options) =>
      sandbox.exec(script(`${PRELUDE} ${code}`), { backend, workspace, ...options });

    test("git's credentials are hidden in every repository, masked in a diff, and kept through a change", async () => {
      const url = 'https://ada:CANARY@example.test/a.git';
      const project = repository(
        { a: '', '.gitmodules': `[submodule "x"]\nurl = ${url}\n` },
        `git remote add origin ${url}; git config http.extraHeader 'Authorization: CANARY'; git config include.path ../team/settings
        git config credential.helper 'store --file team/store'; mkdir team; echo ${url} | tee team/store > .git/FETCH_HEAD
        git config -f team/settings github.token CANARY; git config -f .git/config.worktree a.password CANARY
        git update-ref -m 'pull ${url}' refs/heads/pulled HEAD; mkdir -p .git/git-crypt/keys; echo CANARY > .git/git-crypt/keys/default
        mkdir .git/modules; for dir in nested/.git .git/modules/x; do git init -q --bare $dir; git config -f $dir/config remote.a.url ${url}; done`,
      );
      const original = read(project, '.git/config');
      const { data, meta } = await runCode(
        project,
        `const files = ['team/settings', 'team/store', ...fs.readdirSync('.', { recursive: true })];
        console.log(files.filter((name) => fs.statSync(name).isFile() && fs.readFileSync(name).includes('CANARY')));
        fs.appendFileSync('.git/config', '[http]\\n\\tproxy = http://other.test\\n'); fs.renameSync('nested', 'moved');`,
        { dryRun: true },
      );
      assert.deepEqual(data, []);
      const { diff } = await sandbox.changes.show(meta.executionId);
      assert.doesNotMatch(JSON.stringify(meta) + diff, /CANARY/);
      assert.match(diff, /holds credentials.*\+\tproxy = http:\/\/other.test/s);
      await sandbox.changes.apply(meta.executionId);
      assert.equal(read(project, '.git/config'), `${original}[http]\n\tproxy = http://other.test\n`);
      assert.match(read(project, 'moved/.git/config'), /CANARY/);
    });

    test("a worktree's set is held whole if it changes what git obeys, and no link leaves a git directory", async () => {
      const project = join(folder(), 'linked');
      const main = repository({ a: '' }, `git config core.hooksPath tools; git worktree add -q ${project}`);
      const before = [main, project].map((dir) => snapshot(dir));
      const paths = ['gitdir', 'commondir', 'config.worktree', '../../config', '../../hooks/pre-commit'].map((name) =>
        join(main, '.git/worktrees/linked', name),
      );
      const { error, meta } = await runCode(
        project,
        `for (const name of ${JSON.stringify(paths)}) put(name); put('a'); put('tools/pre-push');
        put('${main}/.git/worktrees/linked/HEAD'); fs.symlinkSync('../../a', '${main}/.git/refs/link');`,
      );
      assert.deepEqual([error.code, [main, project].map((dir) => snapshot(dir))], ['CHANGES_HELD', before]);
      const reason = meta.changes.reasons.find((each) => each.includes('protected'));
      const names = reason.match(/[\w.-]+(?=")/g).sort();
      assert.deepEqual(names, ['commondir', 'config', 'config.worktree', 'gitdir', 'pre-commit', 'pre-push']);
      assert.match(meta.warnings.join(), /lead out of the folder.*refs\/link/);

      const outDir = join(folder(), 'out');
      await runCode(project, `put('${main}/.git/refs/heads/new')`, { outDir, approve: ['files'] });
      assert.deepEqual([read(outDir, '.git/refs/heads/new'), snapshot(main)], ['new', before[0]]);
    });

    test('a .git file that names another repository gives nothing of it', async () => {
      const other = join(repository({ a: '' }), '.git');
      const { data, meta } = await runCode(
        folder({ '.git': `gitdir: ${other}\n` }),
        `console.log(fs.existsSync('${other}'))`,
      );
      assert.equal(data, false);
      assert.match(meta.warnings.join(), /does not name this folder as its work tree/);
    });
  });
}

nativeTest('a git command that fails only in the sandbox gets a hint, and following it works', async () => {
  const project = repository({ 'pkg/a': '', 'pkg/.npmrc': '' });
  const hintOf = async (command, options) => (await run(undefined, command, options)).error?.hint;
  assert.match(await hintOf('git status'), /give it as `workspace`/);
  assert.ok((await hintOf('git status', { workspace: join(project, 'pkg') })).includes(`Give "${project}" as`));
  assert.match(await hintOf('git mv pkg lib', { workspace: project }), /"pkg\/.npmrc", which is hidden.*`files`/);
  const shown = { workspace: project, files: [join(project, 'pkg/.npmrc')], approve: ['files'] };
  assert.equal(await hintOf('git mv pkg lib && git commit -qm two', shown), undefined);
  assert.equal(findDamage(project) + sh(project, 'git ls-files'), 'lib/.npmrc\nlib/a\n');
});

processTest('a new repository has no sample hooks to review, and works once it is applied', async (backend) => {
  const project = folder({ a: '' });
  const command = 'git init -qb main; test -d .git/hooks; echo b >> .git/info/exclude; git add a; git commit -qm one';
  const { error, meta } = await run(project, command, { backend });
  assert.equal(error.code, 'CHANGES_HELD');
  assert.doesNotMatch(JSON.stringify(meta.files), /hooks/);
  await sandbox.changes.apply(meta.executionId);
  assert.equal(findDamage(project) + sh(project, 'git log --format=%s'), 'one\n');
});
