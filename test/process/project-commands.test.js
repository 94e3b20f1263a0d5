/** Commands, inference, package managers and hints in a project that has scripts and installed packages of its own. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { Workspace } from '../../src/broker/workspace/workspace.ts';
import { findInferredPackages } from '../../src/packages/infer-lazily.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { nativeTest, processTest } from '../support/engine.js';
import { folder, openSandbox, script } from '../support/sandbox.js';
import { serveRegistry } from './registry.js';

const registry = await serveRegistry();
for (const [name, value] of Object.entries(registry.env)) {
  if (value === undefined) delete process.env[name];
  else process.env[name] = value;
}

const SKILL = {
  'SKILL.md': '---\nname: demo\ndescription: A skill.\n---\n',
  'scripts/both.sh': 'echo skill',
  'scripts/show.sh': 'cat "$1"',
};
const skill = folder(SKILL);
const sandbox = await openSandbox({ policy: { skills: [{ source: skill, install: 'allow' }] } });
const run = (workspace, command, options) => sandbox.exec(skill, { workspace, command, ...options });

function nodeProject() {
  const dir = folder({
    'package.json': JSON.stringify({ scripts: { test: 'check tests' }, devDependencies: { checker: '^1' } }),
    'package-lock.json': JSON.stringify({
      lockfileVersion: 3,
      packages: { 'node_modules/checker': { version: '1.0.0' } },
    }),
    'node_modules/checker/package.json': '{"name":"checker","version":"1.0.0","bin":{"check":"a.js"}}',
    'node_modules/checker/a.js': `#!/usr/bin/env node
      fs = require('fs'); fs.mkdirSync('node_modules/.cache', { recursive: true }); console.log('checked', process.argv[2])`,
  });
  chmodSync(join(dir, 'node_modules/checker/a.js'), 0o755);
  mkdirSync(join(dir, 'node_modules/.bin'));
  symlinkSync('../checker/a.js', join(dir, 'node_modules/.bin/check'));
  return dir;
}

function pythonProject() {
  const dir = folder({
    'pyproject.toml':
      '[build-system]\nrequires = []\n[project]\nname = "app"\nversion = "1"\ndependencies = ["inhouse"]',
    'src/app.py': 'import inhouse; print(inhouse.WORD)',
  });
  execFileSync('python3', ['-m', 'venv', '--without-pip', join(dir, '.venv')]);
  const site = join(dir, '.venv/lib', readdirSync(join(dir, '.venv/lib'))[0], 'site-packages');
  mkdirSync(join(site, 'inhouse-1.dist-info'));
  writeFileSync(join(site, 'inhouse-1.dist-info/METADATA'), 'Name: inhouse\nVersion: 1\n');
  writeFileSync(join(site, 'inhouse.py'), 'WORD = "own"');
  const pytest = `#!${dir}/.venv/bin/python\nimport inhouse, os; os.mkdir(".pytest_cache"); print("tested", inhouse.WORD)`;
  writeFileSync(join(dir, '.venv/bin/pytest'), pytest, { mode: 0o755 });
  return dir;
}

processTest(
  "a script is the skill's if it has one, also where the skill is in a project whose path needs quotes",
  async () => {
    const installed = Object.entries(SKILL).map(([path, text]) => [`.claude/skills/demo/${path}`, text]);
    const files = [
      ...installed,
      ['scripts/both.sh', 'echo project'],
      ['scripts/own.sh', 'echo own'],
      ['a.txt', 'data\n'],
    ];
    const project = join(
      folder(Object.fromEntries(files.map(([path, text]) => [`it's mine/demo/${path}`, text]))),
      "it's mine/demo",
    );
    const workspace = join(folder(), 'link');
    symlinkSync(project, workspace);
    const command = `bash scripts/both.sh; bash scripts/own.sh; bash "${project}/scripts/both.sh"; cat ${workspace}/a.txt
    bash .claude/skills/demo/scripts/show.sh a.txt; cd .claude/skills/demo && bash scripts/show.sh a.txt > copy.txt`;
    const { data, error, meta } = await sandbox.exec(join(project, '.claude/skills/demo'), { workspace, command });
    assert.deepEqual([error, data], [null, 'skill\nown\nproject\ndata\ndata\n']);
    assert.equal(readFileSync(join(project, 'copy.txt'), 'utf8'), 'data\n');
    assert.equal(meta.warnings.length, 1);
    assert.match(meta.warnings[0], /Both the skill and the project have "scripts\/both.sh"/);
  },
);

processTest("npm runs the project's own tools, and leaves its node_modules as it is", async () => {
  const { data, error, meta } = await run(
    nodeProject(),
    'npm install && npm ci && npm test -s && npx check it && ! npm install checker@$(echo 2)',
  );
  assert.match(meta.logs.stderr, /has version 1.0.0 instead of checker@2, and is left as it is/);
  assert.deepEqual([error, data, meta.files], [null, 'checked tests\nchecked it\n', []]);
});

processTest("a node_modules that a command removes and installs again stays the user's", async () => {
  const workspace = folder({ 'package.json': '{}', 'node_modules/mine/index.js': '' });
  const { data, error, meta } = await run(
    workspace,
    'rm -rf node_modules; npm install --no-save greet && ls node_modules',
  );
  assert.deepEqual([error, data, meta.files], [null, 'greet\n', []]);
  assert.deepEqual(readdirSync(join(workspace, 'node_modules')), ['mine']);
});

nativeTest("Python's tools run from the project's virtual environment, and none of them changes it", async () => {
  const command = `python3 -m venv .venv && uv venv --clear && uv sync && pytest && .venv/bin/python src/app.py && uv run python -m app`;
  const { data, error, meta } = await run(pythonProject(), command);
  assert.deepEqual([error, data, meta.files, meta.warnings], [null, 'tested own\nown\nown\n', [], []]);
});

nativeTest('a hint in a project says why a path or a tool does not work', async () => {
  const workspace = pythonProject();
  writeFileSync(join(workspace, '.env'), 'A=1');
  const hintFor = async (command) => (await run(workspace, command)).error.hint;
  assert.match(await hintFor('cat absent.txt'), /^The skill found no such file in the project\. (?!.*files)/);
  assert.match(await hintFor('cat .env'), /hidden from the skill/);
  assert.match(await hintFor('echo x > /var/out.txt'), /only in the workspace/);
  assert.match(await hintFor('python3 -c "__import__(chr(105) + \'nhouse\')"'), /source \.venv\/bin\/activate/);
  rmSync(join(workspace, '.venv/bin/python'));
  symlinkSync('/opt/absent/bin/python3', join(workspace, '.venv/bin/python'));
  assert.match(await hintFor('pytest'), /virtual environment cannot run here/);
  const { data, meta } = await run(workspace, 'uv run python -m app');
  assert.deepEqual([data, meta.files], ['own\n', []]);
});

test('JavaScript with a computed import leaves the isolate only in a workspace', async () => {
  const loader = script(
    'export default async ({ path }) => (await import(path ? process.cwd() + path : "node:path")).sep',
  );
  const workspace = folder({ 'config.mjs': 'export const sep = "mine"' });
  assert.equal((await sandbox.exec(loader, { workspace, input: { path: '/config.mjs' } })).data, 'mine');
  assert.equal((await sandbox.exec(loader, { input: {} })).meta.backend, 'isolate');
});

async function infer(dir, command, subfolder = '') {
  const workspace = new Workspace({ dir, cwd: join(dir, subfolder), hide: [], show: [], named: [], privatePaths: [] });
  const listed = [];
  const list = workspace.list.bind(workspace);
  workspace.list = (path) => listed.push(path) && list(path);
  const policy = { dependencies: { pip: [], npm: [] } };
  const packages = await findInferredPackages({
    skill: await new SkillLoader().load(skill),
    policy,
    command,
    workspace,
  });
  assert.ok(!listed.includes(join(dir, 'unrelated')));
  return packages.map(({ spec, isGuessed }) => spec + (isGuessed ? '?' : ''));
}

test("a project's script has its imports inferred, from any folder, and no other folder is listed", async () => {
  const dir = folder({
    'tools/a.py': 'import yaml, helper, mylib',
    'tools/helper.py': 'import PIL',
    'src/mylib.py': '',
    'unrelated/a.py': '',
  });
  assert.deepEqual(await infer(dir, 'python tools/a.py'), ['pillow', 'pyyaml']);
  assert.deepEqual(await infer(dir, 'python a.py', 'tools'), ['pillow', 'pyyaml']);
  assert.deepEqual(await infer(dir, `python ${dir}/tools/helper.py; python -c 'import helper'`, 'tools'), ['pillow']);
});

test('a package that only the project names needs a person, even where the policy allows installs', async () => {
  const dir = folder({
    'package.json': JSON.stringify({ scripts: { test: 'npx odd-tool' }, dependencies: { 'odd-name': '1' } }),
    'requirements.txt': 'odd-list\nrequests',
    'setup.sh': 'pip install odd-line',
    'a.py': '# /// script\n# dependencies = ["odd-header"]\n# ///\nimport odd_hint\nprint("pip install odd-hint")',
  });
  assert.deepEqual(await infer(dir, 'ls'), []);
  assert.deepEqual(await infer(dir, 'npm test'), ['odd-name@1?', 'odd-tool?']);
  assert.deepEqual(await infer(dir, 'pip install -r requirements.txt; sh setup.sh'), [
    'odd-line?',
    'odd-list?',
    'requests',
  ]);
  assert.deepEqual(await infer(dir, 'python a.py'), ['odd-header?']);
  assert.deepEqual(await infer(dir, 'sh setup.sh; pip install odd-line'), ['odd-line']);
  assert.equal((await run(dir, 'sh setup.sh')).error.code, 'APPROVAL_REQUIRED');
});
