/** Finds the fenced code blocks in the documentation, and tracks which of them have a test. */
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/sandbox.js';

export const PAGES = globSync(['README.md', 'CONTRIBUTING.md', 'docs/**/*.md'], { cwd: ROOT });
export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

export const BLOCKS = PAGES.flatMap((path) =>
  Array.from(
    read(path).matchAll(/^( *)```(\w*)(.*)\n((?:.*\n)*?)\1```$/gm),
    ({ 2: language, 3: remark, 4: text, index, input }) => ({
      page: path.replace(/^docs\/(?!README)|\.md$/g, ''),
      place: `${path}:${input.slice(0, index).split('\n').length}`,
      language,
      hasReason: /^ not-run: \S/.test(remark),
      text,
      isTested: false,
    }),
  ),
);

const findBlocks = (page, language, marker) =>
  BLOCKS.filter((one) => !one.hasReason && one.page === page && one.language === language && one.text.includes(marker));

/**
 * Defines a test for each `language` block that contains `marker`. `body` receives the block's text. `page` is a path
 * without `docs/` and `.md`, such as `README` or `guides/write-a-skill`.
 */
export function example(page, language, marker, body, define = test) {
  const blocks = findBlocks(page, language, marker);
  if (blocks.length === 0)
    test(`${page} has its example`, () => assert.fail(`No ${language} block contains "${marker}".`));
  for (const block of blocks) {
    block.isTested = true;
    define(`the example at ${block.place} works`, (context) => body(block.text, context));
  }
}

/** Returns the text of one block, for a test that follows several blocks in order. Call it outside the test's body. */
export function useBlock(page, language, marker) {
  const blocks = findBlocks(page, language, marker);
  assert.equal(blocks.length, 1, `${page} must have one ${language} block that contains "${marker}".`);
  blocks[0].isTested = true;
  return blocks[0].text;
}

/** Returns a pattern for the output that a `text` block shows. In the block, `…` stands for any text. */
export function shownOutput(page, marker) {
  const parts = useBlock(page, 'text', marker).split('…');
  return new RegExp(parts.map((part) => part.trim().split(/\s+/).map(RegExp.escape).join('\\s+')).join('[^]*'));
}

/** Returns the commands of a shell block, without comments. */
export const splitCommands = (text) =>
  text
    .replaceAll('\\\n', '')
    .split('\n')
    .map((line) => line.replace(/(^|\s)# .*/, '').trim())
    .filter(Boolean);

/** Replaces the placeholders in `text`. Throws if the result names a host other than loopback. */
export function fillIn(text, values = {}) {
  const filled = Object.entries(values).reduce(
    (result, [placeholder, value]) =>
      result.replace(new RegExp(`(?<![\\w-])${RegExp.escape(placeholder)}(?!\\w)`, 'g'), () => value),
    text,
  );
  assert.doesNotMatch(filled, /(:\/\/|--allow-host |\w@)(?!127\.0\.0\.1:|localhost:|\/)/, 'Use a host on loopback.');
  return filled;
}
