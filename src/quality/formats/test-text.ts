/** The results of `sandbox test`, for a person. */

import { toSingleLine } from '../../cli/terminal.ts';
import type { TestReport } from '../examples.ts';
import { NO_EXAMPLES } from './wording.ts';

function formatReport({ skill, cases }: TestReport): string[] {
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
  return `${[...reports.flatMap(formatReport), '', summary].map(toSingleLine).join('\n').trimStart()}\n`;
}
