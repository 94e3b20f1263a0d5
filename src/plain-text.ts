/** A skill's text, made safe to put before a person, whichever door shows it. */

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

export type Row = [label: string, value: string | string[] | undefined];

/** Labels and values in two columns. A row with no value is left out. */
export function columns(rows: Row[]): string {
  const width = Math.max(...rows.map(([label]) => label.length)) + 2;
  const lines = rows.flatMap(([label, value = []]) =>
    [value].flat().map((line, index) => (index === 0 ? label : '').padEnd(width) + oneLine(line)),
  );
  return `${lines.join('\n')}\n`;
}

export const pairs = (map: object): string[] => Object.entries(map).map(([key, value]) => `${key}=${value}`);

/** For a command that a hint tells a person to run. */
export const shellWord = (word: string): string =>
  /^[\w.:@/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
