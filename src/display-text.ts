/** Formats untrusted text for display to a person, so that it cannot control a terminal or hide part of itself. */

/** Characters that control a terminal, or reorder or hide text. Tabs, line feeds and zero-width joiners are allowed. */
const CONTROL_CHARS = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export const toUnicodeEscape = (character: string) =>
  character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const escapeControlChars = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(CONTROL_CHARS, toUnicodeEscape);

/** Also escapes line feeds, so that a value cannot imitate a line of the product's own output. */
export const toSingleLine = (text: string): string => escapeControlChars(text).replaceAll('\n', '\\n');

/** Escapes control characters with JSON's own syntax, so the text still parses to the same value. */
export const formatJson = (value: unknown, indent = 2): string =>
  `${JSON.stringify(value, null, indent).replace(CONTROL_CHARS, toUnicodeEscape)}\n`;

export const pluralize = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Returns, for example, `a, b and 3 more`. */
export const abbreviateList = (items: string[], max: number): string =>
  items.slice(0, max).join(', ') + (items.length > max ? ` and ${items.length - max} more` : '');

export type Row = [label: string, value: string | string[] | undefined];

/** Formats labels and values as two columns. A row with no value is left out. */
export function formatColumns(rows: Row[]): string {
  const width = Math.max(...rows.map(([label]) => label.length)) + 2;
  const lines = rows.flatMap(([label, value = []]) =>
    [value].flat().map((line, index) => (index === 0 ? label : '').padEnd(width) + toSingleLine(line)),
  );
  return `${lines.join('\n')}\n`;
}

export const formatPairs = (map: object): string[] => Object.entries(map).map(([key, value]) => `${key}=${value}`);

/** Quotes one word of a shell command, for a hint that tells a person what to run. */
export const quoteForShell = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
