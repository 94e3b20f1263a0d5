import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { parse } from 'yaml';
import { formatTestsAsJunit } from '../../src/quality/formats/junit.ts';
import { formatTestsAsTap } from '../../src/quality/formats/tap.ts';
import { formatLintAsText, formatTestsAsText } from '../../src/quality/formats/text.ts';

const HOSTILE = 'a\\# TODO\nok 9\r\x1b[2J\0\u202e\ud800\uffff]]><b c="&">\n  ... {';
const oneCase = (name, ...problems) => ({
  name,
  passed: !problems.length,
  durationMs: 12.4,
  problems,
  executionId: 'e1',
});
const reportsWith = (name, problem) => [
  { skill: 'demo', cases: [oneCase('good'), oneCase(name, problem)] },
  { skill: 'bare', cases: [] },
];
const [plain, hostile] = [reportsWith('bad', 'data: expected 1, got 2'), reportsWith(HOSTILE, HOSTILE)];

test('the text lists each case, its problems and the totals', () => {
  assert.deepEqual(formatTestsAsText(plain).split('\n'), [
    'pass  demo: good (12 ms)',
    'FAIL  demo: bad (12 ms)',
    '      data: expected 1, got 2',
    'skip  bare: no examples',
    '',
    '1 passed, 1 failed, 1 skipped',
    '',
  ]);
});

test("a skill's text adds no line and no control character to any format", () => {
  for (const format of [formatTestsAsText, formatTestsAsTap, formatTestsAsJunit]) {
    assert.equal(format(hostile).split('\n').length, format(plain).split('\n').length);
    assert.doesNotMatch(format(hostile), /(?!\n)[\p{Cc}\p{Cf}]/u);
  }
});

test("TAP has a plan, skips and YAML diagnostics, and a test's name cannot inject a directive", () => {
  const lines = formatTestsAsTap(hostile).trimEnd().split('\n');
  assert.deepEqual(lines.slice(0, 3), ['TAP version 13', '1..3', 'ok 1 - demo: good']);
  assert.match(lines[3], /^not ok 2 - demo: (\\[\\#]|[^\\#{])+$/);
  assert.match(parse(lines.slice(5, -2).join('\n')).message, /^a\\# TODO\\nok 9/);
  assert.equal(lines.at(-1), 'ok 3 - bare # SKIP no examples');
});

test('JUnit is well-formed, and counts failures and skips', () => {
  const program = `
import json, sys, xml.etree.ElementTree as tree
print(json.dumps([[node.tag, node.attrib] for node in tree.parse(sys.stdin.buffer).iter()]))`;
  const nodes = JSON.parse(execFileSync('python3', ['-c', program], { input: formatTestsAsJunit(hostile) }));
  assert.equal(
    nodes.map(([tag]) => tag).join(' '),
    'testsuites testsuite testcase testcase failure testsuite testcase skipped',
  );
  assert.deepEqual(nodes[0][1], { tests: '3', failures: '1', errors: '0', skipped: '1', time: '0.025' });
  assert.ok(nodes[3][1].name.includes(']]><b c="&">'));
});

test('lint output lists only skills with problems, and escapes their text', () => {
  const problems = [{ rule: 'name', severity: 'error', message: 'a\nb\x1b', hint: 'Do this.' }];
  const reports = [
    { skill: 'clean', path: 'c', problems: [] },
    { skill: 'demo', path: 'd', problems },
  ];
  const expected = 'demo (d)\n  error    name: a\\nb\\u001b\n           Do this.\n\n2 skills: 1 error, 0 warnings\n';
  assert.equal(formatLintAsText(reports), expected);
});
