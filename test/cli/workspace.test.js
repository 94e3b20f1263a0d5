/** Tests what the command line prints for a workspace and a dry run, by running the commands that it prints. */
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { formatFileList } from '../../src/cli/format-changes.ts';
import { Project } from '../docs/project.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, script } from '../support/sandbox.js';

const EDIT = script('require("fs").appendFileSync("a.txt", "two\\x1b[2J\\n"); console.log("done")', 'edit.cjs');
const DIFF = /^--- a\/a\.txt\n\+\+\+ b\/a\.txt\n@@ .*\n one\n\+two\\u001b\[2J$/m;

test("a terminal's result ends with the changes, and with a command that applies or undoes them", async () => {
  const project = new Project({ 'a.txt': 'one\n' });
  const exec = `sandbox exec ${EDIT} --workspace . --state '${join(folder(), 'my state')}'`;
  const screen = async (command) => (await project.terminal(command)).replaceAll('\r\n', '\n');
  const runLastLine = (text) => project.sh(/\nTo (?:apply|undo): (.*)\n$/.exec(text)[1]);
  const read = () => readFileSync(join(project.cwd, 'a.txt'), 'utf8');

  const dryRun = await screen(`${exec} --dry-run`);
  assert.match(dryRun, DIFF);
  assert.match(dryRun, /\nsuccess · .*\nDry run, so nothing was saved:\n {2}modified a\.txt \(12 bytes\)\nTo apply: /);
  assert.equal(read(), 'one\n');
  const applied = await runLastLine(dryRun);
  assert.match(read(), /two/);
  assert.match(await runLastLine(applied), /^Undid .*\n {2}restored a\.txt\n$/);

  for (const flags of ['', '--raw --stdin /dev/null']) {
    const text = await screen(`${exec} ${flags}`);
    assert.ok(text.includes(`\nSaved in ${project.cwd}:\n  modified a.txt (12 bytes)\nTo undo: `), text);
    await runLastLine(text);
    assert.equal(read(), 'one\n');
  }
});

test('with --raw and no terminal, an edit is silent, and a dry run shows its diff on stderr', async () => {
  const cwd = folder({ 'a.txt': 'one\n' });
  for (const flags of [
    ['--workspace', '.'],
    ['--file', 'a.txt', '--out', '.'],
  ]) {
    const { code, stdout, stderr } = await cli(['exec', EDIT, '--raw', '--dry-run', ...flags], { cwd });
    assert.deepEqual([code, stdout], [0, 'done\n']);
    assert.match(stderr, DIFF);
    assert.match(stderr, /\nTo apply: sandbox changes apply \S+\n$/);
  }
  const { stdout, stderr } = await cli(['exec', EDIT, '--raw', '--workspace', '.'], { cwd });
  assert.deepEqual([stdout, stderr], ['done\n', '']);
});

test('a skill that the policy keeps out of the workspace leaves no output in it, and explain says so', async () => {
  const [cwd, policy] = [folder(), policyFile('workspace: {access: none, hide: [private]}')];
  const { outDir } = (await cli(['exec', EDIT, '--workspace', '.', '--policy', policy], { cwd })).json.meta;
  assert.deepEqual([readdirSync(cwd), readdirSync(outDir)], [[], ['a.txt']]);
  rmSync(outDir, { recursive: true });
  const { stdout } = await cli(['policy', 'explain', EDIT, '--policy', policy]);
  assert.match(stdout, /^Workspace +access: none.*\nAlso hidden +private$/m);
});

test('flags that contradict a workspace or a dry run are refused with the way round', async () => {
  for (const [args, expected] of [
    [['exec', EDIT, '--workspace', '.', '--no-out'], /pass --dry-run instead/],
    [['exec', EDIT, '--dry-run', '--no-out'], /Leave out --no-out/],
    [['exec', EDIT, '--workspace', '.', '--workspace', '..'], /more than once/],
    [['review', EDIT, '--workspace', '.'], /sample files with --file/],
    [['test', EDIT, '--workspace', '.'], /examples cannot have a workspace/],
  ]) {
    const { code, stdout, stderr } = await cli(args);
    assert.equal(code, 2);
    assert.match(stdout + stderr, expected);
  }
});

test("git's plain data is summed up in one line, but its hooks and configuration are listed", () => {
  const data = ['.git/index', '.git/HEAD', 'lib/.git/objects/ab/cd', '../main/.git/worktrees/w/logs/HEAD'];
  const others = ['.git/config', '.git/hooks/pre-commit', '.git/modules/lib/config', 'a.git/objects/b', 'objects/a'];
  const files = [...data, ...others].map((path) => ({ path, change: 'deleted' }));
  const lines = [...others.map((path) => `deleted  ${path}`), "git's own data (4 files)"];
  assert.equal(formatFileList('Saved:', files), `Saved:\n${lines.map((line) => `  ${line}\n`).join('')}`);
  const many = Array.from({ length: 25 }, (_, n) => ({
    path: `${n}`,
    bytes: 0,
    change: n < 22 ? 'created' : 'deleted',
  }));
  assert.match(formatFileList('Saved:', many), /and 5 more \(2 created, 3 deleted\)\n$/);
});
