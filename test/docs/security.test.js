/** Checks the security pages against the code: the tests that they name, and the list of code to audit. */
import assert from 'node:assert/strict';
import { globSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseImports } from '../../scripts/layers.ts';
import { ROOT } from '../support/sandbox.js';
import { read } from './blocks.js';

const filesMatching = (patterns) =>
  globSync(
    patterns.map((pattern) => pattern.replace(/\/$/, '/**')),
    { cwd: ROOT },
  ).filter((path) => statSync(join(ROOT, path)).isFile());

function parseAuditTable(text) {
  return Array.from(text.matchAll(/^\| (`.*?`) \| .* \| ([\d,]+) \|$/gm), ([, paths, lines]) => ({
    paths,
    files: filesMatching(paths.replaceAll('`', '').split(', ')),
    lines: Number(lines.replace(',', '')),
  }));
}

const [everyCall, optional] = read('docs/security.md').split("The rest of the host's code").map(parseAuditTable);

test('every security promise names a test that exists', () => {
  const rows = [...read('docs/security-promises.md').matchAll(/^\| .* \| `([\w/-]+)` \| (.*) \|$/gm)];
  assert.ok(rows.length > 0);
  const missing = rows.filter(([, file, name]) => !read(`test/${file}.test.js`).includes(name)).map(([row]) => row);
  assert.deepEqual(missing, []);
});

test('the list of code to audit covers every file that the runtime or the jail imports', () => {
  const imported = new Set(['src/runtime/runtime.ts', 'sandboxes/jail/main.ts']);
  for (const file of imported)
    for (const { to, local } of parseImports(file, read(file))) if (local && to.endsWith('.ts')) imported.add(to);
  const listed = new Set(everyCall.flatMap(({ files }) => files));
  assert.deepEqual([...imported.difference(listed)], []);
});

test('the list of code to audit accounts for all of src/, and its sizes are right to within a tenth', () => {
  const rows = [...everyCall, ...optional];
  const listed = new Set(rows.flatMap(({ files }) => files));
  assert.deepEqual([...new Set(filesMatching(['src/'])).difference(listed)], []);
  for (const { paths, files, lines } of rows) {
    const actual = files.reduce((sum, file) => sum + read(file).split('\n').length - 1, 0);
    assert.ok(Math.abs(actual - lines) <= actual / 10, `${paths} has ${actual} lines. Update docs/security.md.`);
  }
});
