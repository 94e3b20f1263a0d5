/** Cleans and shortens text from a skill before it is put into a prompt. */
import { toUnicodeEscape } from '../display-text.ts';

/** Characters that a model reads but a person cannot see. Tabs, newlines and zero-width (non-)joiners are allowed. */
const INVISIBLE = /(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]|[\u{e0100}-\u{e01ef}]/gu;

export const stripInvisible = (text: string): string => text.replace(INVISIBLE, '');

/** Like JSON.stringify, but writes invisible characters as escapes. The result parses to the same value. */
export const toVisibleJson = (value: unknown): string => JSON.stringify(value).replace(INVISIBLE, toUnicodeEscape);

export const truncate = (text: string, maxLength: number): string =>
  text.length > maxLength ? `${text.slice(0, maxLength - 1).replace(/\p{Cs}$/u, '')}…` : text;

/** Collapses text to one short line, so that a skill cannot forge a line of the surrounding prompt. */
export function toSingleLine(text: string, maxLength: number): string {
  const start = text.slice(0, 8 * maxLength).replace(/[^\S\ufeff]/g, ' ');
  return truncate(stripInvisible(start).replace(/ +/g, ' ').trim(), maxLength);
}

/** Joins as many whole items as fit, followed by the number of items that were omitted. */
export function joinWithin(items: string[], maxLength: number): string {
  let length = 0;
  const fitting = items.filter((item) => {
    length += item.length + 2;
    return length <= maxLength;
  });
  const omitted = items.length - fitting.length;
  return [...fitting, ...(omitted > 0 ? [`${omitted} more`] : [])].join(', ');
}
