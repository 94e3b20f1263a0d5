/** Reads the rows below the header, and exposes them as columns. */
import { allLookLikeData, type Layout, looksLikeData } from './layout.ts';
import type { CsvSource, FieldOffsets } from './records.ts';

export interface Column {
  name: string;
  length: number;
  at(row: number): string;
  lineOf(row: number): number;
}

const TOTAL = /^(?:(?:grand |sub-?)?totals?|合计|总计|小计)[:：]?$/i;

function readColumnNames({ source, first }: Layout, header: boolean | undefined, warnings: string[]): string[] {
  const fields = source.fields(first);
  if (header === false) return fields.map(() => '');
  if (header === undefined && fields.some(looksLikeData)) {
    const message = `The header, ${source.describe(first)}, looks like data. Set "header" to say whether it is one.`;
    if (allLookLikeData(fields)) throw new Error(message);
    warnings.push(message);
  }
  return fields;
}

/** Yields the non-empty records, except for a note or a total at the end of the table. */
function* readDataRecords(source: CsvSource, from: number, width: number, warnings: string[]): Generator<FieldOffsets> {
  // What could be a footer is held back until a later row shows that it is not.
  let possibleFooter: FieldOffsets[] = [];
  let subtotal: FieldOffsets | undefined;
  const firstValue = (bounds: FieldOffsets): string =>
    source.field(bounds[0] ?? 0, bounds[1] ?? 0) || (source.fields(bounds).find(Boolean) ?? '');
  for (const bounds of source.records(from)) {
    const lead = firstValue(bounds);
    if (!lead) continue;
    possibleFooter.push(bounds);
    const mayBeFooter = width > 1 && (bounds.length === 2 || TOTAL.test(lead));
    if (mayBeFooter && possibleFooter.length <= 10) continue;
    if (possibleFooter.length > 1) subtotal ??= possibleFooter.find((earlier) => TOTAL.test(firstValue(earlier)));
    yield* possibleFooter;
    possibleFooter = [];
  }
  if (subtotal) warnings.push(`Rows that look like totals were counted as data, from ${source.describe(subtotal)}.`);
  for (const bounds of possibleFooter)
    warnings.push(`Left out ${source.describe(bounds)}, as a total or a note below the table.`);
}

export function readColumns(layout: Layout, header: boolean | undefined, warnings: string[]): Column[] {
  const { source, first } = layout;
  const names = readColumnNames(layout, header, warnings);
  const stride = names.length + 1;
  let offsets = new Uint32Array(stride);
  let rows = 0;
  let firstShort: FieldOffsets | undefined;
  let short = 0;

  for (const bounds of readDataRecords(source, first.at(header === false ? 0 : -1) ?? 0, names.length, warnings)) {
    if (bounds.length > stride && source.fields(bounds).slice(names.length).some(Boolean)) {
      throw new Error(
        `There are ${bounds.length - 1} fields in ${source.describe(bounds)}, but ${names.length} in ` +
          `${source.describe(first)}. Put quotes around a value that holds the separator, or set "separator" or "skipLines".`,
      );
    }
    if (bounds.length < stride) {
      firstShort ??= bounds;
      short++;
    }
    if ((rows + 1) * stride > offsets.length)
      offsets = new Uint32Array(offsets.buffer.transfer(offsets.byteLength * 2));
    // A field that a short row lacks ends before it starts, and so is empty.
    for (let index = 0; index < stride; index++) offsets[rows * stride + index] = bounds[index] ?? 1;
    rows++;
  }
  if (firstShort) {
    warnings.push(
      `Rows with too few fields: ${short}, from ${source.describe(firstShort)}. The rest count as missing.`,
    );
  }

  return names.flatMap((name, index) => {
    const at = (row: number): string =>
      source.field(offsets[row * stride + index] ?? 0, offsets[row * stride + index + 1] ?? 0);
    const lineOf = (row: number): number => source.lineAt(offsets[row * stride]);
    // A separator at the end of each line makes a column with neither a name nor a value.
    let used = name !== '';
    for (let row = 0; row < rows && !used; row++) used = at(row) !== '';
    return used ? { name: name || `column ${index + 1}`, length: rows, at, lineOf } : [];
  });
}
