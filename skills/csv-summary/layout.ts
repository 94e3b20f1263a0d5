/** Detects a table's separator and header from its first records. Every uncertain guess adds a warning. */
import { CsvSource, type FieldOffsets, quote } from './records.ts';

export interface LayoutOptions {
  separator?: string;
  skipLines?: number;
  header?: boolean;
}

export interface Layout {
  source: CsvSource;
  /** The table's first record: its header, if it has one. */
  first: FieldOffsets;
}

/** The comma is last so that it loses ties: it is the separator most often found inside values. */
const SEPARATORS = ['\t', ';', '|', ','];
const SAMPLE_SIZE = 100;
const MAX_TITLE_ROWS = 20;

export const looksLikeData = (field: string): boolean => /^[-+]?\d[-\d.,/: ]*$/.test(field);
export const allLookLikeData = (fields: string[]): boolean => fields.filter(Boolean).every(looksLikeData);

interface SampledRecord {
  bounds: FieldOffsets;
  fields: string[];
  filled: number;
  afterGap: boolean;
}

function sampleRecords(source: CsvSource, from: number): SampledRecord[] {
  const records: SampledRecord[] = [];
  let afterGap = false;
  try {
    for (const bounds of source.records(from)) {
      const fields = source.fields(bounds);
      const filled = fields.filter(Boolean).length;
      if (filled > 0 && records.push({ bounds, fields, filled, afterGap }) === SAMPLE_SIZE) break;
      afterGap = filled === 0;
    }
  } catch {
    // A wrong separator makes quotes look misplaced. If the separator is right, reading the whole file reports the
    // error.
  }
  return records;
}

/** Returns the largest group of records with the same number of fields, ignoring single-field records. */
function findRegularRecords(records: SampledRecord[]): SampledRecord[] {
  const split = records.filter(({ fields }) => fields.length > 1);
  const groups = [...Map.groupBy(split, ({ fields }) => fields.length).values()];
  return groups.sort((a, b) => b.length - a.length)[0] ?? [];
}

function guessSeparator(text: string, from: number, warnings: string[]): string {
  const candidates = SEPARATORS.map((separator) => {
    const records = sampleRecords(new CsvSource(text, separator), from);
    const split = records.filter(({ fields }) => fields.length > 1).length;
    return {
      separator,
      split,
      likely: split > 0 && split * 2 >= records.length,
      score: findRegularRecords(records).length,
    };
  });
  const [best, second] = candidates.filter(({ likely }) => likely).sort((a, b) => b.score - a.score);
  // Without a likely separator the table has a single column. Warn if another separator splits some of its lines.
  const tie = second?.score === best?.score ? second : undefined;
  const alternative = best ? tie : candidates.find(({ split, separator }) => split > 0 && separator !== ',');
  const separator = best?.separator ?? ',';
  if (alternative) {
    warnings.push(
      `The separator was taken to be ${quote(separator)}. If it is ${quote(alternative.separator)}, set "separator".`,
    );
  }
  return separator;
}

/** Counts the title rows: those with far fewer values than the table's rows, or with fewer and a blank line below. */
function countTitles(records: SampledRecord[], header: boolean | undefined): number {
  const full = Math.max(0, ...findRegularRecords(records).map(({ filled }) => filled));
  const top = records.slice(0, MAX_TITLE_ROWS);
  const gap = top.findLastIndex(
    ({ afterGap, filled }, index) => afterGap && top.slice(0, index).every((above) => above.filled < filled),
  );
  const isTitle = ({ fields, filled }: SampledRecord): boolean =>
    filled * 2 < full || (filled === 1 && full === 2 && fields[0] !== '');
  const count = top.findIndex((record, index) => index >= gap && !isTitle(record));
  const first = top[count];
  // A row directly above pure data is more likely the header than a title.
  return !first || (header === undefined && allLookLikeData(first.fields)) ? 0 : count;
}

function offsetAfter(text: string, lines: number): number {
  const ends = text.matchAll(/\r\n?|\n/g).drop(lines - 1);
  const { value: end } = ends.next();
  return end ? end.index + end[0].length : text.length;
}

export function findLayout(text: string, { separator, skipLines, header }: LayoutOptions, warnings: string[]): Layout {
  // Excel declares the separator in a first line such as `sep=;`.
  const declared = /^"?sep=(.)"?(?:\r\n?|\n)/i.exec(text);
  const from = skipLines ? offsetAfter(text, skipLines) : (declared?.[0].length ?? 0);
  const source = new CsvSource(text, separator ?? declared?.[1] ?? guessSeparator(text, from, warnings));

  const records = sampleRecords(source, from);
  const titles = skipLines === undefined ? countTitles(records, header) : 0;
  for (const { bounds } of records.slice(0, titles)) {
    warnings.push(`Skipped ${source.describe(bounds)} as a title. If it is part of the table, set "skipLines".`);
  }
  const first = records[titles]?.bounds ?? source.records(from).find((bounds) => source.fields(bounds).some(Boolean));
  if (!first) throw new Error(skipLines ? `Nothing follows the ${skipLines} skipped lines.` : 'The file is empty.');
  return { source, first };
}
