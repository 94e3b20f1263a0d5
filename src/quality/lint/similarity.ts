/** Finds skills whose descriptions are so similar that an agent may confuse them. */
import { isStopWord, tokenize } from '../../catalog/tokenizer.ts';
import type { Manifest } from '../../skill/manifest.ts';

export interface Similarity {
  /** The index of the other skill. */
  other: number;
  /** The Jaccard index: the number of shared terms divided by the number of all terms. */
  score: number;
}

const MIN_SIMILARITY = 0.5;
const MAX_TEXT_LENGTH = 4096;
const MAX_TERMS = 128;
/** Limits the comparisons per skill, or a catalog generated from one template would take quadratic time. */
const MAX_CANDIDATES = 100;

/** A crude stemmer that merges "create", "creates" and "creating". */
const stem = (term: string) => term.replace(/(?<=[a-z]{3})(ing|ed|es|e|(?<!s)s)$/, '');

export function extractTerms({ description, triggers }: Pick<Manifest, 'description' | 'triggers'>): string[] {
  const terms = tokenize([description, ...triggers].join('\n'), MAX_TEXT_LENGTH).filter((term) => !isStopWord(term));
  return [...new Set(terms.map(stem))].slice(0, MAX_TERMS);
}

/** Replaces each term with its rank (the rarest is 0), and sorts each list by rank. */
function rankByRarity(lists: string[][]): { ranked: number[][]; size: number } {
  const counts = new Map<string, number>();
  for (const list of lists) for (const term of list) counts.set(term, (counts.get(term) ?? 0) + 1);
  const ranks = new Map([...counts].sort((a, b) => a[1] - b[1]).map(([term], rank) => [term, rank]));
  const ranked = lists.map((list) => list.map((term) => ranks.get(term) ?? 0).sort((a, b) => a - b));
  return { ranked, size: ranks.size };
}

/** Returns, for each list of terms, the most similar other list, if any reaches `MIN_SIMILARITY`. */
export function findMostSimilar(lists: string[][]): (Similarity | undefined)[] {
  const { ranked, size } = rankByRarity(lists);
  const closest = lists.map((): Similarity | undefined => undefined);
  const recordMatch = (listIndex: number, other: number, score: number) => {
    if (score >= MIN_SIMILARITY && score > (closest[listIndex]?.score ?? 0)) closest[listIndex] = { other, score };
  };
  const listsByTerm = new Map<number, number[]>();
  const lastListByTerm = new Int32Array(size).fill(-1);

  for (const [index, terms] of ranked.entries()) {
    const candidates = new Set<number>();
    // Prefix filtering: two sufficiently similar lists must share one of these rarest terms, so the other terms need no
    // lookup.
    for (const term of terms.slice(0, terms.length - Math.ceil(MIN_SIMILARITY * terms.length) + 1)) {
      const earlier = listsByTerm.get(term) ?? [];
      const room = MAX_CANDIDATES - candidates.size;
      if (room > 0) for (const other of earlier.slice(-room)) candidates.add(other);
      earlier.push(index);
      listsByTerm.set(term, earlier);
    }
    for (const term of terms) lastListByTerm[term] = index;
    for (const other of candidates) {
      const otherTerms = ranked[other] ?? [];
      let shared = 0;
      for (const term of otherTerms) if (lastListByTerm[term] === index) shared++;
      const score = shared / (terms.length + otherTerms.length - shared);
      recordMatch(index, other, score);
      recordMatch(other, index, score);
    }
  }
  return closest;
}
