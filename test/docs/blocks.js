/** The fenced blocks of the README and the manual, and which of them a test has taken. */
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/sandbox.js';

export const PAGES = globSync(['README.md', 'docs/*.md'], { cwd: ROOT });
export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

export const BLOCKS = PAGES.flatMap((path) =>
  Array.from(
    read(path).matchAll(/^( *)```(\w*)(.*)\n((?:.*\n)*?)\1```$/gm),
    ({ 2: language, 3: remark, 4: text, index, input }) => ({
      page: basename(path, '.md'),
      place: `${path}:${input.slice(0, index).split('\n').length}`,
      language,
      hasReason: /^ not-run: \S/.test(remark),
      text,
      isTaken: false,
    }),
  ),
);

/** Tests each block of `page` in `language` whose text holds `marker`. `body` is given that text. */
export function example(page, language, marker, body, define = test) {
  const blocks = BLOCKS.filter(
    (one) => !one.hasReason && one.page === page && one.language === language && one.text.includes(marker),
  );
  if (blocks.length === 0)
    test(`${page} has its example`, () => assert.fail(`No ${language} block holds "${marker}".`));
  for (const block of blocks) {
    block.isTaken = true;
    define(`the example at ${block.place} works`, (context) => body(block.text, context));
  }
}

/** A shell block's commands, without their comments. */
export const commandsOf = (text) =>
  text
    .replaceAll('\\\n', '')
    .split('\n')
    .map((line) => line.replace(/(^|\s)# .*/, '').trim())
    .filter(Boolean);

/** `text` with a value in the place of each of its placeholders. It must then name no host but loopback. */
export function filled(text, values = {}) {
  const done = Object.entries(values).reduce(
    (sofar, [placeholder, value]) =>
      sofar.replace(new RegExp(`(?<![\\w-])${RegExp.escape(placeholder)}(?!\\w)`, 'g'), () => value),
    text,
  );
  assert.doesNotMatch(done, /(:\/\/|--allow-host |\w@)(?!127\.0\.0\.1:|localhost:|\/)/, 'Fill in a host on loopback.');
  return done;
}
