/** The results of `sandbox test`, for a person. */
import type { TestReport } from '../../quality/examples.ts';
import { oneLine } from '../terminal.ts';
import { NO_EXAMPLES } from './wording.ts';

function linesOf({ skill, cases }: TestReport): string[] {
  if (cases.length === 0) return [`skip  ${skill}: ${NO_EXAMPLES}`];
  return cases.flatMap(({ name, passed, durationMs, problems }) => [
    `${passed ? 'pass' : 'FAIL'}  ${skill}: ${name} (${Math.round(durationMs)} ms)`,
    ...problems.map((problem) => `      ${problem}`),
  ]);
}

export function testsAsText(reports: TestReport[]): string {
  const cases = reports.flatMap(({ cases }) => cases);
  const failed = cases.filter(({ passed }) => !passed).length;
  const skipped = reports.filter(({ cases }) => cases.length === 0).length;
  const summary = `${cases.length - failed} passed, ${failed} failed, ${skipped} skipped`;
  return `${[...reports.flatMap(linesOf), '', summary].map(oneLine).join('\n').trimStart()}\n`;
}
