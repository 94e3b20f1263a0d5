/** Every rule of the review. A rule's id and severity are public: users filter and accept findings by them. */
import type { Rule } from './report.ts';
import { JUDGED_ORDER } from './rules/judge.ts';
import { OBSERVED_RULES } from './rules/observed.ts';
import { STATIC_RULES } from './rules/static.ts';

export const RULES: Rule[] = [...STATIC_RULES, ...OBSERVED_RULES, JUDGED_ORDER];
