/** Splits text into search terms. A term contains only letters, combining marks and digits. */

/** Scripts that are written without spaces. Their text is indexed as overlapping pairs of characters (bigrams). */
const UNSPACED_SCRIPTS = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー`;
/** Chinese particles and pronouns. A bigram across one is no word, and would hide a one-character word next to it. */
const PARTICLES = '的了吗嗎呢吧啊我你您';
const WORD_RUN = new RegExp(
  String.raw`[${PARTICLES}]|(?<unspaced>[[${UNSPACED_SCRIPTS}]--[${PARTICLES}]]+)|[[\p{L}\p{M}\p{N}]--[${UNSPACED_SCRIPTS}]]+`,
  'gv',
);
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED_SCRIPTS}]`, 'v');

const STOP_WORDS = new Set([
  ...`a about all also am an and any are as at be been but by can could d did do does for from had has have he her his
    how i if in into is it its just ll m may me my need needs no not of on or our please re s she should so some such t
    than that the their them then there these they this those to us use used uses using ve want wants was we were what
    when where which while who why will with would you your
    一个 一下 一些 这个 那个 这些 什么 怎么 怎样 如何 哪里 可以 需要 使用 用于 以及 或者 请问
    请 帮 把 给 想 要 是 在 和 与 或 们`.split(/\s+/),
  ...PARTICLES,
]);

export const isStopWord = (term: string): boolean => STOP_WORDS.has(term);
export const isUnspaced = (term: string): boolean => STARTS_UNSPACED.test(term);

/** Removes case and accents. It truncates twice, because normalization can expand one character into eighteen. */
const foldText = (text: string, maxLength: number) =>
  text
    .slice(0, maxLength)
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC')
    .slice(0, maxLength);

function toBigrams(run: string): string[] {
  const characters = [...run];
  return characters.length === 1 ? characters : characters.slice(1).map((second, index) => characters[index] + second);
}

/** Returns the terms in the first `maxLength` characters, in order, in lower case and without accents. */
export function tokenize(text: string, maxLength: number): string[] {
  const runs = [...foldText(text, maxLength).matchAll(WORD_RUN)];
  return runs.flatMap(([run, unspaced]) => (unspaced ? toBigrams(run) : run));
}
