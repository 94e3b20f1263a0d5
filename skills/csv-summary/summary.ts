/** Infers each column's type from most of its values, and computes its statistics. Other values count as invalid. */
import { type DateOrder, detectDateOrder, formatDate, parseDate } from './dates.ts';
import { createNumberParser, type DecimalMark, detectNumberStyle, type NumberStyle } from './numbers.ts';
import { quote, truncate } from './records.ts';
import type { Column } from './table.ts';

export interface SummaryOptions {
  separator: string;
  decimal?: DecimalMark;
  dateOrder?: DateOrder;
  top?: number;
}

type ColumnStats = { missing: number; invalid?: number } & (
  | { type: 'empty' }
  | { type: 'integer' | 'number'; unit?: string; min: number; max: number; mean: number; median: number }
  | { type: 'date'; min?: string; max?: string }
  | { type: 'boolean'; true: number; false: number }
  | { type: 'text'; distinct?: number; top?: { value: string; count: number }[] }
);
export type ColumnSummary = { name: string } & ColumnStats;

/** Keeps one column's counts well inside the strict policy's memory. */
const MAX_DISTINCT = 500_000;
/** A column with more distinct values holds names or prose, not categories, so near-duplicates are not reported. */
const MAX_CATEGORIES = 1000;
const BOOLEANS = new Map(Object.entries({ true: 1, yes: 1, false: 0, no: 0 }));

/** Not applied to text columns, where NA may mean Namibia. */
const isMissing = (value: string): boolean => /^(?:|#?n\/?a|nan|null|none|[-–—?])$/i.test(value);
/** Rounds away floating-point noise, as in 0.30000000000000004. */
const roundNoise = (value: number): number => (Number.isInteger(value) ? value : Number(value.toPrecision(12)));

/** Parses and sorts a column's values. Returns undefined unless `read` accepts most of them. */
function parseColumn(column: Column, kind: string, read: (value: string) => number, warnings: string[]) {
  const values = new Float64Array(column.length);
  let [count, invalid, firstInvalid] = [0, 0, -1];
  for (let row = 0; row < column.length && invalid * 2 <= column.length; row++) {
    const value = column.at(row);
    if (isMissing(value)) continue;
    const number = read(value);
    if (Number.isFinite(number)) values[count++] = number;
    else if (invalid++ === 0) firstInvalid = row;
  }
  if (count <= invalid) return undefined;
  if (invalid > 0) {
    const advice = firstInvalid === 0 ? ' That line counts as a row, even if it holds units or more headings.' : '';
    warnings.push(
      `Values under ${quote(column.name)} left out for not being ${kind}: ${invalid}, ` +
        `from line ${column.lineOf(firstInvalid)} (${quote(column.at(firstInvalid))}).${advice}`,
    );
  }
  const gaps = { missing: column.length - count - invalid, ...(invalid > 0 && { invalid }) };
  const sorted = values.subarray(0, count).sort();
  return { sorted, gaps, min: sorted[0] ?? 0, max: sorted.at(-1) ?? 0 };
}

function summarizeNumbers(
  column: Column,
  style: NumberStyle,
  mark: DecimalMark | undefined,
  warnings: string[],
): ColumnStats | undefined {
  const parsed = parseColumn(column, 'numbers like the rest', createNumberParser(column, style, mark), warnings);
  if (!parsed) return undefined;
  const { sorted, gaps, min, max } = parsed;
  const middle = sorted.subarray((sorted.length - 1) >> 1, (sorted.length >> 1) + 1);
  const meanOf = (values: Float64Array): number =>
    roundNoise(values.reduce((sum, value) => sum + value) / values.length);
  const type = sorted.every(Number.isInteger) ? 'integer' : 'number';
  return { type, ...gaps, unit: style.unit || undefined, min, max, mean: meanOf(sorted), median: meanOf(middle) };
}

function summarizeDates(column: Column, given: DateOrder | undefined, warnings: string[]): ColumnStats | undefined {
  const order = given ?? detectDateOrder(column);
  const parsed = parseColumn(
    column,
    'dates',
    (value) => parseDate(value, order === 'unknown' ? 'dmy' : order),
    warnings,
  );
  if (!parsed) return undefined;
  const { gaps, min, max } = parsed;
  if (order !== 'unknown') return { type: 'date', ...gaps, min: formatDate(min), max: formatDate(max) };
  warnings.push(
    `Nothing under ${quote(column.name)} shows if the day or the month is first. For a range, set "dateOrder".`,
  );
  return { type: 'date', ...gaps };
}

/** A single other value, such as "maybe", makes the column text. */
function summarizeBooleans(column: Column): ColumnStats | undefined {
  const parsed = parseColumn(column, 'booleans', (value) => BOOLEANS.get(value.toLowerCase()) ?? Number.NaN, []);
  if (!parsed || parsed.gaps.invalid) return undefined;
  const yes = parsed.sorted.reduce((sum, value) => sum + value);
  return { type: 'boolean', ...parsed.gaps, true: yes, false: parsed.sorted.length - yes };
}

/** Finds two likely spellings of one category. Only the file's owner can be sure, so they are not merged. */
function findNearDuplicates(values: Iterable<string>): string[] | undefined {
  const normalize = (value: string): string =>
    value
      .normalize('NFKC')
      .toLowerCase()
      .replace(/[\s\p{C}]|\.$/gu, '');
  return Map.groupBy(values, normalize)
    .values()
    .find((spellings) => spellings.length > 1)
    ?.slice(0, 2);
}

function summarizeText(column: Column, topCount: number, warnings: string[]): ColumnStats {
  const counts = new Map<string, number>();
  let missing = 0;
  for (let row = 0; row < column.length; row++) {
    const value = column.at(row).normalize();
    if (value === '') missing++;
    else if (counts.size <= MAX_DISTINCT) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  if (counts.size === 0) return { type: 'empty', missing };
  if (counts.size > MAX_DISTINCT) {
    warnings.push(`${quote(column.name)} has over ${MAX_DISTINCT} different values, so they were not counted.`);
    return { type: 'text', missing };
  }
  const nearDuplicates = counts.size <= MAX_CATEGORIES && findNearDuplicates(counts.keys());
  if (nearDuplicates) {
    warnings.push(
      `Under ${quote(column.name)}, values that differ only in case, width, spacing or a full stop were counted ` +
        `apart, such as ${nearDuplicates.map(quote).join(' and ')}.`,
    );
  }
  const countOf = (value: string): number => counts.get(value) ?? 0;
  const commonest = [...counts.keys()].sort((a, b) => countOf(b) - countOf(a)).slice(0, topCount);
  const top = commonest.map((value) => ({ value: truncate(value), count: countOf(value) }));
  return { type: 'text', missing, distinct: counts.size, top };
}

export function summarizeColumns(columns: Column[], options: SummaryOptions, warnings: string[]): ColumnSummary[] {
  const { separator, decimal, dateOrder, top = 5 } = options;
  const styles = columns.map((column) => detectNumberStyle(column, isMissing));
  // A column whose decimal mark is ambiguous follows the other columns if they agree. Otherwise a comma-separated file
  // uses the point.
  const [firstMark, ...otherMarks] = new Set(styles.flatMap((style) => style?.mark ?? []));
  const defaultMark = (otherMarks.length === 0 ? firstMark : undefined) ?? (separator === ',' ? '.' : undefined);

  return columns.map((column, index) => {
    const style = styles[index];
    const stats =
      (style && summarizeNumbers(column, { ...style, mark: decimal ?? style.mark }, defaultMark, warnings)) ??
      summarizeDates(column, dateOrder, warnings) ??
      summarizeBooleans(column) ??
      summarizeText(column, top, warnings);
    return { name: column.name.normalize(), ...stats };
  });
}
