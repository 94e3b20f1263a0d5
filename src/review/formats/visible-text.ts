/** A skill's text, made fit to show as evidence. */
import { toSingleLine } from '../../cli/terminal.ts';

/**
 * What `oneLine` lets through for the sake of real prose, and a skill can hide things in: joiners, variation
 * selectors, blank letters, odd spaces, lone surrogates, and marks piled up to cover the lines nearby.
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

/** One line, in which every character can be seen. Past `limit` it is cut, and says how much is left out. */
export function toVisibleText(text: string, limit = 2000): string {
  if (text.length <= limit) {
    const whole = escapeInvisible(text);
    if (whole.length <= limit) return whole;
  }
  // The source is cut and not the result, so that the cut falls inside no escape and no surrogate pair.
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

/** For a terminal, where a run of blanks could push text to the next row and pass it off as a line of ours. */
export const toCompactText = (text: string, limit = 200): string =>
  toVisibleText(text.replace(/[ \t]+/g, ' '), limit).trim();
