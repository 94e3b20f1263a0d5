/** Parses numbers as people write them: `1,234.5`, `1.234,5`, `1 234,5`, `$12`, `(12)`, `12 kg`, `5%`. */
import { quote } from './records.ts';
import type { Column } from './table.ts';

export type DecimalMark = '.' | ',';

const PLAIN_INTEGER = /^-?(?:0|[1-9]\d*)$/;
const NUMBER_PARTS =
  /^([-+]?)(\p{Sc}?) ?([-+]?)([\d.,][\d.,' ]*?(?:e[-+]?\d+)?)(?: ?([%\p{Sc}])| ([\p{L}°/]{1,5}))?$/iu;
const DIGITS = {
  '.': /^(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d+)?$/i,
  ',': /^(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+|(?=,\d))(?:,\d+)?(?:e[-+]?\d+)?$/i,
};
const GROUPING = { '.': /[,' ]/g, ',': /[.' ]/g };
/** A postcode or an account number: as a number it would lose its leading zeros or its last digits. */
const IDENTIFIER = /^(?:0\d+|\d{16,})$/;

function splitNumber(value: string): { negative: boolean; digits: string; unit: string } | undefined {
  if (value.length > 48) return undefined;
  const text = /[^ -~]/.test(value) ? value.normalize('NFKC').replace('−', '-').replaceAll('’', "'") : value;
  const bracketed = text.startsWith('(') && text.endsWith(')');
  const [, before, currency, after, digits, symbol, word] =
    NUMBER_PARTS.exec(bracketed ? text.slice(1, -1) : text) ?? [];
  if (!digits) return undefined;
  return { negative: bracketed || before === '-' || after === '-', digits, unit: currency + (symbol ?? word ?? '') };
}

/** How the numbers in a column are written. */
export interface NumberStyle {
  /** The decimal mark that most unambiguous values use. */
  mark?: DecimalMark;
  /** The first row with a value such as 1,234, whose meaning depends on the decimal mark. */
  ambiguousRow?: number;
  unit: string;
}

/** Returns undefined for a column of identifiers, or one in which most values are not numbers. */
export function detectNumberStyle(column: Column, isMissing: (value: string) => boolean): NumberStyle | undefined {
  const units = new Map<string, number>();
  let [pointVotes, numbers, others] = [0, 0, 0];
  let ambiguousRow: number | undefined;
  for (let row = 0; row < column.length && others * 2 <= column.length; row++) {
    const value = column.at(row);
    if (isMissing(value)) continue;
    if (IDENTIFIER.test(value)) return undefined;
    const { digits = '', unit = '' } = splitNumber(value) ?? {};
    const [point, comma] = [DIGITS['.'].test(digits), DIGITS[','].test(digits)];
    if (!point && !comma) {
      others++;
      continue;
    }
    numbers++;
    pointVotes += Number(point) - Number(comma);
    if (point && comma && /[.,]/.test(digits)) ambiguousRow ??= row;
    if (numbers <= 1000) units.set(unit, (units.get(unit) ?? 0) + 1);
  }
  if (numbers <= others) return undefined;
  const [unit = ''] = [...units].sort((a, b) => b[1] - a[1])[0] ?? [];
  return { mark: pointVotes === 0 ? undefined : pointVotes > 0 ? '.' : ',', ambiguousRow, unit };
}

/** The parser returns NaN for a value in another style. `fallback` is the decimal mark of the rest of the file. */
export function createNumberParser(
  column: Column,
  style: NumberStyle,
  fallback?: DecimalMark,
): (value: string) => number {
  const known = style.mark ?? fallback;
  if (!known && style.ambiguousRow !== undefined) {
    throw new Error(
      `Line ${column.lineOf(style.ambiguousRow)} has ${quote(column.at(style.ambiguousRow))} under ${quote(column.name)}, ` +
        'and nothing shows whether that mark is for decimals or thousands. Set "decimal" to "." or ",".',
    );
  }
  const mark = known ?? '.';
  return (value) => {
    if (!style.unit && PLAIN_INTEGER.test(value)) return Number(value);
    const parts = splitNumber(value);
    if (!parts || (parts.unit && parts.unit !== style.unit) || !DIGITS[mark].test(parts.digits)) return Number.NaN;
    return (parts.negative ? -1 : 1) * Number(parts.digits.replace(GROUPING[mark], '').replace(',', '.'));
  };
}
