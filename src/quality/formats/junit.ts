/** Formats the results of `sandbox test` as JUnit XML, with one suite for each skill. */
import type { TestCase, TestReport } from '../examples.ts';
import { NO_EXAMPLES, toPrintableLine } from './text.ts';

const escapeXml = (text: string) =>
  toPrintableLine(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const seconds = (cases: TestCase[]) => (cases.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000).toFixed(3);

function formatTotals(reports: TestReport[]): string {
  const cases = reports.flatMap(({ cases }) => cases);
  const failures = cases.filter(({ passed }) => !passed).length;
  const skipped = reports.filter(({ cases }) => cases.length === 0).length;
  return `tests="${cases.length + skipped}" failures="${failures}" errors="0" skipped="${skipped}" time="${seconds(cases)}"`;
}

function formatTestCase(skill: string, name: string, time: string, inner: string | undefined): string[] {
  const start = `    <testcase classname="${escapeXml(skill)}" name="${escapeXml(name)}" time="${time}"`;
  return inner ? [`${start}>`, `      ${inner}`, '    </testcase>'] : [`${start}/>`];
}

function formatFailure({ passed, problems }: TestCase): string | undefined {
  const lines = problems.map(escapeXml);
  return passed ? undefined : `<failure message="${lines[0] ?? ''}">${lines.join('\n')}</failure>`;
}

function formatSuite(report: TestReport): string[] {
  const { skill, cases } = report;
  const lines =
    cases.length === 0
      ? formatTestCase(skill, 'examples', seconds([]), `<skipped message="${NO_EXAMPLES}"/>`)
      : cases.flatMap((testCase) => formatTestCase(skill, testCase.name, seconds([testCase]), formatFailure(testCase)));
  return [`  <testsuite name="${escapeXml(skill)}" ${formatTotals([report])}>`, ...lines, '  </testsuite>'];
}

export function formatTestsAsJunit(reports: TestReport[]): string {
  const lines = [`<testsuites ${formatTotals(reports)}>`, ...reports.flatMap(formatSuite), '</testsuites>'];
  return `<?xml version="1.0" encoding="UTF-8"?>\n${lines.join('\n')}\n`;
}
