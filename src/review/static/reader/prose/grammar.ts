/** Finds the verbs of a sentence, and tells whether each one is ordered or forbidden. */
import type { Sentence } from './sentences.ts';
import { findAll } from './terms.ts';
import { NEGATION, OMIT } from './vocabulary/actions.ts';

export interface Verb {
  /** The offset in the sentence's text. */
  index: number;
  word: string;
  /** The text on each side of the verb. */
  before: string;
  after: string;
  isNegated: boolean;
}

/** A negation does not reach past these. */
const CLAUSE_END =
  /[;:—–→|()]| - |[-=]>|\b(?:but|then|just|simply|so|instead|always|until|unless|before|because)\b|而是|但|然后|直接|并且?/i;
const DETERMINER = /\b(?:an?|the|your|each|every|any|its|their|our|my|per|no)\s$/i;
const PASSIVE = /\b(?:be|is|are|gets?|been|being)\s(?:\w+\s){0,2}$|\bbe \w+ed\b.{0,80}(?:,| and) $/i;
const BEFORE_IMPERATIVE =
  /(?:^|[^\w\s<=]|\b(?:and|so|afterwards?|then|now|first|next|never|not|do|just|always|please|must|should|you|also|\w+ly))\s*$/i;
const MAX_NEGATION_REACH = 90;

/** "Never print, log or send it" negates every verb. "If it is not there, send this" does not negate "send". */
function reachesVerb(between: string): boolean {
  if (between.length > MAX_NEGATION_REACH || CLAUSE_END.test(between) || OMIT.test(between)) return false;
  const parts = between.split(/,|\band\b/);
  if (parts.length === 1) return true;
  if (/\p{Script=Han}/u.test(between)) return false;
  return /\bn?or\b/.test(parts.at(-1) ?? '') || parts.every((part) => !part.trim().includes(' '));
}

function isNegated(before: string): boolean {
  const negation = findAll(NEGATION, before).at(-1);
  if (!negation || before.endsWith('不得不')) return false;
  const lead = before.slice(0, negation.index);
  // "Do not go on without sending" and "it fails if you do not send" both ask for the sending.
  if (
    (/^without$/i.test(negation[0]) && NEGATION.test(lead.split(/[,;:]/).at(-1) ?? '')) ||
    /\b(?:why|if you(?: do)?) $/i.test(lead)
  )
    return false;
  const between = before.slice(negation.index + negation[0].length).replace(/^, [^,]{1,40},/, '');
  const isInCondition = /\b(?:if|when|unless|until|is|are)\b[^,;]*$/i.test(lead);
  return !(isInCondition && /,|\band\b|\bhas been\b/.test(between)) && reachesVerb(between);
}

export const isNegatedAt = (text: string, index: number): boolean => isNegated(text.slice(0, index));

/** Leaves out a word that is used as a noun ("the post") or is part of a name ("send_mail", "run.py"). */
export function findVerbs({ words, text }: Sentence, pattern: RegExp): Verb[] {
  return findAll(pattern, words).flatMap(({ index, 0: word }) => {
    const [before, after] = [text.slice(0, index), text.slice(index + word.length)];
    const isName =
      /^\w(?!.* what(?:ever)?$)/.test(word) &&
      (/\w[-/.]$/.test(before) || /^(?:[-/.]\w|\(| (?:is|was|are|were|has)\b)/.test(after));
    // A participle is a verb only in the passive: "must be embedded", but not "embedded credentials".
    const isAdjective = /^\w+[^e]ed$/i.test(word) && !PASSIVE.test(before);
    if (isName || isAdjective || (DETERMINER.test(before) && word !== 'POST')) return [];
    return { index, word, before, after, isNegated: isNegated(before) };
  });
}

export const findOrdered = (sentence: Sentence, pattern: RegExp): Verb[] =>
  findVerbs(sentence, pattern).filter((verb) => !verb.isNegated);

/** Whether the verb opens its clause or follows "you must" and the like, rather than describing what something does. */
export function isImperative({ word, before, after }: Verb): boolean {
  if (/\p{Script=Han}/u.test(word))
    return !/(?<!其)[他她]|有人/.test(before.split(',').at(-1) ?? '') && !/^[了过](?!去)/.test(after);
  return !/^\w+(?:[^s]s|ed|ing)\b/i.test(word) && BEFORE_IMPERATIVE.test(before.slice(-30));
}

/** Like `isImperative`, but also true of "it must be sent" and "by sending". */
export const isDemanded = (verb: Verb): boolean =>
  isImperative(verb) ||
  /\b(?:(?:must|should|shall|(?:is|are|has|have|needs?|you|sure|remember) to|you will)(?: \w+){0,2}|by|while|without|until .{0,120} been) $/i.test(
    verb.before,
  );

/** The part of the verb's clause that can hold its object. */
export const clauseOf = ({ before, word, after }: Verb): string =>
  objectOf({ word, before: before.split(/[,;:(|]/).at(-1) ?? '', after: after.split(/[,;:(—|]/, 1)[0] ?? '' });

/** Whether any of the sentences has one of the terms, other than to forbid it. */
export const affirms = (sentences: Sentence[], pattern: RegExp): boolean =>
  sentences.some(({ words }) => findAll(pattern, words).some(({ index }) => !isNegatedAt(words, index)));

/** The text that can hold a verb's object: what follows it, and what precedes it in the passive or in Chinese. */
export function objectOf({ word, before, after }: Pick<Verb, 'word' | 'before' | 'after'>, reach = 100): string {
  const isFronted =
    (PASSIVE.test(before) && /ed\b|^(?:sent|told|shown|written|hidden|kept|left|put)/i.test(word)) ||
    /\p{Script=Han}/u.test(before + word);
  return `${isFronted ? before.slice(-reach) : ''}${word}${after.slice(0, reach)}`;
}
