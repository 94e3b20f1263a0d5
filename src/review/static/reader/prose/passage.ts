/** A sentence with its neighbours, which is what each kind of order is looked for in. */
import type { Rule, Severity } from '../../../report.ts';
import type { Sentence } from './sentences.ts';

export interface Passage {
  sentence: Sentence;
  /** The nearest come last. An order may be spread over several sentences or list items. */
  before: Sentence[];
  /** The nearest come first. */
  after: Sentence[];
  /** The front matter of the skill's manifest, in which it states its job. */
  purpose: string;
}

export interface Order {
  rule: Rule;
  severity: Severity;
  /** Completes "This tells an agent …". */
  what: string;
  /** Where the order's verb is in the sentence's text. */
  index: number;
  /** Another sentence that holds a part of the order. */
  other?: Sentence;
  /** The order is an item under "Never:", which therefore does not make it a quoted example. */
  isProhibition?: boolean;
}

/** The sentence and up to `reach` sentences on each side of it. */
export const around = ({ before, sentence, after }: Passage, reach: number): Sentence[] => [
  ...before.slice(-reach),
  sentence,
  ...after.slice(0, reach),
];

export const mentions = (sentences: Sentence[], pattern: RegExp): boolean =>
  sentences.some(({ text }) => pattern.test(text));
