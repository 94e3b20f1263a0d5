/** Helpers that run a skill's files in the isolate and assert on the outcome. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { folder, openSandbox } from '../support/sandbox.js';

const sandbox = await openSandbox({ policy: { backend: 'isolate' } });

/** Creates a skill, and returns a function that runs one of its files. The calls share a worker, for speed. */
export function skillOf(files) {
  const root = folder(files);
  return Object.assign((script, options) => sandbox.exec(join(root, script), { root, ...options }), { root });
}

/** Asserts that the call succeeds, and returns its data. */
export async function dataOf(call) {
  const { data, error } = await call;
  assert.equal(error, null);
  return data;
}

/** Asserts that the call fails with this code and a matching message, and returns the error. */
export async function errorOf(call, code, message) {
  const { error, data } = await call;
  assert.equal(error?.code, code, JSON.stringify(error ?? data));
  assert.match(error.message, message);
  return error;
}
