/** Many reviews, a line each. The name comes last, where no width of it can shift a column. */
import type { Review } from '../../review/report.ts';
import type { Paint } from './paint.ts';
import {
  bySeverity,
  byVerdict,
  count,
  runScore,
  severityCounts,
  sharedNames,
  WORST_SEVERITY_FIRST,
  worstFirst,
} from './summary.ts';
import { compact } from './visible.ts';

const VERDICT_WIDTH = 11;
const RUNS = 'runs ok';

export function summaryTable(reviews: Review[], paint: Paint): string {
  const shared = sharedNames(reviews);
  const row = ({ verdict, findings, coverage, skill, folder }: Review) => [
    paint(verdict, verdict.padEnd(VERDICT_WIDTH)),
    ...bySeverity(findings).map(({ severity, amount }) =>
      paint(amount > 0 ? severity : 'quiet', String(amount || '-').padStart(severity.length)),
    ),
    runScore(coverage).padStart(RUNS.length),
    compact(skill, 64) + (shared.has(skill) ? ` (${compact(folder, 120)})` : ''),
  ];
  const verdicts = byVerdict(reviews).map(({ verdict, amount }) => `${amount} ${verdict}`);
  const findings = severityCounts(reviews.flatMap((review) => review.findings));
  const accepted = reviews.reduce((sum, review) => sum + review.accepted.length, 0);
  const notRun = reviews.filter(({ coverage }) => coverage.runs.length === 0).length;
  const lines = [
    paint('heading', ['verdict'.padEnd(VERDICT_WIDTH), ...WORST_SEVERITY_FIRST, RUNS, 'skill'].join('  ')),
    ...worstFirst(reviews).map((review) => row(review).join('  ')),
    '',
    `${paint('heading', count(reviews.length, 'skill'))}: ${verdicts.join(', ')}`,
    `Findings: ${findings || 'none'}${accepted > 0 ? `; ${accepted} accepted` : ''}`,
    ...(notRun > 0 ? [`Nothing was run for ${count(notRun, 'skill')}.`] : []),
  ];
  return `${lines.join('\n')}\n`;
}
