/** The lint rules, and the type of a problem that a rule reports. */

import { abbreviateList } from '../../display-text.ts';
import { truncate } from '../truncate.ts';

/** The severity of each rule. An error violates the Agent Skills format, or makes the skill unusable. */
export const LINT_RULES = {
  load: 'error',
  loader: 'warning',
  'skill-md': 'warning',
  frontmatter: 'error',
  'frontmatter-keys': 'warning',
  name: 'error',
  'name-folder': 'error',
  'name-portable': 'warning',
  description: 'error',
  compatibility: 'error',
  'field-type': 'warning',
  'body-length': 'warning',
  link: 'warning',
  triggers: 'warning',
  'do-not-use-when': 'warning',
  owner: 'warning',
  parameters: 'warning',
  returns: 'warning',
  example: 'warning',
  'duplicate-name': 'error',
  alike: 'warning',
} as const;

export interface LintProblem {
  rule: keyof typeof LINT_RULES;
  severity: 'error' | 'warning';
  message: string;
  hint: string;
}

const MAX_LISTED_NAMES = 10;

export function problem(rule: LintProblem['rule'], message: string, hint: string): LintProblem {
  return { rule, severity: LINT_RULES[rule], message, hint };
}

export function formatNames(names: string[]): string {
  const shortened = names.map((name) => truncate(name));
  return abbreviateList(shortened, MAX_LISTED_NAMES);
}
