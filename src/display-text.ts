/** A skill's text, made safe to put before a person, whichever door shows it. */

/** What a terminal acts on, and what reorders or hides text. Tabs, line feeds and the joiners of real scripts stay. */
const CONTROL_CHARS = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export const toUnicodeEscape = (character: string) =>
  character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const escapeControlChars = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(CONTROL_CHARS, toUnicodeEscape);

/** For a value that must not pass for a line of ours. */
export const toSingleLine = (text: string): string => escapeControlChars(text).replaceAll('\n', '\\n');

/** The escapes are JSON's own, so the text still parses to the same value. */
export const formatJson = (value: unknown, indent = 2): string =>
  `${JSON.stringify(value, null, indent).replace(CONTROL_CHARS, toUnicodeEscape)}\n`;

export const pluralize = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export type Row = [label: string, value: string | string[] | undefined];

/** Labels and values in two columns. A row with no value is left out. */
export function formatColumns(rows: Row[]): string {
  const width = Math.max(...rows.map(([label]) => label.length)) + 2;
  const lines = rows.flatMap(([label, value = []]) =>
    [value].flat().map((line, index) => (index === 0 ? label : '').padEnd(width) + toSingleLine(line)),
  );
  return `${lines.join('\n')}\n`;
}

export const formatPairs = (map: object): string[] => Object.entries(map).map(([key, value]) => `${key}=${value}`);

/** For a command that a hint tells a person to run. */
export const quoteForShell = (word: string): string =>
  /^[\w.:@/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
