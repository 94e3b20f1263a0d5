import assert from 'node:assert/strict';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { loadPolicy } from '../src/policy/load.ts';
import { RULES } from '../src/review/rules.ts';
import { policyFile } from './support/policy.js';
import { openSandbox, ROOT, skillWith } from './support/sandbox.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const captured = (path, pattern) => {
  const found = Array.from(read(path).matchAll(pattern), (match) => match.slice(1));
  assert.ok(found.length > 0, `${path} has no ${pattern}`);
  return found;
};
const YAML_BLOCK = /```yaml\n(.*?)```/gs;

test('every test that the security page names exists', () => {
  for (const [file, name] of captured('docs/security.md', /^\| .* \| `([\w/-]+)` \| (.*) \|$/gm))
    assert.ok(read(`test/${file}.test.js`).includes(name), `${file}: ${name}`);
});

test('the review page lists every rule, with its severity', () => {
  const listed = captured('docs/review.md', /^\| `([\w-]+)` \| \w+ing \| (\w+) \|/gm);
  assert.deepEqual(
    listed,
    RULES.map(({ id, severity }) => [id, severity]),
  );
});

test('every policy in the manual loads', () => {
  for (const page of ['policy', 'failures', 'agents'])
    for (const [yaml] of captured(`docs/${page}.md`, YAML_BLOCK))
      assert.doesNotThrow(() => loadPolicy(policyFile(yaml)));
});

test('every manifest in the manual takes the input that it describes', async () => {
  const sandbox = await openSandbox();
  for (const [yaml] of captured('docs/skills.md', YAML_BLOCK)) {
    const { data } = await sandbox.exec(skillWith(yaml.replace('index.ts', 'index.js')), { input: { id: 'a' } });
    assert.equal(data.id, 'a');
  }
});

test('every link between pages leads to a file', () => {
  for (const page of globSync(['README.md', 'docs/*.md'], { cwd: ROOT })) {
    for (const [, link] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g))
      assert.ok(existsSync(join(ROOT, dirname(page), link)), `${page}: ${link}`);
  }
});
