/** Commands and scripts run as a skill's instructions write them. test/shell/ has the rules for each kind of path. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { processTest, shell } from '../support/engine.js';
import { cli, folder, openSandbox, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const sandbox = await openSandbox();

/** A skill whose folder is named `demo-dir`, and whose manifest says `demo`. No file has a run bit. */
function demo(files) {
  const entries = Object.entries({ 'SKILL.md': '---\nname: demo\n---', ...files });
  return join(folder(Object.fromEntries(entries.map(([path, content]) => [`demo-dir/${path}`, content]))), 'demo-dir');
}

async function outputOf(skill, options) {
  const { error, meta } = await sandbox.exec(skill, options);
  assert.equal(error, null, error?.message);
  return meta.logs.stdout;
}

processTest(
  "a command finds the skill's folder by any usual name, and nothing is added to the working directory",
  async () => {
    const skill = demo({ 'scripts/a.py': 'print("a", end="")', 'scripts/b.sh': 'printf b' });
    const names = `{baseDir} $SKILL_DIR \${CLAUDE_SKILL_DIR} $CLAUDE_PLUGIN_ROOT/skills/demo skills/demo-dir
    ~/.claude/skills/demo <skill-dir> . ${skill}`.split(/\s+/);
    const command = `${names.map((name) => `python3 ${name}/scripts/a.py`).join(' && ')}
    python -m scripts.a; (cd scripts && python a.py); python scripts/*.py
    bash "$(find ~/.claude -path '*/scripts/b.sh')"; ls -A; printf %s "$1"`;
    assert.equal(await outputOf(skill, { command, args: ['$(id)'] }), `${'a'.repeat(names.length + 3)}b$(id)`);
  },
);

processTest("the skill's scripts run on the user's files, even where both have the same paths", async () => {
  const skill = demo({
    'scripts/hi.sh': 'echo skill',
    'scripts/upper.py': 'import sys\nopen(sys.argv[2], "w").write(open(sys.argv[1]).read().upper())\nprint("done")',
    'data.csv': 'sample\n',
    'notes.txt': 'sample\n',
    'assets/a': 'asset\n',
  });
  const user = folder({ 'scripts/mine.sh': 'echo user', 'scripts/__init__.py': '', 'data.csv': 'mine\n' });
  const command = `scripts/hi.sh; bash scripts/mine.sh; cat notes.txt; python -m scripts.upper data.csv b.txt
    python -c 'open("notes" + ".txt", "w").write("new\\n")'; cat notes.txt; cp assets/a assets/b
    cd {baseDir} && python scripts/upper.py data.csv upper.csv > log.txt
    python scripts/upper.py data.csv ./bare > /dev/null`;
  const outDir = folder();
  const files = readdirSync(user).map((name) => join(user, name));
  assert.equal(await outputOf(skill, { command, files, outDir }), 'skill\nuser\nsample\ndone\nnew\n');
  assert.deepEqual(
    ['upper.csv', 'log.txt', 'assets/b', 'bare'].map((path) => readFileSync(join(outDir, path), 'utf8')),
    ['MINE\n', 'done\n', 'asset\n', 'MINE\n'],
  );
});

processTest('git sees a clean repository, and commits under a neutral identity unless one is set', async () => {
  const repository = folder({ a: '1' });
  symlinkSync('a', join(repository, 'link'));
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=U', '-c', 'user.email=u@u.test', ...args], { cwd: repository });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'first'],
  ])
    git(...args);
  const skill = demo({ 'scripts/status.sh': 'git status --short' });
  const command = `commit() { git commit -q --allow-empty -m scripts/status.sh; git log -1 --format='%an <%ae> %s'; }
    scripts/status.sh; commit; git config --global user.name Own; commit; git config user.email r@r.test; commit`;
  const { meta } = (await cli(['exec', skill, '--file', '.', '--command', command], { cwd: repository })).json;
  const authors = ['Skill <skill@sandbox.invalid>', 'Own <skill@sandbox.invalid>', 'Own <r@r.test>'];
  assert.equal(meta.logs.stdout, authors.map((author) => `${author} scripts/status.sh\n`).join(''));
});

processTest('scripts run with no run bit, with CRLF or a BOM, and with the shebang of another machine', async () => {
  const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  const skill = demo({
    'scripts/a.sh': windows(
      '#!/bin/sh\nset -e\nhere=$(dirname "$0")\n. "$here/lib.sh"\n"$here/b.sh"\n"$here/c.py"\n"$here/d"\nscripts/b.sh\ngreet\n',
    ),
    'scripts/lib.sh': windows('greet() {\n  [[ 1 ]] && echo lib\n}\n'),
    'scripts/b.sh': '#!/usr/bin/env bash -e\necho b\r\n',
    'scripts/c.py': windows('#!/opt/homebrew/bin/python3.99 -u\nprint("c")\n'),
    'scripts/d': windows('#!/usr/local/nowhere/node\nconsole.log("d")\n'),
  });
  const expected = 'b\nc\nd\nb\nlib\n';
  assert.equal(await outputOf(join(skill, 'scripts/a.sh')), expected);
  assert.equal(await outputOf(skill, { command: './scripts/a.sh' }), expected);
});

processTest("chmod +x succeeds on the skill's files, and still works on the user's", async () => {
  const skill = demo({ 'scripts/a.sh': 'set -e; chmod 755 "$(dirname "$0")"/*; echo a' });
  const command = 'echo echo b > b; chmod +x scripts/a.sh b && scripts/a.sh && ./b && ! chmod +x missing';
  assert.equal(await outputOf(skill, { command }), 'a\nb\n');
});

processTest('data files keep their bytes', async () => {
  const files = { 'rows.csv': '\uFEFFa\r\n', 'assets/hook.sh': '#!/bin/sh\r\n', 'scripts/a.py': 's = """\r\n"""\r\n' };
  const outDir = folder();
  await outputOf(demo(files), { command: 'cp -r {baseDir}/. .', outDir });
  for (const [path, content] of Object.entries(files)) assert.equal(readFileSync(join(outDir, path), 'utf8'), content);
});

const FINDS_ITSELF = `const { readFileSync } = require('node:fs');
const { SKILL_DIR, CLAUDE_SKILL_DIR, CLAUDE_PLUGIN_ROOT, CODEX_HOME } = process.env;
const dirs = [SKILL_DIR, CLAUDE_SKILL_DIR, CLAUDE_PLUGIN_ROOT, CLAUDE_PLUGIN_ROOT + '/skills/demo-dir', CODEX_HOME + '/skills/demo'];
console.log(dirs.map((dir) => readFileSync(dir + '/lib/a.txt') + require(dir + '/lib/b.js')).join(' '));`;
const findsItself = async (backend) => {
  const skill = demo({ 'index.js': FINDS_ITSELF, 'lib/a.txt': 'a', 'lib/b.js': 'module.exports = "b"' });
  assert.equal(await outputOf(skill, { backend }), 'ab ab ab ab ab\n');
};
processTest("a script finds its folder through an agent's variables", findsItself);
test("a script in the isolate finds its folder through an agent's variables", () => findsItself('isolate'));

test("a skill that is its plugin's root can copy a folder from there", async () => {
  const skill = demo({ 'main.sh': 'cp -r "$CLAUDE_PLUGIN_ROOT/assets" copy; find copy -type f', 'assets/a': '' });
  assert.equal(await outputOf(skill), 'copy/a\n');
});

processTest('a Python function can use multiprocessing with a function of its own file', async () => {
  const code = `import dataclasses, multiprocessing
@dataclasses.dataclass
class Square:
    area: "int"
def square(n): return Square(n * n)
def run(input):
    results = {}
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            results[method] = [each.area for each in pool.map(square, [2, 3])]
    return results`;
  const skill = folder({ 'skill.yaml': 'form: function\nentry: my.skill.py', 'my.skill.py': code });
  const { data, error, meta } = await sandbox.exec(skill, { limits: { memory: '512MB' } });
  assert.deepEqual([error, data, meta.warnings], [null, { fork: [4, 9], spawn: [4, 9], forkserver: [4, 9] }, []]);
});

processTest(
  "a script's own loopback port is refused until it listens, while a port of the host stays reachable",
  async (backend) => {
    const { url, host } = await serve((_request, response) => response.end('host'));
    const code = `import { execSync } from 'node:child_process';
import { createServer } from 'node:http';
const get = (url) => fetch(url).then(async (response) => response.status + await response.text(), () => 'refused');
console.log(await get('http://localhost:8123/'), String(execSync('curl -s localhost:8123 || echo refused')).trim());
await new Promise((resolve) => createServer((_, response) => response.end('own')).listen(8123, resolve).unref());
console.log(await get('http://localhost:8123/'), await get('${url}'));
process.exit(3);`;
    const { error, meta } = await sandbox.exec(script(code, 'a.mjs'), { backend, allowHosts: [host] });
    assert.deepEqual(
      [meta.logs.stdout, meta.denials, error.code],
      ['refused refused\n200own 200host\n', [], 'SKILL_ERROR'],
    );
  },
);

processTest(
  'a port of the host that is not allowed stays a denial, whichever other port the skill serves',
  async () => {
    const { url, seen } = await serve((_request, response) => response.end());
    const code = `curl -s ${url}; python3 -m http.server 8124 2> /dev/null &
    until curl -s localhost:8124 > /dev/null; do sleep 0.1; done; kill $!; exit 1`;
    const { meta } = await shell(code);
    assert.deepEqual([meta.denials.map(({ target }) => new URL(target).port), seen], [[new URL(url).port], []]);
  },
);
