/** Generates the reference of review rules from their definitions. */
import type { Rule } from '../../src/review/report.ts';
import { JUDGED_ORDER } from '../../src/review/rules/judge.ts';
import { OBSERVED_RULES } from '../../src/review/rules/observed.ts';
import { STATIC_RULES } from '../../src/review/rules/static.ts';
import { code, page, table, toSentence } from './markdown.ts';

const formatRules = (rules: Rule[]) =>
  table(
    ['Rule', 'Severity', 'What it finds', 'Why it matters'],
    rules.map(({ id, severity, title, reason }) => [code(id), severity, toSentence(title), toSentence(reason)]),
  );

export const generateReviewRulesPage = (): string =>
  page('Review rules', 'the rules in src/review/rules/', [
    'Each finding of a [review](../concepts/reviews.md) comes from one of these rules. The tables give the usual\n' +
      'severity, but a particular finding can have a different one.',
    '## Found by reading the skill',
    formatRules(STATIC_RULES),
    '## Found by running the skill',
    formatRules(OBSERVED_RULES),
    '## Found by a model, with `--judge`',
    formatRules([JUDGED_ORDER]),
  ]);
