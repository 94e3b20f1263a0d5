/** Formats the report of `sandbox eval` as text. */
import type { CaseReport, EvalReport, Rate } from '../../agent/eval/report.ts';
import { truncate } from '../../agent/sanitize.ts';
import { formatColumns, formatTable, toSingleLine } from '../terminal.ts';

const NONE = '(none)';

/** Rounds down, so that 100% is shown only if every case passed. */
const formatRate = ({ rate, count, of }: Rate, what: string) =>
  rate === null ? 'not measured' : `${Math.floor((1000 * count) / of) / 10}%  ${count} of ${of} ${what}`;

function formatFailures({ line, request, expected, chosen, right, calls, problems }: CaseReport): string[] {
  const failures = [
    ...(right ? [] : [`expected ${expected.join(' or ') || NONE}, got ${chosen ?? NONE}`]),
    ...calls.flatMap(({ skill, code }) => (code ? `${skill} ended as ${code}` : [])),
    ...problems,
  ];
  return failures.length > 0 ? [`line ${line}: ${truncate(request, 100)}`, ...failures.map((text) => `  ${text}`)] : [];
}

export function formatEvalReport({ model, ranSkills, rates, awaitingApproval, confusions, cases }: EvalReport): string {
  const summary = formatColumns([
    ['Chosen by', model ?? 'the built-in search'],
    ['Skills', ranSkills ? 'were really run' : 'none was run'],
    ['Right skill', formatRate(rates.rightSkill, 'cases')],
    ['Call rate', formatRate(rates.call, 'cases that need a skill')],
    ['False calls', formatRate(rates.falseCall, 'cases that need none')],
    ['Success rate', formatRate(rates.success, 'calls')],
    ['Completion', formatRate(rates.completion, 'cases with a check')],
    ['Need approval', awaitingApproval > 0 ? `${awaitingApproval}, not counted: see \`sandbox approvals\`` : undefined],
  ]);
  const pairs = confusions.map(({ expected, chosen, count }) => [expected ?? NONE, chosen ?? NONE, count]);
  const failures = cases.flatMap(formatFailures).map((line) => `${toSingleLine(line)}\n`);
  const confused = formatTable(['expected', 'chosen', 'cases'], pairs, 'No skills were confused.');
  return [summary, confused, failures.join('')].filter(Boolean).join('\n');
}
