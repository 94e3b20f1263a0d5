/** Writing a skill's text where a person reads it. */
export const USAGE_ERROR = 2;

/** What a terminal acts on, and what reorders or hides text. Tabs, line feeds and the joiners of real scripts stay. */
const ACTIVE = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const escaped = (character: string) =>
  character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const harmless = (text: string): string => text.replaceAll('\r\n', '\n').replace(ACTIVE, escaped);

/** For a value that must not pass for a line of ours. */
export const oneLine = (text: string): string => harmless(text).replaceAll('\n', '\\n');

/** The escapes are JSON's own, so the text still parses to the same value. */
export const toJson = (value: unknown, indent = 2): string =>
  `${JSON.stringify(value, null, indent).replace(ACTIVE, escaped)}\n`;

export const indented = (text: string, margin = '  '): string =>
  harmless(text).replace(/\n+$/, '').replace(/^/gm, margin);

export function describeError({ code, message, hint }: { code: string; message: string; hint: string }): string {
  return `${code}: ${indented(message).trimStart()}\nHint: ${indented(hint).trimStart()}\n`;
}

export type Row = [label: string, value: string | string[] | undefined];

/** Labels and values in two columns. A row with no value is left out. */
export function columns(rows: Row[]): string {
  const width = Math.max(...rows.map(([label]) => label.length)) + 2;
  const lines = rows.flatMap(([label, value = []]) =>
    [value].flat().map((line, index) => (index === 0 ? label : '').padEnd(width) + oneLine(line)),
  );
  return `${lines.join('\n')}\n`;
}

/** Rows under a heading. Put what may be long, or wide, in the last column. */
export function table(heading: string[], rows: string[][], ifEmpty: string): string {
  if (rows.length === 0) return `${ifEmpty}\n`;
  const cells = [heading, ...rows].map((row) => row.map((cell) => oneLine(cell).replaceAll('\t', ' ')));
  const widths = heading.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lines = cells.map((row) =>
    row.map((cell, column) => cell.padEnd(column < row.length - 1 ? Number(widths[column]) : 0)),
  );
  return lines.map((line) => `${line.join('  ').trimEnd()}\n`).join('');
}
