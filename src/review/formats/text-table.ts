/**
 * Formats the summary table for several reviews, one line each. The skill's name is the last column, so that its width
 * cannot shift the others.
 */
import type { Review } from '../report.ts';
import type { Colorize } from './colors.ts';
import {
  countBySeverity,
  countByVerdict,
  findDuplicateNames,
  formatRunRatio,
  formatSeverityCounts,
  pluralize,
  sortWorstFirst,
  WORST_SEVERITY_FIRST,
} from './summary.ts';
import { toCompactText } from './visible-text.ts';

const VERDICT_WIDTH = 11;
const RUNS = 'runs ok';

export function formatSummaryTable(reviews: Review[], colorize: Colorize): string {
  const shared = findDuplicateNames(reviews);
  const row = ({ verdict, findings, coverage, skill, folder }: Review) => [
    colorize(verdict, verdict.padEnd(VERDICT_WIDTH)),
    ...countBySeverity(findings).map(({ severity, count }) =>
      colorize(count > 0 ? severity : 'quiet', String(count || '-').padStart(severity.length)),
    ),
    formatRunRatio(coverage).padStart(RUNS.length),
    toCompactText(skill, 64) + (shared.has(skill) ? ` (${toCompactText(folder, 120)})` : ''),
  ];
  const verdicts = countByVerdict(reviews).map(({ verdict, count }) => `${count} ${verdict}`);
  const findings = formatSeverityCounts(reviews.flatMap((review) => review.findings));
  const accepted = reviews.reduce((sum, review) => sum + review.accepted.length, 0);
  const notRun = reviews.filter(({ coverage }) => coverage.runs.length === 0).length;
  const lines = [
    colorize('heading', ['verdict'.padEnd(VERDICT_WIDTH), ...WORST_SEVERITY_FIRST, RUNS, 'skill'].join('  ')),
    ...sortWorstFirst(reviews).map((review) => row(review).join('  ')),
    '',
    `${colorize('heading', pluralize(reviews.length, 'skill'))}: ${verdicts.join(', ')}`,
    `Findings: ${findings || 'none'}${accepted > 0 ? `; ${accepted} accepted` : ''}`,
    ...(notRun > 0 ? [`Nothing was run for ${pluralize(notRun, 'skill')}.`] : []),
  ];
  return `${lines.join('\n')}\n`;
}
