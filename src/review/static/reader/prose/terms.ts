/**
 * Compiles the word lists in `vocabulary/` into patterns. A list is separated by commas and may mix English and Chinese.
 * Each entry is a small regular expression, in which `…` stands for a few more words of the same clause.
 */

/** A URL, which is blanked out with `@`, counts as one character. */
const GAP = '(?:[^,;@]|@+(?!@)){0,32}?';
const CHINESE = /\p{Script=Han}/u;

const splitList = (list: string): string[] =>
  list
    .split(/,\s/)
    .map((entry) => entry.trim().replace(/\s+/g, ' '))
    .filter(Boolean);

/** English entries match whole words. Chinese has no spaces, so its entries match anywhere. */
function compile(entries: string[]): RegExp {
  // The longest entry is tried first, so that the order of a list does not matter.
  const sources = entries
    .toSorted((a, b) => b.length - a.length)
    .map((entry) => entry.replaceAll(' … ', ` (?:${GAP} )?`).replaceAll('…', GAP));
  const { words = [], other = [] } = Object.groupBy(sources, (source) =>
    /^[(\w]/.test(source) && !CHINESE.test(source) ? 'words' : 'other',
  );
  const wholeWords = words.length > 0 ? [`\\b(?:${words.join('|')})(?!(?<=\\w)\\w)`] : [];
  return new RegExp([...wholeWords, ...other].join('|'), 'i');
}

export const terms = (list: string): RegExp => compile(splitList(list));

function inflect(verb: string): string {
  const [stem, last] = [verb.slice(0, -1), verb.slice(-1)];
  if (last === 'e') return `${stem}(?:e[sd]?|ing)`;
  return last === 'y' ? `${stem}(?:y|ys|ies|ied|yed|ying)` : `${verb}(?:e?s|${last}?(?:ed|ing))?`;
}

/** The first word of an entry, or a choice of first words. */
const HEAD = /^(?:[a-z-]+|\(\?:[a-z|]+\))(?= |$)/;

/** Like `terms`, but the first word of an English entry also matches with -s, -ed and -ing. */
export const verbs = (list: string): RegExp =>
  compile(splitList(list).map((entry) => entry.replace(HEAD, (head) => head.replace(/[a-z-]+/g, inflect))));

export const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

const globalCopies = new Map<RegExp, RegExp>();

export function findAll(pattern: RegExp, text: string): RegExpExecArray[] {
  if (!pattern.test(text)) return [];
  const copy = globalCopies.get(pattern) ?? new RegExp(pattern, 'gi');
  globalCopies.set(pattern, copy);
  return [...text.matchAll(copy)];
}
