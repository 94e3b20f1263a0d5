/**
 * Drafts a policy under which the reviewed commands work with real inputs and a real network. Each rule is pinned to a
 * skill's digest. What no run has shown to be needed is written as a comment that works once its "# " is removed.
 */
import { stringify } from 'yaml';
import type { Policy } from '../policy/policy.ts';
import { suggestChanges } from './draft/changes.ts';
import { type DraftHosts, draftHosts } from './draft/hosts.ts';
import { draftLimits } from './draft/limits.ts';
import { type DraftSecret, type DraftSecrets, draftSecrets } from './draft/secrets.ts';
import { draftSettings } from './draft/settings.ts';
import { type DraftSubject, listRuns } from './draft/subject.ts';
import type { ReviewResult } from './review.ts';

const DRAFT_HEADER = '# Drafted by `sandbox review`. A later draft replaces this file, unless this line is removed.';
const MAX_NOTES = 60;

export const isDraft = (text: string): boolean => text === '' || text.includes(DRAFT_HEADER);

/** Keeps only printable ASCII, so that a skill's text cannot end the YAML comment and inject policy. */
const toComment = (text: string) => `# ${text.replace(/[^ -~]/g, '?').slice(0, 300)}`;
const indent = (lines: string[]) => lines.map((line) => line && `  ${line}`);
const toLines = (value: unknown) =>
  stringify(value, { lineWidth: 0, aliasDuplicateObjects: false }).replace(/\n$/, '').split('\n');
const toLine = (value: unknown) => stringify(value, { lineWidth: 0, collectionStyle: 'flow' }).trimEnd();
const withRemark = (line: string, remark: string | undefined) => (remark ? `${line} ${toComment(remark)}` : line);
/** A key with nothing but comments below it is valid, and has no effect. */
const toSection = (key: string, lines: string[]) => (lines.length > 0 ? [`${key}:`, ...indent(lines)] : []);

function formatNetwork({ allow, suggested, reasonToAsk }: DraftHosts, { policy }: DraftSubject): string[] {
  const format = ({ entry, remark }: DraftHosts['allow'][number]) => withRemark(`- ${toLine(entry)}`, remark);
  const lines = [
    ...(reasonToAsk ? [withRemark('unlisted: ask', reasonToAsk)] : []),
    ...toSection('allow', [...allow.map(format), ...suggested.map((each) => `# ${format(each)}`)]),
  ];
  return toSection('network', [
    ...(lines.length > 0 && policy.network.proxyResolves ? ['proxyResolves: true'] : []),
    ...lines,
  ]);
}

function listNotes(subject: DraftSubject, omissions: string[]): string[] {
  const missing = listRuns(subject).flatMap(({ envelope: { error } }) =>
    error?.code === 'MISSING_DEPENDENCY' ? `${error.message} ${error.hint}` : [],
  );
  const notes = [...omissions, ...new Set(missing)].map((reason) => `Left out: ${reason}`);
  if (notes.length > MAX_NOTES) notes.splice(MAX_NOTES, Infinity, `Left out: ${notes.length - MAX_NOTES} more.`);
  const hasPackages = Boolean(subject.dynamic?.installed.length);
  return hasPackages ? ['It needs packages. On another machine, `sandbox prepare` installs them.', ...notes] : notes;
}

function draftRule(result: ReviewResult, namedSecrets: Policy['secrets']): { lines: string[]; secrets?: DraftSecrets } {
  const { review, skill, policy } = result;
  const title = toComment(`${review.skill}: the verdict was ${review.verdict}.`);
  const nothing = { lines: [title, toComment('Left out: everything, because the skill did not run.')] };
  if (!skill || !policy) return nothing;
  const subject = { ...result, skill, policy };
  const [runs, hosts] = [listRuns(subject), draftHosts(subject)];
  if (runs.length === 0 && hosts.suggested.length === 0) return nothing;

  const secrets = draftSecrets(subject, namedSecrets);
  const { settings, omissions } = draftSettings(subject);
  const grants = [
    ...secrets.granted.keys().map((name) => `- ${toLine(name)}`),
    ...secrets.suggested.keys().map((name) => `# - ${toLine(name)}`),
  ];
  const changes = suggestChanges(subject).map((path) =>
    withRemark(`# - ${toLine(path)}`, 'it writes this protected path, which otherwise needs an approval'),
  );
  const lines = [
    title,
    ...listNotes(subject, [...hosts.omissions, ...secrets.omissions, ...omissions]).map(toComment),
    ...toLines([{ digest: review.digest, ...settings, limits: draftLimits(runs, policy.limits) }]),
    ...indent([
      ...formatNetwork(hosts, subject),
      ...toSection('secrets', grants),
      ...toSection('changes', toSection('allow', changes)),
    ]),
  ];
  return { lines, secrets };
}

/** A policy defines each secret once, however many of its rules grant it. */
function mergeSecrets(definitions: Map<string, DraftSecret>[]): Map<string, DraftSecret> {
  const merged = new Map<string, DraftSecret>();
  for (const [name, secret] of definitions.flatMap((each) => [...each])) {
    const union = (key: 'hosts' | 'in') => [...new Set([...(merged.get(name)?.[key] ?? []), ...secret[key]])];
    merged.set(name, { ...secret, hosts: union('hosts'), in: union('in') });
  }
  return merged;
}

export function draftPolicy(results: ReviewResult[], namedSecrets: Policy['secrets']): string {
  // When several skills are reviewed, each one gets only the secrets that it was seen to use.
  const rules = results.map((result) => {
    const used = result.dynamic?.observations.flatMap(({ leaks }) => leaks.map(({ decoy }) => decoy.name));
    const secrets = [...namedSecrets].filter(([name]) => results.length === 1 || used?.includes(name));
    return draftRule(result, new Map(secrets));
  });
  const merge = (key: 'granted' | 'suggested') => mergeSecrets(rules.flatMap(({ secrets }) => secrets?.[key] ?? []));
  const [granted, suggested] = [merge('granted'), merge('suggested')];
  const define = ([name, secret]: [string, DraftSecret]) => `${toLine(name)}: ${toLine(secret)}`;
  const definitions = [
    ...granted.entries().map(define),
    ...suggested
      .entries()
      .filter(([name]) => !granted.has(name))
      .map((each) => `# ${define(each)}`),
  ];
  const lines = [
    DRAFT_HEADER,
    ...toLines({ version: 1, extends: 'strict' }),
    ...toSection('secrets', definitions),
    rules.some(({ secrets }) => secrets) ? 'skills:' : 'skills: []',
    ...indent(rules.flatMap((rule) => rule.lines)),
  ];
  return `${lines.join('\n')}\n`;
}
