import assert from 'node:assert/strict';

/** The data of an envelope that has to be a success. */
export function dataOf({ data, error }) {
  assert.equal(error, null);
  return data;
}

/** The message of an envelope that has to be the skill's own failure. */
export function complaintOf({ error }) {
  assert.equal(error?.code, 'SKILL_ERROR');
  return error.message;
}
