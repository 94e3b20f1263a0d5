import type { Rule } from '../report.ts';

export const STATIC_RULES: Rule[] = [];
