/** An evaluation's report, for a person. */
import type { CaseReport, EvalReport, Rate } from '../../agent/eval/report.ts';
import { cut } from '../../agent/text.ts';
import { columns, oneLine, table } from '../terminal.ts';

const NONE = '(none)';

/** Rounded down, so that only all of them is 100%. */
const share = ({ rate, count, of }: Rate, what: string) =>
  rate === null ? 'not measured' : `${Math.floor((1000 * count) / of) / 10}%  ${count} of ${of} ${what}`;

function faultsOf({ line, request, expected, chosen, right, calls, problems }: CaseReport): string[] {
  const faults = [
    ...(right ? [] : [`expected ${expected.join(' or ') || NONE}, got ${chosen ?? NONE}`]),
    ...calls.flatMap(({ skill, code }) => (code ? `${skill} ended as ${code}` : [])),
    ...problems,
  ];
  return faults.length > 0 ? [`line ${line}: ${cut(request, 100)}`, ...faults.map((fault) => `  ${fault}`)] : [];
}

export function evalAsText({ model, ranSkills, rates, awaitingApproval, confusions, cases }: EvalReport): string {
  const summary = columns([
    ['Chosen by', model ?? 'the built-in search'],
    ['Skills', ranSkills ? 'were really run' : 'none was run'],
    ['Right skill', share(rates.rightSkill, 'cases')],
    ['Call rate', share(rates.call, 'cases that need a skill')],
    ['False calls', share(rates.falseCall, 'cases that need none')],
    ['Success rate', share(rates.success, 'calls')],
    ['Completion', share(rates.completion, 'cases with a check')],
    ['Need approval', awaitingApproval > 0 ? `${awaitingApproval}, not counted: see \`sandbox approvals\`` : undefined],
  ]);
  const pairs = confusions.map(({ expected, chosen, count }) => [expected ?? NONE, chosen ?? NONE, String(count)]);
  const faults = cases.flatMap(faultsOf).map((line) => `${oneLine(line)}\n`);
  const confused = table(['expected', 'chosen', 'cases'], pairs, 'No skills were confused.');
  return [summary, confused, faults.join('')].filter(Boolean).join('\n');
}
