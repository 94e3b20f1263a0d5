/** Generates the list of the isolate's known differences from Node, from the tests that demonstrate them. */
import { readFileSync } from 'node:fs';
import { page, table } from './markdown.ts';

const SOURCE = 'test/guest/programs/known-differences.js';

/** Matches a comment and the key after it. The reasons are comments, so the file has to be read as text. */
const ENTRY = /((?:^ {2}\/\/ .*\n)+) {2}(['"])(.*)\2:/gm;

export function readDifferences(): { difference: string; reason: string }[] {
  const text = readFileSync(new URL(`../../${SOURCE}`, import.meta.url), 'utf8');
  return Array.from(text.matchAll(ENTRY), ([, comment = '', , difference = '']) => ({
    difference,
    reason: comment.replace(/\s*^ {2}\/\/ /gm, ' ').trim(),
  }));
}

export function generateNodeDifferencesPage(): string {
  const rows = readDifferences().map(({ difference, reason }) => [`${difference}.`, reason]);
  return page('Differences from Node', SOURCE, [
    'The tests run the same programs in Node 24 and in [the isolate](node-api.md), and compare their output, exit codes\n' +
      'and files. These are the known differences. If one affects your skill, run it with `--backend native` or `--backend container`.',
    table(['Difference', 'Reason'], rows),
  ]);
}
