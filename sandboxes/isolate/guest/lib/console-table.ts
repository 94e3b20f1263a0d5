/** Renders the output of `console.table`. */
import { lazy } from './support/lazy.ts';

type Column = [title: string, cells: (string | undefined)[]];

const isObject = (value: unknown): value is Record<string, unknown> => Object(value) === value;

function formatCell(value: unknown): string {
  const isLarge = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2;
  return lazy.inspect().inspect(value, { depth: isLarge ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

function collectionColumns(data: Map<unknown, unknown> | Set<unknown>): Column[] {
  const values = [...data.values()].map(formatCell);
  const keys: Column[] = data instanceof Map ? [['Key', [...data.keys()].map(formatCell)]] : [];
  return [['(iteration index)', values.map((_, index) => String(index))], ...keys, ['Values', values]];
}

function objectColumns(data: object, properties: readonly string[] | undefined): Column[] {
  const named: Record<string, Column[1]> = Object.create(null);
  const primitives: Column[1] = [];
  for (const [row, item] of Object.values(data).entries()) {
    if (!properties && !isObject(item)) primitives[row] = formatCell(item);
    else {
      for (const key of properties ?? Object.keys(item)) {
        named[key] ??= [];
        named[key][row] = isObject(item) && Object.hasOwn(item, key) ? formatCell(item[key]) : '';
      }
    }
  }
  const values: Column[] = primitives.length > 0 ? [['Values', primitives]] : [];
  return [['(index)', Object.keys(data)], ...Object.entries(named), ...values];
}

export function renderTable(data: object, properties?: readonly string[]): string {
  const { getStringWidth } = lazy.inspect();
  const columns =
    data instanceof Map || data instanceof Set ? collectionColumns(data) : objectColumns(data, properties);
  const widths = columns.map(([title, cells]) =>
    cells.reduce((width, text = '') => Math.max(width, getStringWidth(text)), getStringWidth(title)),
  );
  const border = (left: string, middle: string, right: string) =>
    left + widths.map((width) => '─'.repeat(width + 2)).join(middle) + right;
  const line = (texts: string[]) =>
    `│ ${texts.map((text, index) => text + ' '.repeat((widths[index] ?? 0) - getStringWidth(text))).join(' │ ')} │`;
  const rows = (columns[0]?.[1] ?? []).map((_, row) => line(columns.map(([, cells]) => cells[row] ?? '')));
  return [
    border('┌', '┬', '┐'),
    line(columns.map(([title]) => title)),
    border('├', '┼', '┤'),
    ...rows,
    border('└', '┴', '┘'),
  ].join('\n');
}
