/** Formats the results of `sandbox test` and `sandbox lint` for a terminal. */
import { pluralize, toSingleLine } from '../../display-text.ts';
import type { TestReport } from '../examples.ts';
import type { LintReport } from '../lint.ts';

export const NO_EXAMPLES = 'no examples';

/** Returns a single line without the code points that XML and YAML forbid. */
export const toPrintableLine = (text: string): string =>
  toSingleLine(text.toWellFormed()).replace(/[\ufffe\uffff]/g, '\ufffd');

function formatTestReport({ skill, cases }: TestReport): string[] {
  if (cases.length === 0) return [`skip  ${skill}: ${NO_EXAMPLES}`];
  return cases.flatMap(({ name, passed, durationMs, problems }) => [
    `${passed ? 'pass' : 'FAIL'}  ${skill}: ${name} (${Math.round(durationMs)} ms)`,
    ...problems.map((problem) => `      ${problem}`),
  ]);
}

export function formatTestsAsText(reports: TestReport[]): string {
  const cases = reports.flatMap(({ cases }) => cases);
  const failed = cases.filter(({ passed }) => !passed).length;
  const skipped = reports.filter(({ cases }) => cases.length === 0).length;
  const summary = `${cases.length - failed} passed, ${failed} failed, ${skipped} skipped`;
  return `${[...reports.flatMap(formatTestReport), '', summary].map(toSingleLine).join('\n').trimStart()}\n`;
}

function formatLintReport({ skill, path, problems }: LintReport): string[] {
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
  const summary = `${pluralize(reports.length, 'skill')}: ${pluralize(errors, 'error')}, ${pluralize(problems.length - errors, 'warning')}`;
  return `${[...reports.flatMap(formatLintReport), summary].map(toSingleLine).join('\n')}\n`;
}
