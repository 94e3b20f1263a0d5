/** The results of `sandbox test` as TAP 13, which more readers take than 14. */
import type { TestCase, TestReport } from '../examples.ts';
import { NO_EXAMPLES, toPrintableLine } from './wording.ts';

/** A bare `#` would let a name mark its own failure as a TODO, and to some readers a last `{` opens a subtest. */
const escapeDescription = (text: string) =>
  toPrintableLine(text)
    .replace(/\{\s*$/, '\\u007b')
    .replace(/[\\#]/g, '\\$&');

/** A block of text, as Perl's `prove` takes a quoted item with a colon in it for a map. */
const formatDiagnostics = ({ problems, executionId }: TestCase) => [
  '  ---',
  `  executionId: ${JSON.stringify(executionId)}`,
  '  message: |',
  ...problems.map((problem) => `    ${toPrintableLine(problem).trimStart()}`),
  '  ...',
];

export function formatTestsAsTap(reports: TestReport[]): string {
  const points = reports.flatMap<{ skill: string; testCase?: TestCase }>(({ skill, cases }) =>
    cases.length === 0 ? { skill } : cases.map((testCase) => ({ skill, one: testCase })),
  );
  const lines = points.flatMap(({ skill, testCase }, index) => {
    if (!testCase) return `ok ${index + 1} - ${escapeDescription(skill)} # SKIP ${NO_EXAMPLES}`;
    const line = `ok ${index + 1} - ${escapeDescription(`${skill}: ${testCase.name}`)}`;
    return testCase.passed ? line : [`not ${line}`, ...formatDiagnostics(testCase)];
  });
  return `${['TAP version 13', `1..${points.length}`, ...lines].join('\n')}\n`;
}
