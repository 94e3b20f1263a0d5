import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { RULES } from '../../src/review/rules.ts';
import { parseListing } from '../contract/listing.js';
import { ROOT } from '../support/sandbox.js';
import { PAGES, read } from './blocks.js';

const captured = (path, pattern) => {
  const found = Array.from(read(path).matchAll(pattern), (match) => match.slice(1));
  assert.ok(found.length > 0, `${path} has no ${pattern}`);
  return found;
};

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

test('every link between pages leads to a file', () => {
  for (const page of PAGES) {
    for (const [, link] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g))
      assert.ok(existsSync(join(ROOT, dirname(page), link)), `${page}: ${link}`);
  }
});

test('every command that a page names exists, with its flags', () => {
  const names = Map.groupBy(parseListing(read('test/contract.txt')).Commands, ([command]) => command);
  const has = (command, name) => names.get(command).some(([, one]) => one.replace(/=$/, '') === name);
  const written = PAGES.flatMap((page) =>
    Array.from(read(page).matchAll(/(?<=^|`|npx |\$\(|[&|] |^\w+=\S+ )sandbox [a-z][^`#|&\n]*/gm), ([text]) => [
      page,
      text,
    ]),
  );
  assert.ok(written.length > 0);
  const unknown = written.filter(([, text]) => {
    const words = text
      .split(' -- ')[0]
      .trim()
      .split(/[\s[\])]+/);
    const command = [3, 2].map((length) => words.slice(0, length).join(' ')).find((one) => names.has(one));
    return !command || words.some((word) => /^--(?!help$)[a-z-]+$/.test(word) && !has(command, word));
  });
  assert.deepEqual(unknown, []);
});
