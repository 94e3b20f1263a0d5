/** Checks the table that names a test for each security promise. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { read } from './blocks.js';

test('every test that the security page names exists', () => {
  const rows = [...read('docs/security.md').matchAll(/^\| .* \| `([\w/-]+)` \| (.*) \|$/gm)];
  assert.ok(rows.length > 0);
  for (const [, file, name] of rows) assert.ok(read(`test/${file}.test.js`).includes(name), `${file}: ${name}`);
});
