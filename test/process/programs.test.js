/** Runs Python scripts, shell scripts and commands on a process backend. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { python, shell, processTest as test } from '../support/engine.js';
import { folder, openSandbox, ROOT, script } from '../support/sandbox.js';

const sandbox = await openSandbox();

test('stdout and stderr arrive separately and without framing bytes, and stdin reaches the skill', async () => {
  assert.deepEqual((await shell('printf hi; printf ho >&2')).meta.logs, { stdout: 'hi', stderr: 'ho' });
  assert.equal((await shell('cat', { stdin: 'x' })).data, 'x');
  assert.equal((await shell('cat')).data, null);
});

test('process substitution, /dev/stdin, /dev/stdout and broken pipes work in a shell', async () => {
  const { meta } = await shell(
    'exec > >(tee /tmp/log); cat /dev/stdin > /dev/stdout; echo ho > /dev/stderr; yes | head -1; exec >&-; wait $!',
    { stdin: 'hi\n' },
  );
  assert.deepEqual(meta.logs, { stdout: 'hi\ny\n', stderr: 'ho\n' });
});

test('a Python program gets its input as its argument and on stdin', async () => {
  const { data } = await python(
    'import json, sys; print(json.dumps([json.loads(sys.argv[1]), json.load(sys.stdin)]))',
    { input: { a: 'é' } },
  );
  assert.deepEqual(data, [{ a: 'é' }, { a: 'é' }]);
});

test('a traceback with an empty stdout is an error that names the cause', async () => {
  const { error, meta } = await python('{}["key"]');
  assert.deepEqual([error.code, meta.exitCode], ['SKILL_ERROR', 1]);
  assert.match(error.message, /KeyError: 'key'$/);
  assert.equal((await shell('kill -TERM $$')).meta.exitCode, 143);
});

test('"form: function" makes a function of a Python file\'s run', async () => {
  const call = (code) =>
    sandbox.exec(folder({ 'skill.yaml': 'form: function', 'main.py': code, 'two.py': 'N = 2' }), { input: { n: 3 } });
  const guarded =
    'from two import N\nasync def run(input):\n  print("log")\n  return input["n"] * N\nif __name__ == "__main__": raise SystemExit(9)';
  const { data, meta } = await call(guarded);
  assert.deepEqual([data, meta.logs.stdout], [6, 'log\n']);
  const { error } = await call('def run(input):\n  raise ValueError("bad")');
  assert.deepEqual([error.message, /main\.py", line 2/.test(error.details.stack)], ['ValueError: bad', true]);
  assert.equal((await call('def run(input): return float("nan")')).error.code, 'INVALID_OUTPUT');
  assert.equal((await call('x = 1')).error.code, 'INVALID_SKILL');
});

test('a Python script can import from its own folder and from the top of the skill, and read data files', async () => {
  const skill = folder({
    'SKILL.md': '---\nname: a\n---',
    'assets/n.txt': '3',
    'scripts/near.py': 'N = 1',
    'scripts/far.py': 'N = 2',
    'scripts/sum.py':
      'import near, pathlib\nfrom scripts import far\nprint(near.N + far.N + int((pathlib.Path(__file__).parent.parent / "assets/n.txt").read_text()))',
  });
  assert.equal((await sandbox.exec(join(skill, 'scripts/sum.py'))).data, 6);
});

test('a command can name scripts by relative path or by {baseDir}', async () => {
  const skill = folder({
    'SKILL.md': '---\nname: a\nparameters: {id: {required: true}}\n---',
    'scripts/a.py': 'print("ran")',
    'scripts/b': '#!/bin/sh\necho b',
  });
  chmodSync(join(skill, 'scripts/b'), 0o755);
  const command =
    'python scripts/a.py > out.txt && python3 {baseDir}/scripts/a.py && ./scripts/b && jq -n --arg a "$1" \'$a\'';
  const outDir = folder();
  const { data, meta } = await sandbox.exec(skill, { command, args: ['$(id)'], outDir });
  assert.deepEqual(
    [data, meta.warnings, readFileSync(join(outDir, 'out.txt'), 'utf8')],
    ['ran\nb\n"$(id)"\n', [], 'ran\n'],
  );
});

test("a command can name a skill's folder, and still make one of that name", async () => {
  const skill = folder({ 'SKILL.md': '---\nname: a\n---', 'scripts/a.py': 'print(1)', 'assets/a': '', 'out/a': '' });
  const commands = [
    'cd scripts && python a.py',
    'python scripts/*.py',
    'ls ./assets/ | wc -l',
    'mkdir out && cd out && touch b && ls | wc -l',
    'install -D /dev/null assets/new.png && ls assets | wc -l',
    'cp assets/a assets/new.png && cd assets && ls | wc -l',
    'mkdir -p assets && cat assets/a && echo 1',
  ];
  for (const command of commands) assert.equal((await sandbox.exec(skill, { command })).data, 1, command);
});

test('an edit in place comes back, even one that leaves the size and the times as they were', async () => {
  const files = ['timed', 'mapped', 'same'].map((name) => script('aaaa', name));
  const code = `import mmap, os
was = os.stat("timed")
with open("timed", "r+") as file: file.write("bbbb")
os.utime("timed", ns=(was.st_atime_ns, was.st_mtime_ns))
mapped = mmap.mmap(os.open("mapped", os.O_RDWR), 0)
mapped[:] = mapped[:].upper()`;
  const { meta } = await python(code, { files, outDir: folder() });
  assert.deepEqual(
    meta.files.map(({ path }) => path),
    ['mapped', 'timed'],
  );
});

test('--raw ends quietly when its reader has gone', async () => {
  const slow = script('while [ $SECONDS -lt 20 ]; do echo y; sleep 0.1; done; echo ran on >&2', 'a.sh');
  const child = spawn(process.execPath, [join(ROOT, 'bin/sandbox.js'), 'exec', slow, '--raw'], { cwd: folder() });
  child.stdout.once('data', () => child.stdout.destroy());
  const [[code], stderr] = await Promise.all([once(child, 'exit'), child.stderr.toArray()]);
  assert.deepEqual([code, stderr.join('')], [141, '']);
});

test('a shebang selects the interpreter by name, whatever its path', async () => {
  const lines = {
    '#!/opt/homebrew/bin/python3.12': 'print(1)',
    '#!/usr/bin/env -S uv run --script': 'print(1)',
    '#!/bin/sh': '[[ 1 ]] && echo 1',
    '#!/usr/bin/perl -w': 'print 1',
  };
  for (const [line, code] of Object.entries(lines))
    assert.equal((await sandbox.exec(script(`${line}\n${code}`, 'tool'))).data, 1, line);
});

test('JavaScript that the isolate cannot run goes to a process backend by itself', async (backend) => {
  const { data, meta } = await sandbox.exec(
    script('import { execSync } from "node:child_process"; export default () => String(execSync("echo hi"))'),
  );
  assert.deepEqual([data, meta.backend], ['hi\n', backend]);
});

test('Python and shell scripts run with a BOM and CRLF', async () => {
  assert.equal((await python('\uFEFF#!/usr/bin/env python3\r\nif 1:\r\n  print(1)\r\n')).data, 1);
  assert.equal((await shell('set -e\r\necho 1\r\nexit 0\r\n')).data, 1);
});

test('a missing module or program is MISSING_DEPENDENCY, with the fix', async () => {
  const withoutInference = await openSandbox({ policy: { dependencies: { infer: false } } });
  const python = (code) => withoutInference.exec(script(code, 'skill.py'));
  const cases = [
    ['nonesuch', /requirements\.txt.*sandbox prepare.*same --policy/, await python('import nonesuch.inner')],
    ['absent', /Python or npm/, await python('import subprocess; subprocess.run(["absent"])')],
    ['json.newer', /requirements\.txt/, await python('import json.newer')],
    ['near', /option `root`/, await python('import near')],
    ['absent', /Python or npm/, await shell('absent -i a')],
    ['absent', /Python or npm/, await shell('exec absent')],
    ['absent', /Python or npm/, await shell('sh -c absent')],
    ['extra', /requirements\.txt/, await python('try: import extra\nexcept ImportError: raise ImportError("Get it")')],
    ['absent', /Python or npm/, await sandbox.exec(script('#!/usr/bin/env absent\nputs 1', 'a.rb'))],
  ];
  for (const [name, hint, { error }] of cases) {
    assert.deepEqual([error.code, error.details.missing], ['MISSING_DEPENDENCY', name]);
    assert.match(error.hint, hint);
  }
  assert.equal((await shell('absent -i a || echo coped')).status, 'success');
});

test('error text that only resembles a missing dependency gives SKILL_ERROR', async (backend) => {
  const optional = 'try { require("fast" + "er") } catch ({ message }) { console.error(message) }';
  const results = [
    await shell('echo "order 4711: not found" >&2; exit 1'),
    await shell('echo "a.csv: line 3: sku: not found" >&2; exit 1'),
    await python(
      'import sys\ntry: import faster\nexcept ImportError as e: print(e, file=sys.stderr)\nraise ValueError(7)',
    ),
    await sandbox.exec(script(`${optional}; throw new RangeError("bad row")`), { backend }),
  ];
  for (const { error } of results) assert.equal(error.code, 'SKILL_ERROR', error.message);
});

test('the resources of the agent do not count against the limits of the skill', async () => {
  const { data, error } = await shell('echo hi', {
    limits: { memory: '8MB', processes: 1, cpu: '100ms', disk: 0, files: 0 },
  });
  assert.deepEqual([data, error], ['hi\n', null]);
  assert.equal((await python('print(len(b"x" * 100_000_000))', { limits: { memory: '128MB' } })).data, 1e8);
});
