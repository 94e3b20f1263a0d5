import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runExamples } from '../../src/quality/examples.ts';
import { findMismatches } from '../../src/quality/match.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder, openSandbox, script } from '../support/sandbox.js';

const sandbox = await openSandbox();
const ECHO = 'export default (input) => { if (input.fail) throw new Error("as asked"); return input; }';

const testAt = async (path) =>
  runExamples(await new SkillLoader().load(path), (options) => sandbox.exec(path, options));
const below = (examples) =>
  Object.fromEntries(Object.entries(examples).map(([name, text]) => [`examples/${name}`, text]));
const testWith = (examples, code = ECHO) =>
  testAt(folder({ 'skill.yaml': 'name: demo', 'index.js': code, ...below(examples) }));
const problemsOf = ({ cases }) => Object.fromEntries(cases.map(({ name, problems }) => [name, problems.join('\n')]));
const differences = (expected, actual) => [...findMismatches(expected, actual, 'data')];

test('a report names the skill, and the call of each case', async () => {
  const report = await testWith({
    'a.json': '{"n": 1}',
    'b.json': '{"n": 2}',
    'b.expected.json': '{"data": {"n": 3}}',
  });
  assert.partialDeepStrictEqual(report, { skill: 'demo', passed: false, cases: [{ passed: true }, { passed: false }] });
  assert.deepEqual(problemsOf(report), { a: '', b: 'data.n: expected 3, got 2' });
  assert.match(report.digest, /^sha256:/);
  assert.ok(report.cases.every(({ executionId, durationMs }) => executionId && durationMs > 0));
});

test('a call must succeed, unless a status or an error is expected', async () => {
  const inputs = Object.fromEntries(['none', 'meta', 'status', 'error'].map((name) => [`${name}.json`, '{"fail": 1}']));
  const { none, meta, status, error } = problemsOf(
    await testWith({
      ...inputs,
      'meta.expected.json': '{"meta": {"skill": "demo"}}',
      'status.expected.json': '{"status": "error"}',
      'error.expected.json': '{"error": {"code": "SKILL_ERROR"}}',
    }),
  );
  for (const text of [none, meta])
    assert.match(text, /SKILL_ERROR: .*as asked.*status: expected "success", got "error"/s);
  assert.deepEqual([status, error], ['', '']);
});

test('the other files in examples/ are copied to the working directory', async () => {
  const code = `import { readFileSync as read } from 'node:fs'; export default () => read('a.txt') + read('in/b.json')`;
  const files = { 'a.txt': 'x', 'in/b.json': 'y', 'a.json': '{}', 'a.expected.json': '{"data": "xy"}' };
  assert.deepEqual(problemsOf(await testWith(files, code)), { a: '' });
});

test('a BOM, CRLF and capital extensions are read', async () => {
  const report = await testWith({ 'a.JSON': '\uFEFF{\r\n"n": 1}', 'a.Expected.Json': '\uFEFF{"data":\r\n{"n": 2}}' });
  assert.deepEqual(problemsOf(report), { a: 'data.n: expected 2, got 1' });
});

test('a long integer reaches a program as it was written', async () => {
  const files = { 'a.json': '{"id": 12345678901234567891}', 'a.expected.json': '{"data": "12345678901234567891!"}' };
  const code = 'console.log(JSON.stringify(process.argv[2].replace(/\\D/g, "") + "!"))';
  assert.deepEqual(problemsOf(await testWith(files, code)), { a: '' });
});

test('a file that cannot be used fails its own case, with the cause', async () => {
  const report = await testWith({
    'broken.json': '{"a":',
    'wide.json': Buffer.from('\uFEFF{}', 'utf16le'),
    'latin.json': Buffer.from('"é"', 'latin1'),
    'deep.json': '['.repeat(100_000),
    'large.json': ' '.repeat(5 * 2 ** 20),
    'list.json': '{}',
    'list.expected.json': '[]',
    'twice.json': '{}',
    'twice.expected.json': '{}',
    'twice.EXPECTED.json': '{}',
    'orphan.expected.json': '{}',
    'good.json': '{}',
  });
  const causes = {
    broken: /examples\/broken\.json .*not valid JSON/,
    wide: /UTF-16/,
    latin: /not UTF-8/,
    deep: /nests/,
    large: /larger than 4MB/,
    list: /list\.expected\.json .*part of the envelope/,
    twice: /same input/,
    orphan: /has no input/,
    good: /^$/,
  };
  for (const [name, cause] of Object.entries(causes)) assert.match(problemsOf(report)[name], cause);
  const ran = report.cases.filter(({ passed, executionId }) => passed || executionId).map(({ name }) => name);
  assert.deepEqual(ran, ['good']);
});

test('a skill passes with no cases if it has no examples, or only instructions with sample files', async () => {
  const instructions = folder({ 'SKILL.md': 'Read me.', 'examples/sample.json': '{}' });
  for (const report of [await testWith({}), await testAt(script(ECHO)), await testAt(instructions)])
    assert.deepEqual([report.passed, report.cases], [true, []]);
});

test('a skill that expects results and has lost its entry fails', async () => {
  const path = folder({ 'skill.yaml': 'name: a', ...below({ 'a.json': '{}', 'a.expected.json': '{}' }) });
  assert.match(problemsOf(await testAt(path)).a, /has no entry/);
});

test('the problems of a case and the cases of a skill are bounded', async () => {
  const list = (value) => JSON.stringify(Array(1000).fill(value));
  const { cases } = await testWith({ 'a.json': list(1), 'a.expected.json': `{"data": ${list(2)}}` });
  assert.deepEqual([cases[0].problems.length, cases[0].problems.at(-1)], [21, 'and more']);

  const many = await testWith(Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`${n}.json`, '{}'])));
  assert.deepEqual([many.passed, many.cases.length], [false, 201]);
  assert.match(many.cases.at(-1).problems[0], /first 200 of 250/);
});

test('an object may have extra keys, but an array must match in length and order', () => {
  assert.deepEqual(differences({ a: [{ b: 1 }] }, { a: [{ b: 1, c: 2 }], d: 3 }), []);
  assert.deepEqual(differences([], ['late']), ['data: expected 0 items, [], got 1 item, ["late"]']);
  assert.deepEqual(differences([1, 2], [2, 1]), ['data[0]: expected 1, got 2', 'data[1]: expected 2, got 1']);
});

test('null, a missing key and another type all differ', () => {
  assert.deepEqual(differences({ 'a b': null, constructor: {}, n: 1, o: {} }, { n: '1', o: [] }), [
    'data["a b"]: expected null, got nothing',
    'data.constructor: expected {}, got nothing',
    'data.n: expected 1, got "1"',
    'data.o: expected {}, got []',
  ]);
});

test('long strings are shown from their first difference', () => {
  const [line] = differences(...['left', 'right'].map((word) => `${'x'.repeat(5000)}${word}${'y'.repeat(5000)}`));
  assert.match(line, /^data: expected "…x{30}lefty{1,100}…, got "…x{30}righty{1,100}…$/);
});
