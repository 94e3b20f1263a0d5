/** Fixtures and assertions for the tests of skill sources. */
import assert from 'node:assert/strict';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach } from 'node:test';
import { fetchSource } from '../../src/catalog/sources.ts';
import { HARD_LIMITS } from '../../src/hard-limits.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder } from '../support/sandbox.js';

export const TEMP = folder();
process.env.TMPDIR = TEMP;
// Checks that every test's temporary copies were removed, after success, rejection or cancellation.
afterEach(() => assert.deepEqual(readdirSync(TEMP), []));

export const get = (source, options) => fetchSource(source, { signal: new AbortController().signal, ...options });
export const digestOf = async (path) => (await new SkillLoader().load(path)).digest;
export const listing = (path) => readdirSync(path, { recursive: true }).sort();

/** Returns the error. An unexpected success is cleaned up, so that only this test fails. */
export async function refused(source, message, { code = 'INVALID_SKILL', ...options } = {}) {
  const error = await get(source, options).then(
    (fetched) => fetched[Symbol.asyncDispose](),
    (thrown) => thrown,
  );
  assert.ok(error, `It was fetched, and not refused with ${message}`);
  assert.match(error.message, message);
  assert.equal(error.code, code);
  assert.ok(error.hint);
  return error;
}

/** Lowers a hard limit for one test, so that its fixture can be small. */
export const lower = (t, name, value) => t.mock.property(HARD_LIMITS, name, value);

export function setEnv(t, variables) {
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name];
    process.env[name] = value;
    t.after(() => (before === undefined ? delete process.env[name] : Object.assign(process.env, { [name]: before })));
  }
}

/** Creates a folder containing the skill `demo`, which has the kinds of file that archivers often get wrong. */
export function demoParent() {
  const parent = folder({
    'demo/SKILL.md': '---\ndescription: A demo.\n---\n',
    'demo/scripts/run.sh': 'echo hi\n',
    'demo/données/日本語.txt': 'one\r\ntwo\n',
    [`demo/${'long-'.repeat(30)}/${'name-'.repeat(30)}`]: Buffer.from(Array.from({ length: 99_999 }, (_, at) => at)),
    'demo/empty': '',
    'demo/.env.example': 'KEY=\n',
  });
  chmodSync(join(parent, 'demo/scripts/run.sh'), 0o755);
  return parent;
}
