/** Defines which names a skill may have, and converts written names to that form. */

const WORD_CHARACTER = String.raw`\p{L}\p{Mn}\p{Mc}\p{N}`;
const SHORT_NAME = String.raw`[\p{L}\p{N}][${WORD_CHARACTER}._\-]*`;
/** `name` or `qualifier:name`, as the source of a regular expression with the `u` flag. */
export const SKILL_NAME_PATTERN = `(?:${SHORT_NAME}:)*${SHORT_NAME}`;
export const MAX_QUALIFIED_NAME_LENGTH = 256;
const MAX_NAME_LENGTH = 128;
/** A name must fit in a folder's name. */
const MAX_NAME_BYTES = 200;

const SKILL_NAME = new RegExp(`^${SKILL_NAME_PATTERN}$`, 'u');
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
const SEPARATORS = new RegExp(String.raw`(?:[^${WORD_CHARACTER}._\-]\p{M}*)+`, 'gu');
/** The end of a Latin letter that a Cyrillic or Greek one follows, or the reverse. These scripts have look-alikes. */
const SCRIPT_CHANGE =
  /\p{sc=Latin}\p{M}*(?=[\p{sc=Cyrillic}\p{sc=Greek}])|[\p{sc=Cyrillic}\p{sc=Greek}]\p{M}*(?=\p{sc=Latin})/gu;

/** Gives equal results for texts that differ only in letter case, Unicode form or invisible characters. */
export const foldName = (text: string): string =>
  text.replace(INVISIBLE, '').normalize('NFKC').toLowerCase().normalize('NFKC').replace(SCRIPT_CHANGE, '$&-');

export const isSkillName = (text: string): boolean =>
  text.length <= MAX_QUALIFIED_NAME_LENGTH && SKILL_NAME.test(text) && foldName(text) === text;

export const toShortName = (name: string): string => name.slice(name.lastIndexOf(':') + 1);

export const isTooLongForName = (text: string): boolean =>
  text.length > MAX_NAME_LENGTH || Buffer.byteLength(text) > MAX_NAME_BYTES;

/** Returns '' if the text has no letter or digit. */
export function toSkillName(raw: string): string {
  // Symbols go first, because folding would turn one such as ™ into letters.
  const words = raw.slice(0, MAX_NAME_LENGTH).replace(INVISIBLE, '').normalize('NFC').replace(SEPARATORS, '-');
  const name = foldName(foldName(words).replace(SEPARATORS, '-')).replace(/^[^\p{L}\p{N}]+/u, '');
  const { read } = new TextEncoder().encodeInto(name.slice(0, MAX_NAME_LENGTH), new Uint8Array(MAX_NAME_BYTES));
  return name.slice(0, read).replace(/[-\p{Cs}]+$/u, '');
}

/** The name that release 0.1.0 made of this text, by which stored policies and state still know the skill. */
export function toAsciiName(raw: string): string {
  return raw
    .slice(0, MAX_NAME_LENGTH)
    .toLowerCase()
    .replace(/[^a-z0-9._-]+/g, '-')
    .replace(/^[^a-z0-9]+|-+$/g, '');
}
