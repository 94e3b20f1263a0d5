/** The shared shell parser: which commands it finds in a text, and how it bears hostile text. */
import assert from 'node:assert/strict';
import test from 'node:test';
import { parseShell } from '../../src/shell/parse.ts';
import { findProgram } from '../../src/shell/programs.ts';

const listCommands = (text) =>
  parseShell(text)
    .filter(({ words }) => words.length > 0)
    .map(({ words }) => words.map(({ value }) => value).join('|'));

test('commands are found in pipes, lists, subshells, substitutions, functions and nested shells', () => {
  const cases = {
    'a "b c" d\\ e | f && (g; h) || i &': ['a|b c|d e', 'f', 'g', 'h', 'i'],
    'a "$(b 1)" <(c) `d`': ['b|1', 'c', 'd', 'a|$(b 1)|<(c)|`d`'],
    'f() { a; }; if b; then c; fi; for x in 1; do d; done': ['a', 'b', 'c', 'd'],
    'timeout 5 bash -ec \'a "1 2"; b\'': ['timeout|5|bash|-ec|a "1 2"; b', 'a|1 2', 'b'],
    'sh <<EOF\na\nEOF\npython3 - <<EOF\nb\nEOF': ['sh', 'a', 'python3|-'],
    'a; if then': ['a'],
  };
  for (const [text, expected] of Object.entries(cases)) assert.deepEqual(listCommands(text), expected, text);
});

test('a command has its assignments, redirections and here-document, and says whether it is conditional', () => {
  const [first, second] = parseShell("A='1 2' run $B > out <<'EOF'\nbody $C\nEOF\nif x; then y; fi");
  assert.deepEqual(
    [first.assignments[0].name, first.assignments[0].value.value, first.redirects[0].target.value, first.stdin.value],
    ['A', '1 2', 'out', 'body $C\n'],
  );
  assert.deepEqual(
    first.words.map(({ isLiteral }) => isLiteral),
    [true, false],
  );
  assert.deepEqual([first.isConditional, second.isConditional], [false, true]);
});

test('the program is found past launchers, interpreters and their options', () => {
  const cases = {
    'env A=1 timeout 5s python3.12 -u -W ignore a.py b.py': 'file a.py',
    'uv run --with pillow --python 3.12 a.py': 'file a.py',
    'npx -y bun@1 run a.ts': 'file a.ts',
    'npx eslint a.js': 'file eslint',
    'uv pip install a': 'file pip',
    'uv run python -m a.b c': 'module a.b',
    'bash -euo pipefail a.sh': 'file a.sh',
    'node -e 1': 'code 1',
    'python3 - a': 'stdin -',
  };
  for (const [text, expected] of Object.entries(cases)) {
    const { kind, index } = findProgram(text.split(' '));
    assert.equal(`${kind} ${text.split(' ')[index]}`, expected, text);
  }
});

test('deeply nested or oversized text neither throws nor hangs', () => {
  for (const unit of ['$(', '$((', '((', '(', '${a:-', '"$(', '{ ', '`', '{a,', 'eval ', '[[ ( ', '1+', 'a|', '<<a '])
    assert.equal(parseShell(`first\n${unit.repeat(10_000)}`)[0].words[0].value, 'first', unit);
  assert.deepEqual(parseShell('a;'.repeat(100_000)), []);
});
