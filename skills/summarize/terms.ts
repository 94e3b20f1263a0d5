/** Extracts the meaningful words of a sentence, without stop words and reduced to their stems. */

const segmenter = new Intl.Segmenter('zh', { granularity: 'word' });

const STOP_WORDS = new Set(
  `a about after all also an and any are as at be because been before being between both but by can could did do does
  each for from had has have he her here him his how i if in into is it its just may me more most much must my no not
  now of on once one only or other our out over own same she should so some such than that the their them then there
  these they this those through to too under up very was we were what when where which while who why will with would
  you your
  的 了 是 在 和 与 也 就 都 而 及 或 被 把 对 从 到 为 以 于 这 那 有 不 很 还 又 但 并 等 中 上 下 个 着 过 会 能 要 让
  我 你 他 她 它 我们 你们 他们 这个 这些 那些 一个 一些 因为 所以 但是 如果 可以 已经 没有 以及 其中`.split(/\s+/),
);

/** A crude stemmer: "batteries" counts as "battery", and "stored" as "stores". */
const stem = (word: string): string =>
  word.length > 4 ? word.replace(/ies$/, 'y').replace(/(?:ing|e[sd]?|s)$/, '') : word;

/** Chinese has no spaces, and needs the segmenter's dictionary. Other text does not, and splits faster without. */
function splitWords(text: string): string[] {
  if (!/\p{sc=Han}/u.test(text)) return text.match(/[\p{L}\p{M}\p{N}]{2,}/gu) ?? [];
  return [...segmenter.segment(text)].flatMap(({ segment, isWordLike }) => (isWordLike ? segment : []));
}

export function extractTerms(sentence: string): Set<string> {
  const words = splitWords(sentence.normalize('NFKC').toLowerCase());
  return new Set(words.filter((word) => !STOP_WORDS.has(word)).map(stem));
}
