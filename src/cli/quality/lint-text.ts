/** The results of `sandbox lint`, for a person. */
import type { LintReport } from '../../quality/lint.ts';
import { oneLine } from '../terminal.ts';
import { counted } from './wording.ts';

function linesOf({ skill, path, problems }: LintReport): string[] {
  if (problems.length === 0) return [];
  const lines = problems.flatMap(({ rule, severity, message, hint }) => [
    `  ${severity.padEnd(7)}  ${rule}: ${message}`,
    `           ${hint}`,
  ]);
  return [`${skill} (${path})`, ...lines, ''];
}

export function lintAsText(reports: LintReport[]): string {
  const problems = reports.flatMap(({ problems }) => problems);
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const summary = `${counted(reports.length, 'skill')}: ${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}`;
  return `${[...reports.flatMap(linesOf), summary].map(oneLine).join('\n')}\n`;
}
