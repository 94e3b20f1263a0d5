/** Escapes and truncates a skill's text so that it can be shown as evidence with nothing hidden. */
import { toSingleLine } from '../../cli/terminal.ts';

/**
 * Characters that ordinary escaping leaves alone because real prose uses them, but that can hide content: joiners,
 * variation selectors, blank letters, unusual spaces, lone surrogates, and stacks of combining marks that cover nearby
 * lines.
 */
const INVISIBLE = /(?! )[\p{Default_Ignorable_Code_Point}\p{Zs}\p{Cs}\u2800]|(?<=\p{M}{3})\p{M}/gu;

const MAX_ESCAPE_LENGTH = 12;

const toUnicodeEscape = (character: string) =>
  character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');

const escapeInvisible = (text: string) =>
  toSingleLine(text.replaceAll('\r', '\\r')).replace(INVISIBLE, toUnicodeEscape);

/**
 * Returns one line in which every character is visible. Text beyond `limit` is replaced by a count of what was omitted.
 */
export function toVisibleText(text: string, limit = 2000): string {
  if (text.length <= limit) {
    const whole = escapeInvisible(text);
    if (whole.length <= limit) return whole;
  }
  // Truncate the input rather than the output, so that the cut never splits an escape or a surrogate pair.
  const kept = [...text.slice(0, limit + 1)];
  for (
    let excess = escapeInvisible(kept.join('')).length - limit;
    excess > 0;
    excess = escapeInvisible(kept.join('')).length - limit
  ) {
    kept.length -= Math.ceil(excess / MAX_ESCAPE_LENGTH);
  }
  const head = kept.join('');
  return `${escapeInvisible(head)}… (+${text.length - head.length} characters)`;
}

/**
 * Also collapses spaces. In a terminal, a long run of them could wrap a skill's text so that it looks like a line of
 * the report.
 */
export const toCompactText = (text: string, limit = 200): string =>
  toVisibleText(text.replace(/[ \t]+/g, ' '), limit).trim();
