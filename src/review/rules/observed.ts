import type { Rule } from '../report.ts';

export const OBSERVED_RULES: Rule[] = [];
