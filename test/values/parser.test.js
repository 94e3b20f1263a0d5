/** Tests the JSON parser, and that no other source file parses JSON. */
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { parseExactly, parseJson } from '../../src/json.ts';
import { ROOT } from '../support/sandbox.js';

test('no source file but src/json.ts calls JSON.parse', () => {
  // The second file generates a module's source, which runs in the skill's own isolate.
  const allowed = ['src/json.ts', 'sandboxes/isolate/worker/sources.ts'];
  const use = /(?<!`)\bJSON\.parse\b|\bparse\b[^{}\n]*\} = JSON\b/;
  const files = globSync('{src,sandboxes,console}/**/*.{ts,tsx}', { cwd: ROOT });
  assert.ok(files.length > 100);
  const found = files.filter((file) => !allowed.includes(file) && use.test(readFileSync(join(ROOT, file), 'utf8')));
  assert.deepEqual(found, [], 'Use parseExactly or parseJson, from src/json.ts.');
});

test('a key with an escape is not taken from an earlier text, or an earlier object', () => {
  const pairs = [
    ['\\\\', '\\t', '\t'],
    ['\\\\', '\\u0041', 'A'],
    ['x\\\\', 'x\\n', 'x\n'],
    ['\\\\n', '\\na', '\na'],
    ['\\\\', '\\"', '"'],
  ];
  for (const parse of [parseJson, parseExactly]) {
    for (const [index, [first, second, key]] of pairs.entries()) {
      const lead = `${parse.name}${index}`;
      parse(`{"${lead}":1,"${first}":2}`);
      assert.deepEqual(Object.keys(parse(`{"${lead}":1,"${second}" : 2}`)), [lead, key]);
      assert.deepEqual(Object.keys(parse(`[{"${lead}_":1,"${first}":2},{"${lead}_":1,"${second}":2}]`)[1])[1], key);
    }
  }
});

test('a number that a double would change keeps its digits, and any other is a double', () => {
  const kept =
    '9007199254740993 -1234567890123456789 1000000000000000000000000 0.10000000000000001 1e400 1E-400 -0 -0.0';
  for (const digits of kept.split(' ')) {
    assert.equal(JSON.stringify(parseExactly(`["€", ${digits}]`)), `["€",${digits}]`);
    assert.equal(parseExactly(digits).rawJSON, digits);
  }
  for (const digits of '0 1.0 1.50 -0.5 1e3 6.02E+23 0e9 9007199254740992 0.30000000000000004 5e-324'.split(' '))
    assert.equal(parseExactly(`[${digits}]`)[0], Number(digits));
});

test('a repeated key is an error that names it', () => {
  assert.throws(() => parseExactly('{"a":[0,{"id":1,"id":2}]}'), /The key a\[1\]\.id appears twice/);
  assert.throws(() => parseExactly('{"a b":{},"a\\u0020b":null}'), /The key \["a b"\] appears twice/);
});

test('__proto__ and toString are ordinary keys', () => {
  const text = '{"\\t":0,"__proto__":{"admin":true},"toString":1}';
  const value = parseExactly(text);
  assert.deepEqual([value.admin, JSON.stringify(value)], [undefined, text]);
});

test('any value comes back as it was written, with any spacing', () => {
  const key = fc.string({ unit: fc.constantFrom(...'\\"\tn&:€', '\ud800', '__proto__'), maxLength: 3 });
  const long = fc.bigInt({ min: 10n ** 22n, max: 10n ** 30n }).map((n) => JSON.rawJSON(String(n)));
  const leaf = fc.oneof(
    key,
    long,
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.constantFrom(null, true, false),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4 }, leaf, fc.array(tie('value')), fc.dictionary(key, tie('value'))),
  }));
  const roundTrips = (given, spaces) =>
    JSON.stringify(parseExactly(JSON.stringify(given, null, spaces))) === JSON.stringify(given);
  fc.assert(fc.property(value, fc.nat(2), roundTrips), { numRuns: 2000, seed: 1 });
});

test('deep nesting does not overflow the stack', () => {
  assert.ok(Array.isArray(parseExactly(`${'['.repeat(100_000)}{"\\t":1e400}${']'.repeat(100_000)}`)));
});
