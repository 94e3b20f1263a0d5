/** The results of `sandbox lint`, for a person. */

import { toSingleLine } from '../../cli/terminal.ts';
import type { LintReport } from '../lint.ts';
import { counted } from './wording.ts';

function formatReport({ skill, path, problems }: LintReport): string[] {
  if (problems.length === 0) return [];
  const lines = problems.flatMap(({ rule, severity, message, hint }) => [
    `  ${severity.padEnd(7)}  ${rule}: ${message}`,
    `           ${hint}`,
  ]);
  return [`${skill} (${path})`, ...lines, ''];
}

export function formatLintAsText(reports: LintReport[]): string {
  const problems = reports.flatMap(({ problems }) => problems);
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const summary = `${counted(reports.length, 'skill')}: ${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}`;
  return `${[...reports.flatMap(formatReport), summary].map(toSingleLine).join('\n')}\n`;
}
