/** Formats the results of `sandbox test` as TAP 13, which more tools accept than TAP 14. */
import type { TestCase, TestReport } from '../examples.ts';
import { NO_EXAMPLES, toPrintableLine } from './text.ts';

/** A bare `#` would let a name mark its own failure as a TODO, and some parsers read a trailing `{` as a subtest. */
const escapeDescription = (text: string) =>
  toPrintableLine(text)
    .replace(/\{\s*$/, '\\u007b')
    .replace(/[\\#]/g, '\\$&');

/** Uses a YAML block scalar, because Perl's `prove` parses a quoted list item that contains a colon as a map. */
const formatDiagnostics = ({ problems, executionId }: TestCase) => [
  '  ---',
  `  executionId: ${JSON.stringify(executionId)}`,
  '  message: |',
  ...problems.map((problem) => `    ${toPrintableLine(problem).trimStart()}`),
  '  ...',
];

export function formatTestsAsTap(reports: TestReport[]): string {
  const points = reports.flatMap<{ skill: string; testCase?: TestCase }>(({ skill, cases }) =>
    cases.length === 0 ? { skill } : cases.map((testCase) => ({ skill, testCase })),
  );
  const lines = points.flatMap(({ skill, testCase }, index) => {
    if (!testCase) return `ok ${index + 1} - ${escapeDescription(skill)} # SKIP ${NO_EXAMPLES}`;
    const line = `ok ${index + 1} - ${escapeDescription(`${skill}: ${testCase.name}`)}`;
    return testCase.passed ? line : [`not ${line}`, ...formatDiagnostics(testCase)];
  });
  return `${['TAP version 13', `1..${points.length}`, ...lines].join('\n')}\n`;
}
