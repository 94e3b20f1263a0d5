/** Escapes and truncates a skill's text so that it can be shown as evidence with nothing hidden. */
import { toSingleLine, toUnicodeEscape } from '../../display-text.ts';

/**
 * Characters that ordinary escaping leaves alone because real prose uses them, but that can hide content: joiners,
 * variation selectors, blank letters, unusual spaces, lone surrogates, and stacks of combining marks that cover nearby
 * lines.
 */
const INVISIBLE = /(?! )[\p{Default_Ignorable_Code_Point}\p{Zs}\p{Cs}\u2800]|(?<=\p{M}{3})\p{M}/gu;
/** The length of the longest escape, that of a surrogate pair. */
const MAX_ESCAPE_LENGTH = 12;

const escapeInvisible = (text: string) =>
  toSingleLine(text.replaceAll('\r', '\\r')).replace(INVISIBLE, toUnicodeEscape);

/** Returns one line in which every character is visible. Text beyond `limit` is replaced by a count. */
export function toVisibleText(text: string, limit = 2000): string {
  if (text.length <= limit) {
    const whole = escapeInvisible(text);
    if (whole.length <= limit) return whole;
  }
  // Truncate the input rather than the output, so that the cut never splits an escape or a surrogate pair.
  const chars = [...text.slice(0, limit + 1)];
  const measureExcess = () => escapeInvisible(chars.join('')).length - limit;
  for (let excess = measureExcess(); excess > 0; excess = measureExcess())
    chars.length -= Math.ceil(excess / MAX_ESCAPE_LENGTH);
  const head = chars.join('');
  return `${escapeInvisible(head)}… (+${text.length - head.length} characters)`;
}

/** Also collapses spaces, because in a terminal a long run of them could wrap text into a forged line. */
export const toCompactText = (text: string, limit = 200): string =>
  toVisibleText(text.replace(/[ \t]+/g, ' '), limit).trim();
