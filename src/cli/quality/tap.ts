/** The results of `sandbox test` as TAP 13, which more readers take than 14. */
import type { TestCase, TestReport } from '../../quality/examples.ts';
import { NO_EXAMPLES, printable } from './wording.ts';

/** A bare `#` would let a name mark its own failure as a TODO, and to some readers a last `{` opens a subtest. */
const described = (text: string) =>
  printable(text)
    .replace(/\{\s*$/, '\\u007b')
    .replace(/[\\#]/g, '\\$&');

/** A block of text, as Perl's `prove` takes a quoted item with a colon in it for a map. */
const diagnostics = ({ problems, executionId }: TestCase) => [
  '  ---',
  `  executionId: ${JSON.stringify(executionId)}`,
  '  message: |',
  ...problems.map((problem) => `    ${printable(problem).trimStart()}`),
  '  ...',
];

export function testsAsTap(reports: TestReport[]): string {
  const points = reports.flatMap<{ skill: string; one?: TestCase }>(({ skill, cases }) =>
    cases.length === 0 ? { skill } : cases.map((one) => ({ skill, one })),
  );
  const lines = points.flatMap(({ skill, one }, index) => {
    if (!one) return `ok ${index + 1} - ${described(skill)} # SKIP ${NO_EXAMPLES}`;
    const line = `ok ${index + 1} - ${described(`${skill}: ${one.name}`)}`;
    return one.passed ? line : [`not ${line}`, ...diagnostics(one)];
  });
  return `${['TAP version 13', `1..${points.length}`, ...lines].join('\n')}\n`;
}
