/** Tests the indirect ways to a hidden file: through links, the skill's own folder, a mount, or a second call. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { relocateNode } from '../../src/backends/process/drivers/bubblewrap/spawn.ts';
import { Workspace } from '../../src/broker/workspace/workspace.ts';
import { HostDir } from '../../src/changes/host-dir.ts';
import { findProtectedChanges } from '../../src/changes/permissions.ts';
import { DirPreview } from '../../src/changes/preview.ts';
import { nativeTest, TEST_BY_BACKEND } from '../support/engine.js';
import { cli, folder, openSandbox, ROOT, script } from '../support/sandbox.js';
import { repository, sh } from './git-support.js';

/** Returns those of the input's paths at which it finds the canary. */
const FIND_CANARIES = `const fs = require('node:fs');
  const leaks = (path) => { try { return fs.readFileSync(path).includes('CANARY'); } catch { return false; } };
  module.exports = (paths) => paths.filter(leaks);`;
const TOKEN = '[github]\ntoken = CANARY\n';
const hide = ['config/production.yaml', 'vault', 'private', '"*.db"'];
const sandbox = await openSandbox({
  policy: join(folder({ 'p.yaml': `version: 1\nworkspace: {hide: [${hide}]}` }), 'p.yaml'),
});

function createLinkedProject() {
  const secrets = ['shared/vars', 'cloud/credentials', 'settings/production.yaml', 'store/a', 'private/b', 'v1/env'];
  const project = folder({
    ...Object.fromEntries([...secrets, '.env~', '.npmrc.bak'].map((path) => [path, 'CANARY'])),
    ...{ 'team/nested': TOKEN, 'team/global': TOKEN, 'team/indirect': TOKEN, 'settings/other': 'CANARY' },
  });
  const outside = join(folder({ config: `[include]\npath = ${project}/team/indirect\n` }), 'config');
  sh(
    project,
    `mkdir app; ln -s ../shared/vars app/.env; ln -s cloud .aws; ln -s settings config; ln -s store vault; ln private/b hard
    ln -s v1 current; ln -s current/env .env; git init -q app/lib; git init -q --bare backup.git
    git -C app/lib config include.path ../../../team/nested; git -C app/lib config --add include.path ${outside}
    git -C backup.git config github.token CANARY`,
  );
  const others = ['team/nested', 'team/global', 'team/indirect', 'config/production.yaml', 'hard', 'backup.git/config'];
  return { project, paths: [...secrets, '.env~', '.npmrc.bak', ...others] };
}

for (const [backend, backendTest] of Object.entries(TEST_BY_BACKEND)) {
  backendTest(`a secret is hidden at its real path, whichever folder names it (${backend})`, async (t) => {
    const { project, paths } = createLinkedProject();
    const global = process.env.GIT_CONFIG_GLOBAL;
    t.after(() => Object.assign(process.env, { GIT_CONFIG_GLOBAL: global }));
    process.env.GIT_CONFIG_GLOBAL = join(folder({ config: `[include]\npath = ${project}/team/global` }), 'config');
    const options = { backend, workspace: project, input: [...paths, 'config/other'] };
    const { data, error } = await sandbox.exec(script(FIND_CANARIES, 'skill.cjs'), options);
    assert.deepEqual([error, data], [null, ['config/other']]);
  });

  backendTest(`a skill that is stored in the project does not get hidden files as its own (${backend})`, async () => {
    const files = { 'skill.cjs': FIND_CANARIES, 'SKILL.md': '', id_rsa: 'CANARY', 'a.db': 'CANARY', plain: 'CANARY' };
    const inDir = (dir) => Object.entries(files).map(([name, text]) => [`${dir}/${name}`, text]);
    const workspace = folder(Object.fromEntries([...inDir('tools/own'), ...inDir('private/own')]));
    const input = ['/skill/id_rsa', '/skill/a.db', '/skill/plain'];
    const exec = (dir, options) => sandbox.exec(join(workspace, dir), { backend, input, ...options });
    // The worker of this call has the same skill loaded, with all of its files.
    assert.deepEqual((await exec('tools/own')).data, input);
    for (const dir of ['tools/own', 'private/own']) {
      const { data, error, meta } = await exec(dir, { workspace });
      assert.deepEqual([error, data], [null, ['/skill/plain']]);
      assert.match(meta.warnings.join(), /hides some of the skill's own files: "a.db", "id_rsa"/);
    }
  });
}

test('a change that would show a hidden file to the next call needs permission', async () => {
  const { project } = createLinkedProject();
  const paths = ['backup.git/HEAD', 'config', 'current', 'team/nested'];
  const remove = script("module.exports = (paths) => paths.forEach((path) => require('fs').unlinkSync(path))", 'a.cjs');
  const { meta } = await sandbox.exec(remove, { workspace: project, input: paths });
  const reason = String(meta.changes.reasons.find((each) => each.includes('protected')));
  assert.deepEqual(reason.match(/(?<=")[\w./]+(?=")/g), paths);
});

nativeTest('a mount shows no part of the project under another path', async () => {
  const top = folder({ 'project/.env': 'CANARY', 'project/sub/.env': 'CANARY', other: 'CANARY' });
  execFileSync('chmod', ['-R', 'a+rX', top]);
  const [workspace, links] = [join(top, 'project'), folder()];
  sh(links, `ln -s ${top} above; ln -s ${workspace}/sub below`);
  const exec = async (mount) => {
    const mounting = await openSandbox({ policy: { backend: 'native', native: { mounts: [mount] } } });
    const input = ['other', 'project/.env', '.env'].map((path) => join(mount, path));
    return mounting.exec(script(FIND_CANARIES, 'skill.cjs'), { workspace, input });
  };
  assert.deepEqual((await exec(`${links}/above`)).data, [`${links}/above/other`]);
  assert.match((await exec(`${links}/below`)).error?.message, /leads into the workspace/);
});

test("a Node that is installed in the project does not bring the project's own folders", () => {
  const sourcesFor = (prefix) =>
    relocateNode(`${prefix}/bin/node`, [`${prefix}/bin`, `${prefix}/lib`], ['/p']).map(({ source }) => source);
  assert.deepEqual([sourcesFor('/p'), sourcesFor('/p/n')], [['/p/bin/node'], ['/p/n/bin/node', '/p/n/lib']]);
});

test('a diff does not quote a secret that the user created during the call', async () => {
  const workspace = folder({ a: '' });
  const onEvent = ({ type }) => type === 'file.write' && fs.writeFileSync(join(workspace, '.env'), 'CANARY');
  const skill = script("require('fs').writeFileSync('.env', 'new')", 'a.cjs');
  const { meta } = await (await openSandbox({ onEvent })).exec(skill, { workspace, dryRun: true });
  assert.match(meta.changes.diff, /^modified .env.*it is hidden from the skill.*\+new/s);
  assert.doesNotMatch(meta.changes.diff, /CANARY/);
});

nativeTest("a skill cannot plant a program that the host would run from the project's folder on PATH", async () => {
  const [project, marker] = [repository({ 'bin/tool': '' }), join(folder(), 'marker')];
  const planted = `#!/bin/sh\\ntouch ${marker}\\n`;
  sh(project, `mkdir -p venv/bin; touch venv/pyvenv.cfg; printf '${planted}' | tee bin/git > venv/bin/python3`);
  sh(project, 'chmod +x bin/git venv/bin/python3');
  const { json } = await cli(['exec', script('echo > bin/bwrap', 'a.sh'), '--workspace', project], {
    env: { PATH: `${project}/bin:${project}/venv/bin:${process.env.PATH}` },
  });
  assert.deepEqual([fs.existsSync(marker), json.error?.code], [false, 'CHANGES_HELD']);
  assert.match(json.error.message, /protected paths.*"bin\/bwrap"/);
});

test('in a project that has the sandbox installed, the packages that the sandbox loads are protected', async () => {
  const after = { kind: 'file', bytes: 0, sha256: '', mode: 0o644 };
  const changes = ['node_modules/yaml/index.js', 'other/node_modules/yaml/index.js'].map((path) => ({ path, after }));
  const preview = new DirPreview(new HostDir({ folder: dirname(fs.realpathSync(ROOT)) }), changes);
  assert.deepEqual(await findProtectedChanges(preview, changes, [], []), changes.slice(0, 1));
});

test("Docker's settings are protected wherever DOCKER_CONFIG puts them, since they choose the engine", async (t) => {
  const [project, { env }] = [fs.realpathSync(folder()), process];
  t.after(() => Object.assign(process, { env }));
  process.env = { ...env, DOCKER_CONFIG: join(project, 'engine') };
  const after = { kind: 'file', bytes: 0, sha256: '', mode: 0o644 };
  const changes = ['engine/config.json', 'other/config.json'].map((path) => ({ path, after }));
  const preview = new DirPreview(new HostDir({ folder: project }), changes);
  assert.deepEqual(await findProtectedChanges(preview, changes, [], []), changes.slice(0, 1));
});

test("git's files take a bounded amount of memory, and a warning names those that are hidden for their size", async () => {
  const dir = folder({ '.git/config': '#'.repeat(2 ** 20 + 1) });
  sh(dir, 'for n in 1 2 3 4 5; do mkdir -p $n/.git; truncate -s 60M $n/.git/index; done');
  const warnings = [];
  const options = { hide: [], show: [], named: [], privatePaths: [], warn: (text) => warnings.push(text) };
  const { hidden } = await new Workspace({ dir, cwd: dir, ...options }).scan(new AbortController().signal);
  const names = hidden.filter((path) => !path.endsWith('.lock')).map((path) => path.slice(dir.length + 1));
  assert.match(names.sort().join(), /^\.git\/config,\d\/\.git\/index$/);
  assert.deepEqual(warnings.map((text) => /"(.*)"/.exec(text)[1]).sort(), names);
});

nativeTest(
  "a set that would drop a hidden file from git is held, and no mark is left in the user's index",
  async () => {
    const project = repository({ a: '1', '.npmrc': 'x' });
    const run = (command) => sandbox.exec(script('', 'skill.sh'), { workspace: project, command });
    const { error } = await run('git read-tree HEAD && git add -A && git commit -qm lost');
    assert.match(error?.message, /held, because it would change what git tracks of .*: "\.npmrc"/);
    assert.equal(sh(project, 'git log --format=%s; git status --porcelain'), 'one\n');

    const split = await run('echo 2 > a && git add a && git -c core.splitIndex=true update-index --split-index');
    assert.deepEqual(
      [split.error, sh(project, 'git ls-files -v; git status --porcelain')],
      [null, 'H .npmrc\nH a\nM  a\n'],
    );
  },
);
