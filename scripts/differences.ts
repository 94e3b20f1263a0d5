/** `node scripts/run.js scripts/differences.ts` writes the isolate's known differences from Node into its page. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const LIST = join(import.meta.dirname, '../test/guest/programs/known-differences.js');
export const PAGE = join(import.meta.dirname, '../docs/isolate.md');

/** A comment, and the key after it. The reasons are comments, so the list is read as text. */
const ENTRY = /((?:^ {2}\/\/ .*\n)+) {2}(['"])(.*)\2:/gm;
const TABLE = /^\| Difference \| Reason \|\n(?:\|.*\n)*/m;

export const differences = (): { difference: string; reason: string }[] =>
  Array.from(readFileSync(LIST, 'utf8').matchAll(ENTRY), ([, comment = '', , difference = '']) => ({
    difference,
    reason: comment.replace(/\s*^ {2}\/\/ /gm, ' ').trim(),
  }));

const row = (...cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;

export function withTable(page: string): string {
  if (!TABLE.test(page)) throw new Error(`${PAGE} has no table of differences to replace.`);
  const rows = differences().map(({ difference, reason }) => row(`${difference}.`, reason));
  return page.replace(TABLE, () => `${row('Difference', 'Reason')}|---|---|\n${rows.join('')}`);
}

if (process.argv[1] === import.meta.filename) writeFileSync(PAGE, withTable(readFileSync(PAGE, 'utf8')));
