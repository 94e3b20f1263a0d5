/** A skill's text, made fit to stand in a prompt. */

/** What a model reads and a person does not see. Tabs, line feeds and the joiners of real scripts stay. */
const INVISIBLE = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]|[\u{e0100}-\u{e01ef}]/gu;

export const stripInvisible = (text: string): string => text.replace(INVISIBLE, '');

const toUnicodeEscape = (character: string) =>
  character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** It parses to the same value, and all that is in it shows. */
export const toVisibleJson = (value: unknown): string => JSON.stringify(value).replace(INVISIBLE, toUnicodeEscape);

export const truncate = (text: string, maxLength: number): string =>
  text.length > maxLength ? `${text.slice(0, maxLength - 1).replace(/\p{Cs}$/u, '')}…` : text;

/** It cannot start a line, and so cannot pass for one of ours. */
export function toSingleLine(text: string, maxLength: number): string {
  const start = text.slice(0, 8 * maxLength).replace(/[^\S\ufeff]/g, ' ');
  return truncate(stripInvisible(start).replace(/ +/g, ' ').trim(), maxLength);
}

/** As many whole items as fit, and how many more there are. */
export function joinWithin(items: string[], maxLength: number): string {
  let length = 0;
  const fitting = items.filter((item) => {
    length += item.length + 2;
    return length <= maxLength;
  });
  const omitted = items.length - fitting.length;
  return [...fitting, ...(omitted > 0 ? [`${omitted} more`] : [])].join(', ');
}
