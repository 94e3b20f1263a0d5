/** The results of `sandbox test` as JUnit XML, with a suite for each skill. */
import type { TestCase, TestReport } from '../../quality/examples.ts';
import { NO_EXAMPLES, printable } from './wording.ts';

const escaped = (text: string) => printable(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const seconds = (cases: TestCase[]) => (cases.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000).toFixed(3);

function totals(reports: TestReport[]): string {
  const cases = reports.flatMap(({ cases }) => cases);
  const failures = cases.filter(({ passed }) => !passed).length;
  const skipped = reports.filter(({ cases }) => cases.length === 0).length;
  return `tests="${cases.length + skipped}" failures="${failures}" errors="0" skipped="${skipped}" time="${seconds(cases)}"`;
}

function testCase(skill: string, name: string, time: string, inner: string | undefined): string[] {
  const start = `    <testcase classname="${escaped(skill)}" name="${escaped(name)}" time="${time}"`;
  return inner ? [`${start}>`, `      ${inner}`, '    </testcase>'] : [`${start}/>`];
}

function failure({ passed, problems }: TestCase): string | undefined {
  const lines = problems.map(escaped);
  return passed ? undefined : `<failure message="${lines[0] ?? ''}">${lines.join('\n')}</failure>`;
}

function suite(report: TestReport): string[] {
  const { skill, cases } = report;
  const lines =
    cases.length === 0
      ? testCase(skill, 'examples', seconds([]), `<skipped message="${NO_EXAMPLES}"/>`)
      : cases.flatMap((one) => testCase(skill, one.name, seconds([one]), failure(one)));
  return [`  <testsuite name="${escaped(skill)}" ${totals([report])}>`, ...lines, '  </testsuite>'];
}

export function testsAsJunit(reports: TestReport[]): string {
  const lines = [`<testsuites ${totals(reports)}>`, ...reports.flatMap(suite), '</testsuites>'];
  return `<?xml version="1.0" encoding="UTF-8"?>\n${lines.join('\n')}\n`;
}
