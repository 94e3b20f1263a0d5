/** Reviews for a terminal. Every line begins with words or a margin of ours, never with the skill's. */
import type { Changes, Finding, Review, Rule } from '../../review/report.ts';
import { comparisons } from './compare.ts';
import { type Paint, painter } from './paint.ts';
import {
  changeLists,
  count,
  describeCoverage,
  duration,
  isNew,
  MEANINGS,
  severityCounts,
  weightiestFirst,
} from './summary.ts';
import { summaryTable } from './text-table.ts';
import { compact } from './visible.ts';

const MOST_FINDINGS = 25;
const MOST_LINES = 10;
const MOST_ITEMS = 6;
const MARGIN = ' '.repeat(12);

function list(items: string[]): string {
  const shown = items.slice(0, MOST_ITEMS).map((item) => compact(item, 80));
  return shown.join(', ') + (items.length > MOST_ITEMS ? `, and ${items.length - MOST_ITEMS} more` : '');
}

function firstLines<Item>(items: Item[], noun: string, lines: (item: Item) => string | string[]): string[] {
  const left = items.length - MOST_LINES;
  return [...items.slice(0, MOST_LINES).flatMap(lines), ...(left > 0 ? [`  and ${count(left, `more ${noun}`)}`] : [])];
}

function identify({ rule, id, file, line }: Finding, paint: Paint): string {
  const place = file === undefined ? '' : `  ${compact(file, 120)}${line === undefined ? '' : `:${line}`}`;
  return `${paint('heading', compact(rule, 60))}  ${paint('quiet', compact(id, 80))}${place}`;
}

function header({ verdict, skill, digest, folder }: Review, paint: Paint): string[] {
  return [
    `${paint(verdict, verdict.toUpperCase())}  ${paint('heading', compact(skill, 80))}`,
    `  ${MEANINGS[verdict]}`,
    `  Folder  ${compact(folder)}`,
    `  Digest  ${digest === null ? 'none: the skill could not be loaded' : compact(digest, 80)}`,
  ];
}

function findings(review: Review, rules: Rule[], paint: Paint): string[] {
  if (review.findings.length === 0) return [];
  const fresh = review.findings.filter((finding) => isNew(review, finding));
  // Old findings must not crowd out those that an update brings.
  const kept = new Set([...review.findings.slice(0, MOST_FINDINGS), ...fresh.slice(0, MOST_FINDINGS)]);
  const left = review.findings.filter((finding) => !kept.has(finding));
  const describe = (finding: Finding) => {
    const { severity, message, evidence, source } = finding;
    const mark = isNew(review, finding) ? `${paint('new', 'NEW')}  ` : '';
    const title = rules.find(({ id }) => id === finding.rule)?.title ?? '';
    const how = source === 'observed' ? 'seen:' : 'text:';
    return [
      `  ${paint(severity, severity.padEnd(8))}  ${mark}${identify(finding, paint)}`,
      MARGIN + compact(message || title, 300),
      ...(evidence ? [`${MARGIN}${paint('quiet', how)} ${compact(evidence)}`] : []),
    ];
  };
  return [
    `${paint('heading', 'Findings')} (${severityCounts(review.findings)})`,
    ...[...kept].flatMap(describe),
    ...(left.length > 0 ? [`  and ${left.length} more (${severityCounts(left)}): --format json lists them all`] : []),
  ];
}

function behaviour(review: Review, paint: Paint): string[] {
  const ran = review.coverage.runs.length > 0;
  const names = (items: { name: string }[]) => list(items.map(({ name }) => name)) || 'none';
  const rows = comparisons(review).flatMap(({ label, declared, observed }) => {
    const start = `  ${label.padEnd(11)}`;
    if (!ran && observed.length === 0) return start + names(declared);
    if (declared.length + observed.length === 0) return `${start}none declared, none observed`;
    const [expected, undeclared] = [
      observed.filter((item) => item.declared),
      observed.filter((item) => !item.declared),
    ];
    const margin = ' '.repeat(start.length);
    return [
      `${start}declared    ${names(declared)}`,
      ...(expected.length > 0 || undeclared.length === 0 ? [`${margin}observed    ${names(expected)}`] : []),
      ...(undeclared.length > 0 ? [margin + paint('undeclared', `UNDECLARED  ${names(undeclared)}`)] : []),
    ];
  });
  const { written } = review.behaviour;
  return [
    `${paint('heading', ran ? 'Declared and observed' : 'Declared')} (tier ${compact(review.declared.tier, 40)})`,
    ...rows,
    ...(written.length > 0 ? [`  Files      written     ${list(written)}`] : []),
  ];
}

function changes(since: Changes, all: Finding[], paint: Paint): string[] {
  const fresh = severityCounts(all.filter(({ id }) => since.findings.includes(id)));
  const rows = [
    ...(fresh ? [`  ${'Findings'.padEnd(20)}${fresh}`] : []),
    ...changeLists(since).map(([label, items]) => `  ${label.padEnd(20)}${list(items)}`),
  ];
  return [
    `${paint('heading', 'New since')} ${since.digest === null ? 'the old version' : compact(since.digest, 80)}`,
    ...(rows.length > 0 ? rows : ['  Nothing new was found.']),
  ];
}

function coverage(review: Review, paint: Paint): string[] {
  const { runs, gaps } = review.coverage;
  return [
    paint('heading', 'Coverage'),
    `  ${describeCoverage(review.coverage)}`,
    ...firstLines(runs, 'run', ({ call, backend, outcome, why, durationMs }) => {
      const status = outcome === 'success' ? 'ran       ' : paint('medium', 'failed    ');
      const facts = [compact(outcome, 40), backend ?? 'no backend', duration(durationMs)].join(', ');
      return [`  ${status}${compact(call, 120)}  (${facts})`, ...(why ? [MARGIN + compact(why, 300)] : [])];
    }),
    ...firstLines(weightiestFirst(gaps), 'gap', ({ what, why, matters }) => {
      const status = matters ? paint('incomplete', 'GAP       ') : 'minor gap ';
      return `  ${status}${compact(what, 120)}: ${compact(why, 300)}`;
    }),
  ];
}

function accepted(review: Review, paint: Paint): string[] {
  if (review.accepted.length === 0) return [];
  return [
    `${paint('heading', 'Accepted')} (not counted in the verdict)`,
    ...review.accepted.map(
      (finding) => `  ${finding.severity.padEnd(10)}${identify(finding, paint)}  (${compact(finding.reason)})`,
    ),
  ];
}

function details(review: Review, rules: Rule[], paint: Paint): string {
  const sections = [
    header(review, paint),
    findings(review, rules, paint),
    review.digest === null ? [] : behaviour(review, paint),
    review.changes ? changes(review.changes, review.findings, paint) : [],
    coverage(review, paint),
    accepted(review, paint),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}

export function toText(reviews: Review[], rules: Rule[], options: { colour: boolean }): string {
  const paint = painter(options.colour);
  const [first] = reviews;
  if (!first) return 'No skills were reviewed.\n';
  if (reviews.length === 1) return details(first, rules, paint);
  const dangerous = reviews.filter(({ verdict }) => verdict === 'dangerous');
  const parts = [...dangerous.map((review) => details(review, rules, paint)), summaryTable(reviews, paint)];
  return parts.join(`\n${paint('quiet', '─'.repeat(72))}\n\n`);
}
