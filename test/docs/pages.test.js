/** Checks the documentation's links, its index, its generated pages and the commands that it mentions. */
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { GENERATED_PAGES } from '../../scripts/docs/generate.ts';
import { parseListing } from '../contract/listing.js';
import { ROOT } from '../support/sandbox.js';
import { BLOCKS, PAGES, read } from './blocks.js';

/** Returns the parts of a page that can contain commands: its shell blocks and its inline code, one per line. */
const readCode = (page) =>
  [
    ...BLOCKS.filter(({ place, language }) => place.startsWith(`${page}:`) && language === 'sh').map(
      ({ text }) => text,
    ),
    ...(readProse(page).match(/`[^`]+`/g) ?? []),
  ].join('\n');

const readProse = (page) => read(page).replace(/^ *```.*?^ *```$/gms, '');

/** Returns a page's links within the repository, each with its target's path from the repository's root. */
const listLinks = (page) =>
  Array.from(readProse(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g), ([link, path, anchor]) => ({
    place: `${page}: ${link}`,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));

/** Returns the anchors that GitHub gives to a page's headings. */
const listAnchors = (page) =>
  Array.from(readProse(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

for (const [path, generate] of Object.entries(GENERATED_PAGES)) {
  test(`${path} is up to date`, () => assert.ok(read(path) === generate(), 'Run `npm run docs`.'));
}

test('every link leads to a file, and to a heading if it has an anchor', () => {
  const broken = [...PAGES, 'CHANGELOG.md']
    .flatMap(listLinks)
    .filter(
      ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !listAnchors(target).includes(anchor)),
    );
  assert.deepEqual(
    broken.map(({ place }) => place),
    [],
  );
});

test('the index links to every page of the manual', () => {
  const listed = ['docs/README.md', ...listLinks('docs/README.md').map(({ target }) => target)];
  assert.deepEqual(
    PAGES.filter((page) => page.startsWith('docs/') && !listed.includes(page)),
    [],
  );
});

test('every command that a page names exists, with its flags', () => {
  const names = Map.groupBy(parseListing(read('test/contract.txt')).Commands, ([command]) => command);
  const has = (command, name) => names.get(command).some(([, one]) => one.replace(/=$/, '') === name);
  const written = PAGES.filter((page) => !(page in GENERATED_PAGES)).flatMap((page) =>
    Array.from(readCode(page).matchAll(/(?<=^|`|npx |\$\(|[&|] |^\w+=\S+ )sandbox [a-z][^`#|&\n]*/gm), ([text]) => [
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
