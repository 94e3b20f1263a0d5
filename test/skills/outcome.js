import assert from 'node:assert/strict';

/** Asserts that the call succeeded, and returns its data. */
export function dataOf({ data, error }) {
  assert.equal(error, null);
  return data;
}

/** Asserts that the skill itself failed, and returns its error message. */
export function skillErrorOf({ error }) {
  assert.equal(error?.code, 'SKILL_ERROR');
  return error.message;
}
