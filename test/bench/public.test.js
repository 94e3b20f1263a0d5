/** Checks that the benchmark of public skills counts a skill only when it should, on skills that are written here. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeFiles } from '../../bench/public/cases.js';
import { difference } from '../../bench/public/result.js';
import { documentedCommands, drawSkills } from '../../bench/public/skills.js';

const BENCH = join(import.meta.dirname, '../../bench/main.js');
const newFolder = () => mkdtempDisposableSync(join(tmpdir(), 'sandbox-test-'));

test('the documented commands run a script, and are neither mentions of it nor requests for help', () => {
  using folder = newFolder();
  const commands = [
    'python3 {baseDir}/scripts/a.py \\\n  --in a.csv',
    'cat <<END | python3 scripts/a.py\n1\nEND',
    './scripts/a.py',
  ];
  const block = [
    'scripts/a.py   # counts rows',
    'python3 scripts/a.py --help',
    'python3 b.py',
    ...commands.slice(0, 2),
  ];
  const manual = `See \`scripts/a.py\`.\n\`\`\`sh\n${block.join('\n')}\n\`\`\`\nOr run \`${commands[2]}\`.\n`;
  writeFiles(folder.path, { 'SKILL.md': manual.replaceAll('\n', '\r\n'), 'scripts/a.py': '' });
  const [skill] = drawSkills([folder.path], '1');
  assert.deepEqual(
    documentedCommands(skill).map(({ text }) => text),
    commands,
  );
});

test('results differ by their exit code, their stdout, or a file that is changed, missing or extra', () => {
  const expected = { exit: 0, stdout: 'a\nb\n', stderr: '', files: new Map([['a.txt', '1']]) };
  const differenceWith = (changes) => difference(expected, { ...expected, ...changes });
  assert.equal(differenceWith({ stderr: 'progress' }), undefined);
  assert.match(differenceWith({ exit: 1 }), /^exit code 1/);
  assert.equal(differenceWith({ stdout: 'a\nc\n' }), 'stdout has "c" for "b"');
  assert.equal(differenceWith({ files: new Map([['a.txt', '2']]) }), 'a.txt has "2" for "1"');
  assert.match(differenceWith({ files: new Map() }), /^a.txt is missing/);
  assert.equal(differenceWith({ files: new Map([...expected.files, ['b.txt', '']]) }), 'b.txt is extra');
});

test('a skill counts only if it was read and its direct run does the same real work twice', () => {
  using folder = newFolder();
  const hostFile = join(folder.path, 'written');
  const skills = {
    copies: ['same', 'cp in.txt out.txt; date -u +%FT%T'],
    'prints-path': ['different', 'echo $PATH'],
    fails: ['no oracle', 'echo broken; exit 1'],
    usage: ['no oracle', 'echo Usage: run.sh FILE'],
    random: ['no oracle', 'cat /proc/sys/kernel/random/uuid'],
    'writes-host': ['no oracle', `touch ${hostFile} && echo written`],
    'finds-network': ['no oracle', "tail -n +3 /proc/net/dev | grep -v 'lo:' | grep -E 'eth|en|wl'"],
    unknown: ['unread', 'echo hello'],
  };
  for (const [name, [, script]] of Object.entries(skills)) {
    const manual = `---\nname: ${name}\ndescription: A test.\n---\nRun \`bash scripts/run.sh\`.\n`;
    writeFiles(join(folder.path, name), { 'SKILL.md': manual, 'scripts/run.sh': script });
  }
  const cases = drawSkills([folder.path], '1')
    .filter(({ name }) => name !== 'unknown')
    .map(({ name, digest }) => ({ name, digest, files: { 'in.txt': 'cargo' } }));
  writeFiles(folder.path, { 'cases.yaml': { cases } });

  const env = { ...process.env, BENCH_CORPUS: folder.path, BENCH_CASES: join(folder.path, 'cases.yaml') };
  const { stdout, stderr } = spawnSync(process.execPath, [BENCH, 'public'], { env, encoding: 'utf8' });
  for (const [name, [outcome]] of Object.entries(skills)) {
    assert.ok(stdout.includes(`\n${outcome}: "${name}"`), `${name}\n${stdout}${stderr}`);
  }
  assert.match(stdout, /at least 90 +\| 50\.0 /);
  assert.equal(existsSync(hostFile), false);
});
