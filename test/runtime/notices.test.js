/** The warnings about output that is discarded, and about paths that a call in a workspace cannot reach. */
import assert from 'node:assert/strict';
import { readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import test from 'node:test';
import { listDiscardedFiles, MAX_DISCARDED_FILES } from '../../src/backends/discarded-files.ts';
import { listWorkspaceAliases } from '../../src/broker/workspace/aliases.ts';
import { Workspace } from '../../src/broker/workspace/workspace.ts';
import { selectOutput } from '../../src/runtime/notices/discarded-output.ts';
import { findUnreachablePaths } from '../../src/runtime/notices/unreachable-paths.ts';
import { TEST_BY_BACKEND } from '../support/engine.js';
import { cli, folder, openSandbox, script } from '../support/sandbox.js';

const sandbox = await openSandbox();
/** Writes each of the input's `paths`, and returns its `result`. */
const WRITER = script(`import fs from 'node:fs'; import { dirname } from 'node:path';
export default ({ paths, result = 'done' }) => {
  fs.writeFileSync(fs.mkdtempSync('/tmp/work-') + '/part.txt', 'x');
  for (const path of paths.map(atob)) { fs.mkdirSync(dirname(path), { recursive: true }); fs.writeFileSync(path, 'x'); }
  return result;
}`);
const READER = script(`import fs from 'node:fs';
export default ({ paths }) => paths.map((path) => fs.existsSync(path) && fs.readFileSync(path, 'utf8'))`);

for (const [backend, backendTest] of Object.entries(TEST_BY_BACKEND)) {
  // The paths are encoded, so that the call does not name them.
  const write = async (paths, { result, ...options } = {}) =>
    (await sandbox.exec(WRITER, { backend, input: { paths: paths.map(btoa), result }, outDir: folder(), ...options }))
      .meta.warnings;

  backendTest('output in a temp folder gets a warning that says how to keep it, and a cache gets none', async () => {
    const [warning, ...others] = await write([
      '/tmp/report.pdf',
      '/home/skill/notes/a.md',
      '/home/skill/.cache/x/a.png',
    ]);
    assert.match(
      warning,
      /wrote "\/tmp\/report.pdf", "\/home\/skill\/notes\/a.md" outside .*home: kept.* cp -r \/tmp\/report.pdf \.$/,
    );
    assert.deepEqual(others, []);
    assert.deepEqual(await write(['/tmp/page-1.png', 'report.pdf']), []);
    assert.match(
      (await write(['/tmp/a.png', 'b.png'], { result: 'Saved /tmp/a.png.' }))[0],
      /wrote "\/tmp\/a.png" outside/,
    );
  });

  backendTest('with a workspace, /scratch and the folder beside the project are temp folders too', async () => {
    const workspace = folder({ 'a.txt': '' });
    assert.match(
      (await write(['/scratch/a.csv'], { workspace, outDir: undefined }))[0],
      /wrote "\/scratch\/a.csv" outside/,
    );
    // Whether the folder above a project is writable depends on the backend, and on where the project is.
    const { error, meta } = await sandbox.exec(WRITER, {
      backend,
      workspace,
      input: { paths: [btoa('../beside.csv')] },
    });
    if (error) assert.match(error.hint, /only in the workspace\. Give it an output path inside the project/);
    else assert.ok(meta.warnings[0].includes(`wrote "${dirname(workspace)}/beside.csv" outside`), meta.warnings[0]);
  });

  backendTest(
    'a path works through the link by which the workspace was named, and one outside gets a warning',
    async () => {
      const [project, outside] = [folder({ 'a.txt': 'mine', '.env': 'A=1' }), folder({ 'b.txt': 'other' })];
      const workspace = join(folder(), 'my link');
      symlinkSync(project, workspace);
      const input = { paths: [`${workspace}/a.txt`, `${outside}/b.txt`, '.env', '/api/users'] };
      const { data, meta } = await sandbox.exec(READER, { backend, workspace, input });
      assert.deepEqual(data, ['mine', false, false, false]);
      assert.equal(meta.warnings.length, 2);
      assert.match(meta.warnings[0], /b\.txt", outside the workspace.*the option `files`/);
      assert.match(meta.warnings[1], /"\.env", which is hidden.*show: \[PATH\]/);
    },
  );
}

test("a secret in a discarded file's name is redacted", async () => {
  const skill = script(
    `import fs from 'node:fs'; export default () => fs.writeFileSync('/tmp/' + process.env.API_KEY + '.txt', 'x')`,
  );
  const from = `file:${join(folder({ key: 'top"secret"value-123' }), 'key')}`;
  const policy = { secrets: { API_KEY: { from, expose: true } }, skills: [{ source: skill, secrets: ['API_KEY'] }] };
  const { warnings } = (await (await openSandbox({ policy })).exec(skill)).meta;
  assert.match(warnings.join(), /wrote "\/tmp\/.*API_KEY/);
  assert.doesNotMatch(warnings.join(), /value-123/);
});

test("the shell's logical folder and --option=PATH reach the workspace, and a passed file is named by its copy", async () => {
  const [project, outside] = [folder({ 'sub/a.txt': 'mine' }), join(folder({ 'b.txt': '' }), 'b.txt')];
  const PWD = join(folder(), 'link');
  symlinkSync(join(project, 'sub'), PWD);
  const skill = script(`const fs = require('fs'); fs.copyFileSync(process.argv[2].slice(5), 'copy.txt')`, 'a.cjs');
  const args = ['exec', skill, '--json', '--workspace', '..', '--file', outside, '--', `--in=${PWD}/a.txt`, outside];
  const { json } = await cli(args, { cwd: PWD, env: { PWD } });
  assert.equal(readFileSync(join(project, 'sub/copy.txt'), 'utf8'), 'mine');
  assert.match(json.meta.warnings.join(), /has its copy, so name that: "b.txt"/);
  assert.deepEqual(listWorkspaceAliases(project, project), []);
});

function judge(paths, { files = {}, links = {}, mayProbeHost = false, role = 'argument' } = {}) {
  const dir = folder(files);
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(dir, name));
  const workspace = new Workspace({ dir, cwd: dir, hide: ['private/'], show: [], named: [], privatePaths: [] });
  const named = paths.map((path) => ({ path, role, cwd: dir }));
  const found = findUnreachablePaths(named, { workspace, mayProbeHost, present: ['/tmp/written/a.txt'] });
  return found.map(({ path, problem }) => `${path} ${problem}`);
}

test('URLs, routes, devices, system programs, and the paths of the skill and the project get no warning', () => {
  const paths = `https://example.com/home/a.txt //cdn/a.js /api/users /v1/items.json /home/feed / /dev/null /dev/stdin /usr/bin/env
    /bin/sh /skill/assets/a.png /tmp /tmp/written /tmp/written/a.txt ~ . a.txt new/b.txt .env.example python s/a/b/ $OUT/a.txt main..dev`;
  const project = { files: { 'a.txt': '' }, links: { python: '/usr/bin/python3' } };
  for (const mayProbeHost of [true, false])
    assert.deepEqual(judge(paths.split(/\s+/), { ...project, mayProbeHost }), []);
  assert.deepEqual(judge(['/tmp/out.txt', '~/out.txt'], { role: 'write' }), []);
  assert.deepEqual(judge(['/var/out.txt'], { role: 'write' }), ['/var/out.txt output']);
});

test("a model's warnings are the same whether or not the host has the files", () => {
  const outside = folder({ 'a.txt': '' });
  const inProject = ['.env', 'private/a.txt', 'deploy_key', 'out/a.txt'];
  const expected = ['.env hidden', 'private/a.txt hidden', 'out/a.txt link'];
  const files = { '.env': '', 'private/a.txt': '', deploy_key: '-----BEGIN PRIVATE KEY-----' };
  assert.deepEqual(judge(inProject, { files, links: { out: outside } }), expected);
  assert.deepEqual(judge(inProject, { links: { out: `${outside}/absent` } }), expected);
  const paths = [
    `${outside}/a.txt`,
    `${outside}/absent.txt`,
    `../${basename(outside)}/a.txt`,
    '../absent/a.txt',
    '~/absent/a.txt',
  ];
  assert.deepEqual(
    judge(paths),
    paths.map((path) => `${path} outside`),
  );
  // The operator is told only of what is there.
  const told = judge([...paths, ...inProject], { files: { deploy_key: files.deploy_key }, mayProbeHost: true });
  assert.deepEqual(told, [`${paths[0]} outside`, `${paths[2]} outside`, 'deploy_key hidden']);
});

test('a discarded file is output if the call or its result names it, or if nothing else was saved', () => {
  const paths = ['/tmp/a.png', '/tmp/out/b.png', '/tmp/out/c.png', '/tmp/run.lock', '/home/skill/.tool/settings.json'];
  const files = [...paths.map((path) => ({ path, isPrivate: false })), { path: '/tmp/tmpx1/d.png', isPrivate: true }];
  const select = (text, hasNoOtherFiles = false) =>
    selectOutput(files, { request: [text], response: [], saved: [], hasNoOtherFiles }, '/tmp/project');
  assert.deepEqual(select('wrote /tmp/project/e.png and /tmp/a.png.bak'), []);
  assert.deepEqual(select('', true), paths.slice(0, 3));
  assert.deepEqual(select('--out=$TMPDIR/out ../a.png'), ['/tmp/a.png', '/tmp/out/']);
  assert.deepEqual(select('See ~/.tool/settings.json and file:///tmp/tmpx1/d.png.'), [paths[4], '/tmp/tmpx1/d.png']);
});

test('the listing of temp folders is bounded, however many entries they have', () => {
  const entries = Array.from({ length: 100 }, (_, index) => ({
    name: `n${index}`,
    kind: index % 2 ? 'file' : 'directory',
    mode: 0o755,
  }));
  assert.equal(listDiscardedFiles({ dirs: ['/tmp'], excluded: [] }, () => entries).length, MAX_DISCARDED_FILES);
});
