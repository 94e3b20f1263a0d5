/** Checks that the generated list of differences from Node is complete. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readDifferences } from '../../scripts/docs/node-differences.ts';
import known from './programs/known-differences.js';

test('every known difference from Node has a reason', () => {
  assert.deepEqual(
    readDifferences().map(({ difference }) => difference),
    Object.keys(known),
  );
});
