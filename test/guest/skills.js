import assert from 'node:assert/strict';
import { join } from 'node:path';
import { folder, openSandbox } from '../support/sandbox.js';

const sandbox = await openSandbox({ policy: { backend: 'isolate' } });

/** One skill with these files, and a function that runs one of them. Its calls share a worker, which keeps tests quick. */
export function skillOf(files) {
  const root = folder(files);
  return Object.assign((script, options) => sandbox.exec(join(root, script), { root, ...options }), { root });
}

/** The data of a call that must succeed. */
export async function dataOf(call) {
  const { data, error } = await call;
  assert.equal(error, null);
  return data;
}

/** The error of a call that must fail with this code and a message like this. */
export async function errorOf(call, code, message) {
  const { error, data } = await call;
  assert.equal(error?.code, code, JSON.stringify(error ?? data));
  assert.match(error.message, message);
  return error;
}
