/** Writes the narrowest policy under which the observed runs work. Each rule is pinned to a digest. */
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { loadPolicy } from '../policy/load.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import type { Skill } from '../skill/skill.ts';
import { type Grants, grantsFor } from './draft/grants.ts';
import { limitsFor } from './draft/limits.ts';
import { isSecretName } from './observed/credentials.ts';
import { hasRun } from './observed/trials.ts';
import { isAtLeast, type Review } from './report.ts';
import type { Reviewed } from './review.ts';

const DRAFT_HEADER = '# Drafted by `sandbox review`. A later draft replaces this file, unless this line is removed.';
const MOST_NOTES = 60;

export const isDraft = (text: string): boolean => text === '' || text.includes(DRAFT_HEADER);

/** Printable ASCII alone, so that no text of a skill's can end a comment. */
const comment = (text: string) => `# ${text.replace(/[^ -~]/g, '?').slice(0, 300)}\n`;
const indented = (text: string) => text.replace(/^(?=.)/gm, '  ');
const yaml = (value: unknown) => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

/** The text that serious static findings are about. What downloads code may name its address anywhere in its file. */
function seriousCode({ findings }: Review, { snapshot }: Skill): string[] {
  return findings
    .filter(({ severity, source }) => source === 'static' && isAtLeast(severity, 'high'))
    .map(
      ({ rule, evidence, file = '' }) =>
        evidence + (rule === 'download-and-run' ? snapshot.files.get(file)?.bytes : ''),
    )
    .map((text) => text.toLowerCase());
}

function draftRule(
  { review, skill, policy, watched }: Reviewed,
  named: ReadonlyMap<string, SecretDefinition>,
): { text: string; secrets: Grants['secrets'] } {
  const title = comment(`${review.skill}: the verdict was ${review.verdict}.`);
  const runs = watched?.observations.filter(hasRun) ?? [];
  if (!skill || !policy || !watched || runs.length === 0)
    return { text: title + comment('Left out: all, as nothing of it ran.'), secrets: {} };

  const { allow, secrets, leftOut } = grantsFor(watched, policy.network.deny, seriousCode(review, skill), named);
  const strict = loadPolicy('strict').settings;
  const { true: secretive = [], false: plain = [] } = Object.groupBy(
    Object.entries(policy.env),
    ([name]) => `${isSecretName(name)}`,
  );
  leftOut.push(
    ...secretive.map(([name]) => `The variable ${name}: it looks like a secret. Review with --secret ${name}@HOST.`),
  );
  const own = { ...policy, env: Object.fromEntries(plain) };
  // These are the operator's own choices, from the policy and the flags of the review.
  const kept = (['backend', 'container', 'dependencies', 'env', 'tier'] as const).filter(
    (key) => !isDeepStrictEqual(own[key], strict[key]),
  );
  const neededContainer = runs.some(({ events }) => events.some(({ type }) => type === 'module.missing'));
  const rule = {
    digest: review.digest,
    ...(neededContainer && { backend: 'container' }),
    ...Object.fromEntries(kept.map((key) => [key, own[key]])),
    limits: limitsFor(runs, policy.limits, strict.limits),
    ...(allow.length > 0 && { network: { allow } }),
    ...(Object.keys(secrets).length > 0 && { secrets: Object.keys(secrets) }),
  };

  const missing = runs.flatMap(({ envelope }) =>
    envelope.error?.code === 'MISSING_DEPENDENCY' ? `${envelope.error.message} ${envelope.error.hint}` : [],
  );
  const notes = [...leftOut, ...new Set(missing)].map((why) => `Left out: ${why}`);
  const more = notes.length > MOST_NOTES ? [`Left out: ${notes.length - MOST_NOTES} more.`] : [];
  const packages =
    watched.packages.length > 0
      ? [`It needs ${watched.packages.join(', ')}. On another machine, run \`sandbox prepare\` first.`]
      : [];
  return {
    text: title + [...packages, ...notes.slice(0, MOST_NOTES), ...more].map(comment).join('') + yaml([rule]),
    secrets,
  };
}

export function draftPolicy(all: Reviewed[], named: ReadonlyMap<string, SecretDefinition>): string {
  // Among many skills, one that never used a secret has no claim to it.
  const namedFor = ({ watched }: Reviewed) =>
    all.length === 1
      ? named
      : new Map(
          [...named].filter(([name]) =>
            watched?.observations.some(({ leaks }) => leaks.some(({ decoy }) => decoy.name === name)),
          ),
        );
  const rules = all.map((reviewed) => draftRule(reviewed, namedFor(reviewed)));
  const secrets: Grants['secrets'] = {};
  for (const [name, secret] of rules.flatMap((rule) => Object.entries(rule.secrets)))
    secrets[name] = { ...secret, in: [...new Set([...(secrets[name]?.in ?? []), ...secret.in])] };
  const top = { version: 1, extends: 'strict', ...(Object.keys(secrets).length > 0 && { secrets }) };
  const body = rules.map(({ text }) => indented(text)).join('');
  return `${DRAFT_HEADER}\n${yaml(top)}skills:${/^ {2}- /m.test(body) ? '' : ' []'}\n${body}`;
}
