/** Regression tests for inputs that fuzzing has found. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { check } from '../../sandboxes/isolate/checker/check.ts';
import { readCases } from '../../src/agent/eval/cases.ts';
import { parseToolCall } from '../../src/agent/vendors.ts';
import { parseTraceLine } from '../../src/backends/process/trace.ts';
import { createMeta } from '../../src/broker/envelope.ts';
import { parseGitUrl } from '../../src/catalog/sources/git-url.ts';
import { toSkillUri } from '../../src/mcp/skill-uri.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { sampleFromSchema } from '../../src/review/observed/schema-sample.ts';
import { envelopeResponse } from '../../src/server/responses.ts';
import { readManifest } from '../../src/skill/manifest.ts';
import { policyFile } from '../support/policy.js';

const manifestOf = (text, warnings = []) =>
  readManifest([['skill.yaml', { bytes: Buffer.from(text), executable: false }]], 'demo', warnings);
/** Valid JSON on which `String()` throws. */
const UNPRINTABLE = { toString: null };

test('YAML that nests deeper than the parser supports is text in a manifest, and is rejected in other files', () => {
  const text = `a:\n${'- '.repeat(4500)}a\nb: c\n`;
  const file = policyFile(text);
  const warnings = [];
  manifestOf(text, warnings);
  assert.match(warnings[0], /read as plain text/);
  assert.throws(() => loadPolicy(file), { code: 'INVALID_POLICY', message: /nests too deeply/ });
  assert.throws(() => readCases(file, []), { code: 'INVALID_INPUT', message: /nests too deeply/ });
});

test('a map in place of a boolean restricts the skill, and makes no parameter required', () => {
  const written = { require_approval: UNPRINTABLE, parameters: { id: { type: 'string', required: UNPRINTABLE } } };
  const { requested, parameters } = manifestOf(JSON.stringify(written));
  assert.deepEqual([requested.tier, JSON.parse(parameters).required], ['write', []]);
});

test('a map in place of a string in a schema is ignored by the sample generator and the validator', () => {
  const properties = { id: { type: ['string', 'null'], description: UNPRINTABLE } };
  const schema = JSON.stringify({ $schema: UNPRINTABLE, properties, required: ['id'] });
  assert.equal(JSON.parse(check('input', schema, '{}'))[0].problems[0].message, '"id" is required (string,null)');
  assert.deepEqual(sampleFromSchema({ properties: { id: { format: UNPRINTABLE } }, required: [UNPRINTABLE, 'id'] }), {
    id: 'sample',
  });
});

test('a tool call whose id is a map is answered with no id', () =>
  assert.equal(parseToolCall({ type: 'tool_use', id: UNPRINTABLE }).reply({}).tool_use_id, ''));

test("a control character at the end of a file's name stays in its URI", () =>
  assert.equal(toSkillUri('demo', 'a\x1b'), 'skill://demo/a%1B'));

test('a source that is too long to be a path or a URL is rejected without being parsed', () =>
  assert.throws(() => parseGitUrl(`a${'@['.repeat(5000)}`), { code: 'INVALID_INPUT', message: /longer than 8192/ }));

test("a worker's retry delay that is not a number is replaced by the default", () => {
  const error = { code: 'RATE_LIMITED', retryable: true, details: { retryAfterMs: UNPRINTABLE } };
  assert.deepEqual(envelopeResponse({ error, meta: createMeta('a') }).headers, { 'retry-after': '1' });
});

test('a traced call that names no path gives no event', () => {
  for (const call of ['unlink(NULL)', 'rename(0x1, 0x1)', 'symlink("a", NULL)'])
    assert.deepEqual(parseTraceLine(`7<a> ${call} = -1 EFAULT (Bad address)`), []);
});
