/** Formats the messages of failed assertions with the same layout as Node. */
import { callWorker } from '../../core/api.ts';
import { lazy } from '../support/lazy.ts';
import { isObject } from '../support/objects.ts';

const HEADINGS: Record<string, string> = {
  strictEqual: 'Expected values to be strictly equal:',
  deepStrictEqual: 'Expected values to be strictly deep-equal:',
  partialDeepStrictEqual: 'Expected values to be partially and strictly deep-equal:',
  notStrictEqual: 'Expected "actual" to be strictly unequal to:',
  notDeepStrictEqual: 'Expected "actual" not to be strictly deep-equal to:',
};
/** How many unchanged lines in a row are shown. */
const CONTEXT_LINES = 5;
const MAX_LINES = 50;

const truncate = (text: string, max: number) => (text.length > max ? `${text.slice(0, max - 3)}...` : text);

/** Prints one property per line, in sorted order, so that two values can be diffed by line. */
function inspectForDiff(value: unknown): string {
  const layout = { compact: false, sorted: true, depth: 1000, maxArrayLength: Infinity };
  // Stack traces always differ and are not compared, so they are removed.
  const text = lazy.inspect().inspect(value, { ...layout, customInspect: false, getters: true });
  return Error.isError(value) ? text.replace(/^(.*?)(\n {4}at [^\n]*?)+( \{$|$)/ms, '[$1]$3') : text;
}

/** Groups the lines into runs, marked `+` (only in `actual`), `-` (only in `expected`) or a space (in both). */
function diffLines(actual: string[], expected: string[]): { mark: string; lines: string[] }[] {
  // A line that differs only by a trailing comma counts as unchanged.
  const stripCommas = (lines: string[]) => lines.map((line) => line.replace(/,$/, ''));
  const [left, right] = [actual.values(), expected.values()];
  const runs: ReturnType<typeof diffLines> = [];
  for (const [side] of callWorker('diff', { actual: stripCommas(actual), expected: stripCommas(expected) }).value) {
    const actualLine = side >= 0 ? left.next().value : undefined;
    const expectedLine = side <= 0 ? right.next().value : undefined;
    const mark = side > 0 ? '+' : side < 0 ? '-' : ' ';
    if (runs.at(-1)?.mark !== mark) runs.push({ mark, lines: [] });
    runs.at(-1)?.lines.push(`${mark} ${actualLine?.endsWith(',') ? actualLine : (expectedLine ?? actualLine)}`);
  }
  return runs;
}

function formatLineDiff(actual: string[], expected: string[]): string {
  let note = '';
  const shown = diffLines(actual, expected).flatMap(({ mark, lines }, index, { length }) => {
    if (mark !== ' ') return lines;
    if (index === length - 1) return lines.slice(0, CONTEXT_LINES);
    if (lines.length <= CONTEXT_LINES + 2) return lines;
    note = '\n... Skipped lines';
    return [...lines.slice(0, CONTEXT_LINES), '...', ...lines.slice(-1)];
  });
  return `+ actual - expected${note}\n\n${shown.join('\n').trimEnd()}`;
}

function formatShortDiff(actual: unknown, expected: unknown, left: string, right: string): string {
  const quotes = [actual, expected].filter((value) => typeof value === 'string').length * 2;
  if (left.length + right.length - quotes <= 12 && (actual !== 0 || expected !== 0)) return `\n${left} !== ${right}`;
  const pos = left.split('').findIndex((character, index) => character !== right[index]);
  const pointer = left.length + right.length <= 80 && pos >= 3 ? `\n${' '.repeat(pos + 2)}^` : '';
  return `+ actual - expected\n\n+ ${left}\n- ${right}${pointer}`;
}

function formatInequality(operator: string, actual: unknown, expected: unknown, custom?: string): string {
  const [left, right] = [inspectForDiff(actual), inspectForDiff(expected)];
  const byReference = operator === 'strictEqual' && Object(actual) === actual && typeof actual === typeof expected;
  const heading =
    byReference && expected ? 'Expected "actual" to be reference-equal to "expected":' : HEADINGS[operator];
  if (!`${left}${right}`.includes('\n') && !(isObject(actual) && isObject(expected))) {
    return `${custom || heading}\n${formatShortDiff(actual, expected, left, right)}\n`;
  }
  const lines = left.split('\n');
  if (left !== right) return `${custom || heading}\n${formatLineDiff(lines, right.split('\n'))}\n`;
  const body =
    lines.length > MAX_LINES ? `\n... Skipped lines\n${lines.slice(0, MAX_LINES).join('\n')}\n...}` : `\n${left}`;
  return `${custom || 'Values have same structure but are not reference-equal:'}\n${body}\n`;
}

function formatUnexpectedEquality(operator: string, actual: unknown): string {
  const byReference = operator === 'notStrictEqual' && Object(actual) === actual;
  const heading = byReference ? 'Expected "actual" not to be reference-equal to "expected":' : HEADINGS[operator];
  const lines = inspectForDiff(actual).split('\n');
  if (lines.length > MAX_LINES) lines.splice(46, Infinity, '...');
  const text = lines.join('\n');
  return lines.length > 1 ? `${heading}\n\n${text}\n` : `${heading}${text.length > 5 ? '\n\n' : ' '}${text}`;
}

/** As in Node, the diff is appended even to a custom message. */
export function formatAssertionMessage(operator: string, actual: unknown, expected: unknown, custom?: string): string {
  if (Object.hasOwn(HEADINGS, operator) && !operator.startsWith('not'))
    return formatInequality(operator, actual, expected, custom);
  if (custom !== undefined) return custom;
  if (Object.hasOwn(HEADINGS, operator)) return formatUnexpectedEquality(operator, actual);
  const [whole, other] = [inspectForDiff(actual), inspectForDiff(expected)];
  if (operator === 'notDeepEqual' && whole === other) {
    return `Expected "actual" not to be loosely deep-equal to:\n\n${truncate(whole, 1024)}`;
  }
  const [left, right] = [truncate(whole, 512), truncate(other, 512)];
  if (!/^(notD|d)eepEqual$/.test(operator)) return `${left} ${operator} ${right}`;
  const not = operator === 'deepEqual' ? '' : 'not ';
  return `Expected values ${not}to be loosely deep-equal:\n\n${left}\n\nshould ${not}loosely deep-equal\n\n${right}`;
}

/** Returns the source text of the skill's innermost call, up to the end of its first line. */
export function readCallSource(): string | undefined {
  const [, file, row, column] = /(\/skill\/.*):(\d+):(\d+)/.exec(String(new Error().stack)) ?? [];
  if (!file || !lazy.fs().existsSync(file)) return undefined;
  const line = lazy.fs().readFileSync(file, 'utf8').split('\n')[Number(row) - 1] ?? '';
  // A stack frame points at the `ok` in `assert.ok`, so search backwards for the start of the expression.
  const start = line.slice(0, Number(column) - 1).search(/([\w$]+\??\.)*$/);
  let depth = 0;
  for (const { 0: token, index } of line.slice(start).matchAll(/(["'`])(?:\\.|(?!\1)[^\\])*\1|[()]/g)) {
    if (token === '(') depth++;
    if (token === ')' && --depth === 0) return line.slice(start, start + index + 1);
  }
  return line.slice(start).trim() || undefined;
}
