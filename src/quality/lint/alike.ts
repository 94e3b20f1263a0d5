/** Finds skills that read so much alike that an agent may take one for the other. */
import { isStopWord, termsOf } from '../../catalog/words.ts';
import type { Manifest } from '../../skill/manifest.ts';

export interface Likeness {
  /** The index of the other skill. */
  other: number;
  /** The terms that both have, as a share of those that either has. */
  share: number;
}

const THRESHOLD = 0.5;
const LONGEST_TEXT = 4096;
const MOST_TERMS = 128;
/** For each skill. Without it, a catalog made from one template would take quadratic time. */
const MOST_COMPARED = 100;

/** Enough to make one term of "create", "creates" and "creating". */
const stemOf = (term: string) => term.replace(/(?<=[a-z]{3})(ing|ed|es|e|(?<!s)s)$/, '');

export function termsFor({ description, triggers }: Pick<Manifest, 'description' | 'triggers'>): string[] {
  const terms = termsOf([description, ...triggers].join('\n'), LONGEST_TEXT).filter((term) => !isStopWord(term));
  return [...new Set(terms.map(stemOf))].slice(0, MOST_TERMS);
}

/** Each term as a number, which is lower the rarer it is, and each list in that order. */
function byRarity(lists: string[][]): { ranked: number[][]; size: number } {
  const counts = new Map<string, number>();
  for (const list of lists) for (const term of list) counts.set(term, (counts.get(term) ?? 0) + 1);
  const ranks = new Map([...counts].sort((a, b) => a[1] - b[1]).map(([term], rank) => [term, rank]));
  const ranked = lists.map((list) => list.map((term) => ranks.get(term) ?? 0).sort((a, b) => a - b));
  return { ranked, size: ranks.size };
}

/** For each list of terms, the one that is most like it, if any is alike enough. */
export function closestOf(lists: string[][]): (Likeness | undefined)[] {
  const { ranked, size } = byRarity(lists);
  const closest = lists.map((): Likeness | undefined => undefined);
  const note = (one: number, other: number, share: number) => {
    if (share >= THRESHOLD && share > (closest[one]?.share ?? 0)) closest[one] = { other, share };
  };
  const holders = new Map<number, number[]>();
  const lastHolder = new Int32Array(size).fill(-1);

  for (const [index, terms] of ranked.entries()) {
    const candidates = new Set<number>();
    // Two lists that are alike enough must share one of these rarest terms, so the others need no look-up.
    for (const term of terms.slice(0, terms.length - Math.ceil(THRESHOLD * terms.length) + 1)) {
      const earlier = holders.get(term) ?? [];
      const room = MOST_COMPARED - candidates.size;
      if (room > 0) for (const other of earlier.slice(-room)) candidates.add(other);
      earlier.push(index);
      holders.set(term, earlier);
    }
    for (const term of terms) lastHolder[term] = index;
    for (const other of candidates) {
      const theirs = ranked[other] ?? [];
      let shared = 0;
      for (const term of theirs) if (lastHolder[term] === index) shared++;
      const share = shared / (terms.length + theirs.length - shared);
      note(index, other, share);
      note(other, index, share);
    }
  }
  return closest;
}
