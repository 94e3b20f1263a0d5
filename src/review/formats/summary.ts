/** Counts, orderings and phrases that the text, HTML and SARIF formats share. */
import { pluralize } from '../../display-text.ts';
import { type Changes, type Coverage, type Finding, type Review, SEVERITIES, type Verdict } from '../report.ts';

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

/** Returns successful runs over all runs, such as `1/2`. */
export const formatRunRatio = ({ runs }: Coverage): string =>
  runs.length === 0 ? 'not run' : `${runs.filter(({ outcome }) => outcome === 'success').length}/${runs.length}`;

export function describeCoverage({ mode, runs, filesRead }: Coverage): string {
  const read = `${pluralize(filesRead, 'file')} read`;
  if (mode === 'static') return `Static review: ${read}, and nothing was run.`;
  if (runs.length === 0) return `${read}, and nothing was run.`;
  return `${read}, and ${pluralize(runs.length, 'run')} on ${mode === 'live' ? 'the real' : 'a simulated'} network.`;
}

/** Returns the non-empty lists of new behaviour, each with a label. */
export function listChanges({ behaviour, declared }: Changes): [label: string, items: string[]][] {
  const written = new Set(behaviour.written);
  const lists: [string, string[]][] = [
    ['Contacts', behaviour.hosts],
    ['Requests', behaviour.requests],
    ['Reads variables', behaviour.env],
    ['Reads files', behaviour.files.filter((file) => !written.has(file))],
    ['Writes files', behaviour.written],
    ['Starts', behaviour.processes],
    ['Declares hosts', declared.hosts],
    ['Declares variables', declared.env],
    ['Declares programs', declared.programs],
  ];
  return lists.filter(([, items]) => items.length > 0);
}
