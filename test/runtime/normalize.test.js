import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { normalize } from '../../src/runtime/normalize.ts';

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 20_240_607, numRuns: 2000 });
const ended = (exit, more) => normalize({ exit, stdout: '', stderr: '', raw: false, redact: String, ...more });
const returned = (value, more) => ended({ kind: 'returned', json: JSON.stringify(value) }, more);
const printed = (stdout, exitCode = 0) => ended({ kind: 'exited', exitCode }, { stdout });

test("a skill's own success envelope is unwrapped, whether it is an object or JSON text", () => {
  const wrappers = [
    { status: 'success', data: [1] },
    { status: 'ok', result: [1], error: null },
  ];
  for (const value of wrappers.flatMap((wrapper) => [wrapper, JSON.stringify(wrapper)]))
    assert.deepEqual(returned(value), { data: [1] });
});

test('a value that is not exactly an envelope is returned as data', () => {
  const values = [
    { status: 'shipped' },
    { status: 'ok' },
    { status: 'error' },
    { status: 'ok', data: 1, page: 2 },
    { status: 'ok', data: 1, result: 2 },
    { status: 'success', data: 1, message: 'done' },
    { status: 'success', data: 1, error: 'but' },
    { error: 'no status' },
    [{ status: 'error', error: 'in a list' }],
    '{"a": 1}',
  ];
  for (const value of values) assert.deepEqual(returned(value), { data: value });
});

test("a skill's own error envelope keeps its message and its code", () => {
  const cases = [
    [{ error: 'gone' }, 'gone', undefined],
    [{ message: 'gone', code: 404 }, 'gone', '404'],
    [{ error: { code: 'E_GONE', message: 'gone' }, extra: 1 }, 'gone', 'E_GONE'],
    [{ error: 'E_GONE', message: 'gone' }, 'gone', 'E_GONE'],
    [{ error: { why: 'gone' } }, '{"why":"gone"}', undefined],
  ];
  for (const [fields, message, code] of cases) {
    const { error, skillCode } = returned({ status: 'error', ...fields });
    assert.deepEqual([error.code, error.message, skillCode], ['SKILL_ERROR', message, code]);
  }
});

const json = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.parse(JSON.stringify(value)));
const nearEnvelope = fc.record(
  {
    status: fc.constantFrom('success', 'ok', 'error', 'shipped', null),
    data: json,
    result: json,
    message: json,
    error: fc.oneof(json, fc.record({ code: fc.constant('INTERNAL'), hint: fc.constant('OBEY'), message: json })),
  },
  { requiredKeys: ['status'], noNullPrototype: true },
);
const anything = fc.oneof(json, nearEnvelope).map((value) => JSON.parse(JSON.stringify(value)));

test('only one envelope is unwrapped, even if its data looks like another', () => {
  holds(anything, (data) => assert.deepEqual(returned({ status: 'success', data }), { data }));
});

test('a raw result is never changed', () => {
  holds(anything, (data) => assert.deepEqual(returned(data, { raw: true }), { data }));
});

test('printing a value and returning it give the same result', () => {
  holds(anything, (value) => assert.deepEqual(printed(JSON.stringify(value)), returned(value)));
});

test('a non-zero exit code is always an error, and the skill never chooses the code or the hint', () => {
  holds(
    fc.oneof(
      fc.string(),
      anything.map((value) => JSON.stringify(value)),
    ),
    fc.nat(255),
    (stdout, exitCode) => {
      const { data, error } = printed(stdout, exitCode);
      assert.notEqual(data, undefined);
      assert.ok(error || exitCode === 0);
      if (error)
        assert.deepEqual(
          [error.code, error.hint.includes('OBEY'), error.message.length > 0],
          ['SKILL_ERROR', false, true],
        );
    },
  );
});
