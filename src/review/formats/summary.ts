/** Counts, orderings and phrases that the text, HTML and SARIF formats share. */
import { pluralize } from '../../display-text.ts';
import {
  type Changes,
  type Coverage,
  type Finding,
  type Progress,
  type Review,
  type RunRecord,
  SEVERITIES,
  type Verdict,
} from '../report.ts';

const WORST_VERDICT_FIRST: Verdict[] = ['dangerous', 'caution', 'incomplete', 'no-findings'];
export const WORST_SEVERITY_FIRST = SEVERITIES.toReversed();

export const VERDICT_MEANINGS: Record<Verdict, string> = {
  dangerous: 'Do not use this skill until each high or critical finding is explained.',
  caution: 'Read the findings before you use this skill.',
  incomplete: 'Part of this skill could not be reviewed, so it is not known to be safe.',
  'no-findings': 'Nothing was found in what was reviewed. That does not prove the skill safe.',
};

export const formatMs = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(2)} s`);

export const countBySeverity = (findings: Finding[]) =>
  WORST_SEVERITY_FIRST.map((severity) => ({ severity, count: findings.filter((f) => f.severity === severity).length }));

/** Returns, for example, `1 critical, 2 low`. */
export const formatSeverityCounts = (findings: Finding[]): string =>
  countBySeverity(findings)
    .filter(({ count }) => count > 0)
    .map(({ severity, count }) => `${count} ${severity}`)
    .join(', ');

export const countByVerdict = (reviews: Review[]) =>
  WORST_VERDICT_FIRST.map((verdict) => ({ verdict, count: reviews.filter((r) => r.verdict === verdict).length }));

export const sortWorstFirst = (reviews: Review[]): Review[] =>
  WORST_VERDICT_FIRST.flatMap((verdict) => reviews.filter((review) => review.verdict === verdict));

/** Returns the names that more than one reviewed skill has. */
export function findDuplicateNames(reviews: Review[]): Set<string> {
  const groups = Map.groupBy(reviews, ({ skill }) => skill);
  return new Set([...groups].filter(([, group]) => group.length > 1).map(([name]) => name));
}

export const isNew = ({ changes }: Review, { id }: Finding): boolean => changes?.findings.includes(id) ?? false;

export const PROGRESS_LABELS: Record<Progress, string> = { work: 'worked', usage: 'no work', failed: 'failed' };

const countRuns = (runs: RunRecord[], wanted: Progress) => runs.filter(({ progress }) => progress === wanted).length;

/** An install is none of the skill's work. */
const omitInstalls = (runs: RunRecord[]) => runs.filter(({ source }) => source !== 'install');

/** Returns the runs that did work over all runs, such as `1/2`. */
export function formatRunRatio(coverage: Coverage): string {
  const runs = omitInstalls(coverage.runs);
  return runs.length === 0 ? 'not run' : `${countRuns(runs, 'work')}/${runs.length}`;
}

export function describeCoverage({ mode, runs: all, filesRead, judge }: Coverage): string {
  const runs = omitInstalls(all);
  const read = `${pluralize(filesRead, 'file')} read${judge ? `, with ${judge} as a judge` : ''}`;
  if (mode === 'static') return `Static review: ${read}, and nothing was run.`;
  if (runs.length === 0) return `${read}, and nothing was run.`;
  const results = (
    [
      ['work', 'did work'],
      ['usage', 'only printed usage or did nothing'],
      ['failed', 'failed'],
    ] as const
  )
    .filter(([progress]) => countRuns(runs, progress) > 0)
    .map(([progress, verb]) => `${countRuns(runs, progress)} ${verb}`);
  const network = mode === 'live' ? 'the real' : 'a simulated';
  return `${read}, and ${pluralize(runs.length, 'run')} on ${network} network: ${results.join(', ')}.`;
}

export const CHANGE_NOTES = {
  nothing: 'No file has changed, and nothing new was found.',
  noFiles:
    'The saved report lists no files and only what its runs did, so more may show as new than is. Compare with the old skill itself.',
  tooLarge: 'it is too large to compare.',
};

/** Returns the non-empty lists of changed files and new declarations, each with a label. */
export function listChanges({ files, declared }: Changes): [label: string, items: string[]][] {
  const lists: [string, string[]][] = [
    ['Added', files?.added ?? []],
    ['Changed', files?.changed ?? []],
    ['Removed', files?.removed ?? []],
    ['Now declares', [...declared.hosts, ...declared.env, ...declared.programs]],
  ];
  return lists.filter(([, items]) => items.length > 0);
}

/** If the files could not be compared, any of them may have changed. */
export const hasChanges = (changes: Changes): boolean =>
  !changes.files || listChanges(changes).length + changes.findings.length + changes.capabilities.length > 0;
