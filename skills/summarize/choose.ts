/**
 * Picks the sentences that best cover the text's most frequent words. A word's weight drops once a chosen sentence
 * contains it, so that each further sentence adds something new.
 */
import type { Sentence } from './sentences.ts';
import { extractTerms } from './terms.ts';

const COVERED_TERM_DISCOUNT = 0.3;
/** Shorter sentences are scored as if they had this many terms, or a fragment of two key words would always win. */
const MIN_SCORED_TERMS = 8;

/** Writers tend to put the point first. */
const emphasis = ({ opensParagraph }: Sentence, index: number): number =>
  index === 0 ? 1.5 : opensParagraph ? 1.15 : 1;

/** Returns at most `count` distinct sentences, in their original order. */
export function chooseSentences(sentences: Sentence[], count: number): string[] {
  const unique = [...Map.groupBy(sentences, ({ text }) => text).values()].flatMap((copies) => copies.slice(0, 1));
  const candidates = unique.map((sentence, index) => ({
    text: sentence.text,
    terms: [...extractTerms(sentence.text)],
    emphasis: emphasis(sentence, index),
    chosen: false,
  }));
  const weights = new Map<string, number>();
  const weightOf = (term: string): number => weights.get(term) ?? 0;
  for (const { terms } of candidates) for (const term of terms) weights.set(term, weightOf(term) + 1);
  for (const [term, uses] of weights) weights.set(term, Math.log(uses));

  for (let round = 0; round < count; round++) {
    const scores = candidates.map(({ terms, emphasis, chosen }) => {
      const weight = terms.reduce((sum, term) => sum + weightOf(term), 0);
      return chosen ? -1 : (emphasis * weight) / Math.sqrt(Math.max(terms.length, MIN_SCORED_TERMS));
    });
    const best = candidates[scores.indexOf(scores.reduce((a, b) => Math.max(a, b), 0))];
    if (!best) break;
    best.chosen = true;
    for (const term of best.terms) weights.set(term, weightOf(term) * COVERED_TERM_DISCOUNT);
  }
  return candidates.filter(({ chosen }) => chosen).map(({ text }) => text);
}
