/** Renders reviews as a SARIF 2.1.0 log with a single run. */
import manifest from '../../../package.json' with { type: 'json' };
import type { Capability, Finding, Review, Rule, Severity } from '../report.ts';
import { groupCapabilities, SOURCE_LABELS } from './capabilities.ts';
import { KIND_LABELS } from './capability-labels.ts';
import { type SarifFolder, toLocation, toSarifFolder } from './sarif-location.ts';
import { describeCoverage, isNew, VERDICT_MEANINGS } from './summary.ts';
import { toVisibleText } from './visible-text.ts';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

const LEVELS: Record<Severity, string> = { low: 'note', medium: 'warning', high: 'error', critical: 'error' };
/** Each score is in the range that GitHub code scanning labels with the same severity. */
const SCORES: Record<Severity, string> = { low: '2.0', medium: '5.5', high: '8.0', critical: '9.5' };

type SarifRule = Omit<Rule, 'example'> & Partial<Rule>;

/** SARIF notifications raise no alert, so an incomplete review also gets a result under this rule. */
const INCOMPLETE: SarifRule = {
  id: 'review-incomplete',
  severity: 'medium',
  title: 'The skill could not be fully reviewed',
  reason: 'Code that was not read or run could do anything, so the absence of findings means little.',
};

/** In a SARIF message, brackets form a link and braces form a placeholder, so both are escaped. */
const escapeMessage = (text: string, limit?: number) =>
  toVisibleText(text, limit)
    .replace(/[\\[\]]/g, '\\$&')
    .replace(/[{}]/g, '$&$&');

function toDescriptor({ id, severity, title, reason, example }: SarifRule) {
  const sample = example && `\n\nFor example, in ${escapeMessage(example.file)}: ${escapeMessage(example.text.trim())}`;
  return {
    id: toVisibleText(id, 200),
    shortDescription: { text: escapeMessage(title, 200) },
    fullDescription: { text: escapeMessage(reason, 900) },
    help: { text: escapeMessage(reason) + (sample ?? '') },
    defaultConfiguration: { level: LEVELS[severity] },
    properties: { tags: ['security'], 'security-severity': SCORES[severity] },
  };
}

/** Returns `rules`, plus a placeholder for any rule that a finding names but the list lacks. */
function collectRules(reviews: Review[], rules: Rule[]): SarifRule[] {
  const known = new Map<string, SarifRule>(rules.map((rule) => [rule.id, rule]));
  for (const { rule: id, severity } of reviews.flatMap(({ findings }) => findings)) {
    if (!known.has(id)) known.set(id, { id, severity, title: id, reason: id });
  }
  if (reviews.some(({ verdict }) => verdict === 'incomplete')) known.set(INCOMPLETE.id, INCOMPLETE);
  return [...known.values()];
}

function incompleteFinding({ coverage }: Review): Finding {
  const gaps = coverage.gaps.filter(({ matters }) => matters).map(({ what, why }) => `${what}: ${why}`);
  const { id, severity } = INCOMPLETE;
  const source = coverage.mode === 'static' ? 'static' : 'observed';
  return { id, rule: id, severity, source, message: VERDICT_MEANINGS.incomplete, evidence: gaps.join('; ') };
}

/** Accepted findings are left out. GitHub code scanning ignores `suppressions`, and closes only an alert that is absent. */
function toResults(review: Review, folder: SarifFolder, rules: SarifRule[]) {
  const result = (finding: Finding) => {
    const { severity, source, message, evidence } = finding;
    const id = toVisibleText(finding.id, 200);
    return {
      ruleId: toVisibleText(finding.rule, 200),
      ruleIndex: rules.findIndex((rule) => rule.id === finding.rule),
      level: LEVELS[severity],
      message: { text: escapeMessage(message, 500) + (evidence ? `\nEvidence: ${escapeMessage(evidence, 500)}` : '') },
      locations: [toLocation(folder, finding)],
      // GitHub code scanning reads only `primaryLocationLineHash`, and combines it with the rule and the path.
      partialFingerprints: { 'findingId/v1': id, primaryLocationLineHash: id },
      ...(review.changes && { baselineState: isNew(review, finding) ? 'new' : 'unchanged' }),
      properties: { skill: toVisibleText(review.skill, 200), severity, source, 'security-severity': SCORES[severity] },
    };
  };
  return [
    ...review.findings.map((finding) => result(finding)),
    ...(review.verdict === 'incomplete' ? [result(incompleteFinding(review))] : []),
  ];
}

/** Viewers show notifications and ignore properties, so the capabilities are given in both. */
function describeCapabilities(capabilities: Capability[]): string {
  const groups = groupCapabilities(capabilities).flatMap((group) =>
    (['observed', 'static'] as const).flatMap((source) => {
      const names = group[source].map(({ name, note }) => (note ? `${name} (${note})` : name)).join(', ');
      return names ? `${KIND_LABELS[group.kind]}, ${SOURCE_LABELS[source]}: ${escapeMessage(names)}.` : [];
    }),
  );
  return groups.join('\n') || 'Nothing was found.';
}

/** Escapes every string in a part of the report. */
function toVisibleValue(value: unknown): unknown {
  if (typeof value === 'string') return toVisibleText(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(toVisibleValue);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, toVisibleValue(field)]));
}

function summarize({ skill, digest, revision, verdict, coverage, capabilities, changes, accepted }: Review) {
  const since = changes && {
    capabilities: changes.capabilities,
    files: changes.files,
    instructions: changes.instructions,
  };
  const summary = { skill, digest, revision, verdict, mode: coverage.mode, capabilities, changes: since };
  return toVisibleValue({
    ...summary,
    accepted: accepted.map(({ id, rule, file, line, reason }) => ({ id, rule, file, line, reason })),
  });
}

function toNotifications({ skill, coverage, capabilities, changes, accepted }: Review, folder: SarifFolder) {
  const notify = (level: 'note' | 'warning', text: string) => ({
    level,
    message: { text: `${escapeMessage(skill, 200)}: ${text}` },
    locations: [toLocation(folder)],
  });
  const warnings = coverage.gaps
    .filter(({ matters }) => matters)
    .map(({ what, why }) => notify('warning', `not reviewed: ${escapeMessage(what, 300)}: ${escapeMessage(why, 500)}`));
  const notes = [
    `What it can do.\n${describeCapabilities(capabilities)}`,
    ...(changes ? [`What it can newly do.\n${describeCapabilities(changes.capabilities)}`] : []),
    ...accepted.map(({ rule, reason }) => `accepted ${escapeMessage(rule, 200)}: ${escapeMessage(reason, 500)}`),
    ...(coverage.runs.length === 0 ? [describeCoverage(coverage)] : []),
  ];
  return [...notes.map((text) => notify('note', text)), ...warnings];
}

/** URIs are relative to `repository`. */
export function toSarif(reviews: Review[], rules: Rule[], repository = process.cwd()): object {
  const sarifRules = collectRules(reviews, rules);
  const placed = reviews.map((review) => ({ review, folder: toSarifFolder(review.folder, repository) }));
  const bases = placed.flatMap(({ folder: { base } }) => (base ? [[base.id, { uri: base.uri }] as const] : []));
  const toolExecutionNotifications = placed.flatMap(({ review, folder }) => toNotifications(review, folder));
  const run = {
    properties: { skills: reviews.map(summarize) },
    tool: { driver: { name: manifest.name, semanticVersion: manifest.version, rules: sarifRules.map(toDescriptor) } },
    ...(bases.length > 0 && { originalUriBaseIds: Object.fromEntries(bases) }),
    // Always successful: a consumer may discard a failed run, and one skill's gap must not hide other skills' findings.
    invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
    results: placed.flatMap(({ review, folder }) => toResults(review, folder, sarifRules)),
  };
  return { $schema: SCHEMA, version: '2.1.0', runs: [run] };
}
