import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { differences, PAGE, withTable } from '../../scripts/differences.ts';
import known from './programs/known-differences.js';

test('every known difference has a reason', () => {
  assert.deepEqual(
    differences().map(({ difference }) => difference),
    Object.keys(known),
  );
});

test("the docs' table of differences is up to date", () => {
  const page = readFileSync(PAGE, 'utf8');
  assert.equal(page, withTable(page), 'Run: node scripts/run.js scripts/differences.ts');
});
