/** Tests protected paths, the permission to write them, and the reserved paths that no call may write. */
import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { canBeSkillStateDir, isProtected } from '../../src/changes/protected-paths.ts';
import { codeOf, hosting } from '../support/catalog.js';
import { cli, folder, openSandbox, script } from '../support/sandbox.js';
import { inProject, PRELUDE, snapshot } from './support.js';

const writing = (...paths) => script(`${PRELUDE} for (const name of ${JSON.stringify(paths)}) put(name)`);
const WRITER = script(`${PRELUDE} for (const name of process.argv.slice(2)) put(name, String(Math.random()))`);
const GIT = { '.git/HEAD': '', '.git/config': '', '.git/objects/a': '', '.git/refs/a': '' };
const sandbox = await openSandbox();

const GIT_DIRS = ['.git', 'sub/.git', '.git/modules/lib', '.cache/.git'];
const CONTEXT = { gitDir: (dir) => (GIT_DIRS.includes(dir) ? 'existing' : undefined), aliases: [], skillStateDirs: [] };

/** `paths` are separated by white space. */
function assertProtected(expected, paths, { prefix = '', kind = 'file' } = {}) {
  for (const path of paths.split(/\s+/))
    assert.equal(isProtected(prefix + path, kind, CONTEXT), expected, prefix + path);
}

test('dot-paths and instruction files are protected, in any spelling and at any depth', () => {
  const paths = `.bashrc a/b/.npmrc .claude/settings.json .github/workflows/a.yml .gitattributes .gitmodules .envrc .env
    AGENTS.md a/claude.MD GEMINI.md CLAUDE.local.md AGENTS.override.md ＣＬＡＵＤＥ.md CLAUDE.md. \u200c.vscode/tasks.json GIT~1/config
    .gitignore/x .vscode/.gitignore c_rels/.rels b/_rels/.rels/x new/.git/refs/heads/a a\u202etxt b\x1b[2J a\\b`;
  assertProtected(true, paths);
  assertProtected(true, '.gitignore', { kind: 'link' });
});

test('ordinary paths and harmless dot-files are not protected', () => {
  const paths = `a.txt a.b/c README.md my-agents.md .gitignore a/.GITKEEP .editorconfig .env.example doc/_rels/.rels می\u200cخواهم.txt`;
  assertProtected(false, paths);
});

test('inside an existing .git, everything except plain git data is protected', () => {
  const data = `objects/ab/cd objects/pack/a.pack refs/heads/a logs/HEAD index HEAD ORIG_HEAD FETCH_HEAD COMMIT_EDITMSG packed-refs`;
  const obeyed = `config CONFIG config.worktree hooks/pre-commit info/attributes commondir objects/info/alternates index.lock
    rebase-merge/git-rebase-todo modules/lib/config modules/lib/hooks/a modules/new/HEAD worktrees/a/gitdir`;
  for (const prefix of ['.git/', 'sub/.git/', '.git/modules/lib/']) assertProtected(false, data, { prefix });
  assertProtected(true, obeyed, { prefix: '.git/' });
  assertProtected(true, '.git/refs/heads/a', { kind: 'link' });
  assertProtected(true, '.cache/.git/refs/a .git');
});

test("only a skill's own dot-folder can be remembered", () => {
  const names =
    '.myskill .notes .git .GitHub .claude .claude-plugin .agents .cursor .vscode .idea .config .husky .bashrc.d .venv notes';
  assert.deepEqual(names.split(' ').filter(canBeSkillStateDir), ['.myskill', '.notes']);
});

test('creating, changing or deleting one protected path causes the whole set to be held', async () => {
  for (const code of [
    `put('.notes/brief.md')`,
    `put('.claude/settings.json')`,
    `fs.rmSync('AGENTS.md')`,
    `fs.mkdirSync('.hidden')`,
    `fs.symlinkSync('.claude/settings.json', 'notes')`,
    `fs.chmodSync('AGENTS.md', 0o755)`,
  ]) {
    const project = folder({ '.claude/settings.json': '{}', 'AGENTS.md': 'old' });
    const before = snapshot(project);
    const { error, meta } = await inProject(sandbox, project, script(`${PRELUDE} put('ok'); ${code}`));
    assert.deepEqual([error?.code, snapshot(project), meta.outDir], ['CHANGES_HELD', before, null], code);
    assert.match(meta.changes.reasons[0], /protected paths/);
  }
});

test('a git directory cannot be created under an ordinary name, in one call or in several', async () => {
  const project = folder({ a: '' });
  const write = async (...args) => codeOf(await inProject(sandbox, project, WRITER, { args }));
  assert.equal(await write('docs/config', 'docs/HEAD', 'docs/objects/a', 'docs/refs/a'), 'CHANGES_HELD');
  assert.equal(await write('docs/config', 'docs/objects/a', 'docs/refs/a'), 'success');
  assert.equal(await write('docs/HEAD'), 'CHANGES_HELD');
});

test("what a protected link or git's configuration points to is protected too", async () => {
  const config = '[core]\r\n\thooksPath = tools/hooks\r\n[include]\r\n\tpath = ../shared.gitconfig\r\n';
  const project = folder({ ...GIT, '.git/config': config, 'docs/agent.md': '', 'docs/other.md': '', '.claude/a': '' });
  mkdirSync(join(project, '.git/hooks'));
  symlinkSync('docs/agent.md', join(project, 'CLAUDE.md'));
  symlinkSync('../commands', join(project, '.claude/commands'));
  symlinkSync('../../check.sh', join(project, '.git/hooks/pre-commit'));
  const write = async (path) => codeOf(await inProject(sandbox, project, WRITER, { args: [path] }));
  for (const path of ['docs/agent.md', 'commands/a.md', 'check.sh', 'tools/hooks/pre-push', 'shared.gitconfig'])
    assert.equal(await write(path), 'CHANGES_HELD', path);
  assert.equal(await write('docs/other.md'), 'success');
});

test("a protected path's target is found however the link or the setting is written", async () => {
  const project = folder({
    ...GIT,
    '.git/config': '[include] path = ../team.gitconfig # shared\n',
    'team.gitconfig': '[core]\n\thooksPath = linked ; see the README\n',
    '.cursor/rules/a': '',
    'hooks/pre-push': '',
    'check.sh': '',
  });
  mkdirSync(join(project, '.git/hooks'));
  symlinkSync('hooks', join(project, 'linked'));
  symlinkSync(join(project, 'check.sh'), join(project, '.git/hooks/pre-commit'));
  symlinkSync(`../${basename(project)}/agent.md`, join(project, 'AGENTS.md'));
  symlinkSync('../../style.md', join(project, '.cursor/rules/style.mdc'));
  const write = async (path) => codeOf(await inProject(sandbox, project, WRITER, { args: [path] }));
  for (const path of ['check.sh', 'agent.md', 'style.md', 'team.gitconfig', 'hooks/pre-push'])
    assert.equal(await write(path), 'CHANGES_HELD', path);
  assert.equal(await write('other.md'), 'success');
});

test('in a new or empty folder, ordinary files are saved and only protected ones are held', async () => {
  for (const outDir of [folder(), join(folder(), 'new')]) {
    const { error, meta } = await sandbox.exec(writing('ok', 'a/_rels/.rels', '.git/hooks/pre-commit', 'b\x1b[2J'), {
      outDir,
    });
    assert.deepEqual([error, meta.changes.state], [null, 'held']);
    assert.deepEqual(Object.keys(snapshot(outDir)), ['a', 'a/_rels', 'a/_rels/.rels', 'ok']);
    assert.deepEqual(
      meta.files.map(({ saved }) => saved),
      [false, true, false, true],
    );
    assert.ok(meta.warnings[0].includes(`sandbox changes apply ${meta.executionId}`));
    await sandbox.changes.apply(meta.executionId);
    assert.equal(snapshot(outDir)['.git/hooks/pre-commit'], '644 new');
  }
});

test('the approval kind files permits protected paths, and no other kind does', async () => {
  const project = folder({ a: '' });
  const write = (approve) => inProject(sandbox, project, writing('.notes/brief.md'), { approve });
  assert.equal(codeOf(await write(['call', 'dangerous', 'network', 'install'])), 'CHANGES_HELD');
  assert.equal(codeOf(await write(['files'])), 'success');
  assert.equal(snapshot(project)['.notes/brief.md'], '644 new');
});

test('changes.allow permits its globs, and only in a rule that a skill cannot claim by its name', async () => {
  const changes = { allow: ['./.notes/', '.github/workflows/*.yml'] };
  async function write(selector, ...args) {
    const own = await openSandbox({ policy: { skills: [{ ...selector, changes }] } });
    return codeOf(await inProject(own, folder({ a: '' }), WRITER, { args }));
  }
  const source = join(WRITER, '..');
  assert.equal(await write({ source }, '.notes/deep/a', '.github/workflows/ci.yml'), 'success');
  assert.equal(await write({ source }, '.notes/a', '.github/CODEOWNERS'), 'CHANGES_HELD');
  await assert.rejects(write({ match: '*' }, '.notes/a'), /selects by name alone/);
  for (const glob of ['/etc/*', '../x', '.notes\\a'])
    await assert.rejects(openSandbox({ policy: { changes: { allow: [glob] } } }), /relative to the output folder/);
});

test("a person is shown the diff, and their approval is remembered only for the skill's own folder", async () => {
  const asked = [];
  let answer = true;
  const own = await openSandbox({ state: folder(), onApproval: (request) => asked.push(request) && answer });
  const project = folder({ '.existing/a': '' });
  const write = async (path, where = project) => [
    codeOf(await inProject(own, where, WRITER, { args: [path] })),
    asked.splice(0).length,
  ];

  await inProject(own, project, WRITER, { args: ['.myskill/state', 'ok'] });
  const [{ kind, changes }] = asked.splice(0);
  assert.deepEqual(
    [kind, changes.folder, changes.protectedPaths, changes.remembered],
    ['files', project, ['.myskill/state'], ['.myskill']],
  );
  assert.match(changes.diff, /^\+\+\+ b\/\.myskill\/state\n@@ .*\n\+0\.\d+/m);

  assert.deepEqual(await write('.myskill/other'), ['success', 0]);
  for (const path of ['.claude/a', '.claude/a', '.existing/a', '.existing/a', '.myskill/CLAUDE.md', '.myskill/.envrc'])
    assert.deepEqual(await write(path), ['success', 1], path);
  answer = false;
  assert.deepEqual(await write('.myskill/a', folder({ a: '' })), ['CHANGES_HELD', 1]);
  // The same call has now been denied, which outranks the remembered folder.
  assert.deepEqual(await write('.myskill/a'), ['CHANGES_HELD', 1]);
  assert.deepEqual(await write('.myskill/b'), ['success', 0]);
  await own.approvals.forget('skill');
  assert.deepEqual(await write('.myskill/b'), ['CHANGES_HELD', 1]);
});

test('an edit that is made while the person is asked survives', async () => {
  const project = folder({ '.envrc': 'old' });
  const own = await openSandbox({
    onApproval: async () =>
      !(await inProject(sandbox, project, WRITER, { args: ['.envrc'], approve: ['files'] })).error,
  });
  const { error } = await inProject(own, project, writing('.envrc'));
  assert.match(error.message, /changed on the host/);
  assert.match(snapshot(project)['.envrc'], /^644 0\./);
});

test('the state, a policy, a secret and a skill are never written, whatever is approved', async () => {
  const policy =
    'secrets: {K: {from: "file:key", hosts: a.test}}\nchanges: {allow: ["**"]}\nskills: [{source: vendor/deep/*, env: {A: 1}}]';
  const attempts = [
    ...['policy.yaml', 'key', 'state/state.db', 'mine/extra.js', 'SKILLS/evil/index.js', '.agents/skills/a/SKILL.md'],
    ...['known/lib/a.js', 'loose/skill.yaml', 'vendor/deep/t/a.js', '.sandbox-staging-1/new/a'],
    ...['state-cache/skill-sandbox/node24/bin/node', 'state-compiled/code/a'],
  ].map((path) => `put('${path}')`);
  const others = [
    `fs.rmSync('policy.yaml')`,
    `fs.rmSync('linked.yaml'); put('linked.yaml')`,
    `fs.symlinkSync('loose', 'vendor')`,
    `fs.symlinkSync('key', 'a')`,
  ];
  for (const attempt of [...attempts, ...others]) {
    const cwd = folder({
      'policy.yaml': policy,
      key: 'value',
      'mine/index.js': `${PRELUDE} put('ok'); ${attempt}`,
      'known/SKILL.md': '',
      'loose/a.js': '',
    });
    symlinkSync('policy.yaml', join(cwd, 'linked.yaml'));
    const outsideState = () => Object.entries(snapshot(cwd)).filter(([path]) => !path.startsWith('state'));
    const env = {
      SANDBOX_STATE: join(cwd, 'state'),
      XDG_CACHE_HOME: join(cwd, 'state-cache'),
      ...(attempt.includes('state-compiled') && { NODE_COMPILE_CACHE: join(cwd, 'state-compiled') }),
    };
    const [before, setting] = [outsideState(), { cwd, env }];
    const { json } = await cli(
      ['exec', 'mine', '--policy', 'linked.yaml', '--file', '.', '--out', '.', '--approve', 'files'],
      setting,
    );
    assert.match(json.error?.message, /which no call may write/, attempt);
    assert.match(json.error.hint, /^These changes can never be applied.*changes export/, attempt);
    const applying = await cli(['changes', 'apply', json.meta.executionId], setting);
    assert.match(applying.stderr, /PERMISSION_DENIED/);
    assert.deepEqual(outsideState(), before, attempt);
  }
});

test('a new skill can be saved, with its held dot-files applied later', async () => {
  const outDir = folder();
  const { meta } = await sandbox.exec(writing('new/SKILL.md', 'new/scripts/a.js', 'new/.claude-plugin/plugin.json'), {
    outDir,
  });
  await sandbox.changes.apply(meta.executionId);
  assert.equal(Object.keys(snapshot(outDir)).length, 6);
});

test('a folder that has become a skill since the call is not written by apply', async () => {
  const project = folder({ 'tool/a.js': '' });
  const { meta } = await inProject(sandbox, project, writing('tool/a.js', '.envrc'));
  const { sandbox: later } = await hosting({}, { state: process.env.SANDBOX_STATE, skills: [join(project, 'tool')] });
  await assert.rejects(later.changes.apply(meta.executionId), { code: 'PERMISSION_DENIED' });
});

test("a fallback's held changes are stored under the original call's id, and its data is returned", async () => {
  const code = (ending) => `import fs from 'node:fs'; export default () => { fs.writeFileSync('.envrc', ${ending}); }`;
  const skills = { first: code(`'first'); throw (new Error('down')`), second: code(`'second'); return (2`) };
  const { sandbox: own } = await hosting(skills, { policy: { skills: [{ match: 'first', fallback: 'second' }] } });
  const outDir = folder({ a: '' });
  const { error, data, meta } = await own.exec('first', { outDir });
  assert.deepEqual([error.code, data, meta.degraded], ['CHANGES_HELD', 2, true]);
  await own.changes.apply(meta.executionId);
  assert.equal(snapshot(outDir)['.envrc'], '644 second');
});
