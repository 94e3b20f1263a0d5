/**
 * Drafts the narrowest policy under which the observed runs would work (`--draft-policy`). Each rule is pinned to the
 * skill's digest.
 */
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { loadPolicy } from '../policy/load.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import type { Skill } from '../skill/skill.ts';
import { type DraftGrants, draftGrants } from './draft/grants.ts';
import { draftLimits } from './draft/limits.ts';
import { isSecretName } from './observed/credentials.ts';
import { hasRun } from './observed/run-calls.ts';
import { isAtLeast, type Review } from './report.ts';
import type { ReviewResult } from './review.ts';

const DRAFT_HEADER = '# Drafted by `sandbox review`. A later draft replaces this file, unless this line is removed.';
const MAX_NOTES = 60;

export const isDraft = (text: string): boolean => text === '' || text.includes(DRAFT_HEADER);

/** Keeps only printable ASCII, so that a skill's text cannot end the YAML comment and inject policy. */
const toComment = (text: string) => `# ${text.replace(/[^ -~]/g, '?').slice(0, 300)}\n`;
const indent = (text: string) => text.replace(/^(?=.)/gm, '  ');
const toYaml = (value: unknown) => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

/**
 * Returns the code behind the high and critical static findings, in lower case. For `download-and-run` that is the
 * whole file, because the URL may be anywhere in it.
 */
function findFlaggedCode({ findings }: Review, { snapshot }: Skill): string[] {
  return findings
    .filter(({ severity, source }) => source === 'static' && isAtLeast(severity, 'high'))
    .map(
      ({ rule, evidence, file = '' }) =>
        evidence + (rule === 'download-and-run' ? snapshot.files.get(file)?.bytes : ''),
    )
    .map((text) => text.toLowerCase());
}

function draftRule(
  { review, skill, policy, dynamic }: ReviewResult,
  namedSecrets: ReadonlyMap<string, SecretDefinition>,
): { text: string; secrets: DraftGrants['secrets'] } {
  const title = toComment(`${review.skill}: the verdict was ${review.verdict}.`);
  const runs = dynamic?.observations.filter(hasRun) ?? [];
  if (!skill || !policy || !dynamic || runs.length === 0)
    return { text: title + toComment('Left out: all, as nothing of it ran.'), secrets: {} };

  const { allow, secrets, omissions } = draftGrants(
    dynamic,
    policy.network.deny,
    findFlaggedCode(review, skill),
    namedSecrets,
  );
  const strict = loadPolicy('strict').settings;
  const { true: secretLike = [], false: plain = [] } = Object.groupBy(
    Object.entries(policy.env),
    ([name]) => `${isSecretName(name)}`,
  );
  omissions.push(
    ...secretLike.map(([name]) => `The variable ${name}: it looks like a secret. Review with --secret ${name}@HOST.`),
  );
  const reviewPolicy = { ...policy, env: Object.fromEntries(plain) };
  // Carry over the settings that the operator chose for the review, in its policy or with flags.
  const customizedKeys = (['backend', 'container', 'dependencies', 'env', 'tier'] as const).filter(
    (key) => !isDeepStrictEqual(reviewPolicy[key], strict[key]),
  );
  const neededContainer = runs.some(({ events }) => events.some(({ type }) => type === 'module.missing'));
  const rule = {
    digest: review.digest,
    ...(neededContainer && { backend: 'container' }),
    ...Object.fromEntries(customizedKeys.map((key) => [key, reviewPolicy[key]])),
    limits: draftLimits(runs, policy.limits, strict.limits),
    ...(allow.length > 0 && { network: { allow } }),
    ...(Object.keys(secrets).length > 0 && { secrets: Object.keys(secrets) }),
  };

  const missing = runs.flatMap(({ envelope }) =>
    envelope.error?.code === 'MISSING_DEPENDENCY' ? `${envelope.error.message} ${envelope.error.hint}` : [],
  );
  const notes = [...omissions, ...new Set(missing)].map((reason) => `Left out: ${reason}`);
  const more = notes.length > MAX_NOTES ? [`Left out: ${notes.length - MAX_NOTES} more.`] : [];
  const packages =
    dynamic.packages.length > 0
      ? [`It needs ${dynamic.packages.join(', ')}. On another machine, run \`sandbox prepare\` first.`]
      : [];
  return {
    text: title + [...packages, ...notes.slice(0, MAX_NOTES), ...more].map(toComment).join('') + toYaml([rule]),
    secrets,
  };
}

export function draftPolicy(results: ReviewResult[], namedSecrets: ReadonlyMap<string, SecretDefinition>): string {
  // When several skills are reviewed, each one gets only the secrets that it was seen to use.
  const namedSecretsFor = ({ dynamic }: ReviewResult) =>
    results.length === 1
      ? namedSecrets
      : new Map(
          [...namedSecrets].filter(([name]) =>
            dynamic?.observations.some(({ leaks }) => leaks.some(({ decoy }) => decoy.name === name)),
          ),
        );
  const rules = results.map((result) => draftRule(result, namedSecretsFor(result)));
  const secrets: DraftGrants['secrets'] = {};
  for (const [name, secret] of rules.flatMap((rule) => Object.entries(rule.secrets)))
    secrets[name] = { ...secret, in: [...new Set([...(secrets[name]?.in ?? []), ...secret.in])] };
  const top = { version: 1, extends: 'strict', ...(Object.keys(secrets).length > 0 && { secrets }) };
  const body = rules.map(({ text }) => indent(text)).join('');
  return `${DRAFT_HEADER}\n${toYaml(top)}skills:${/^ {2}- /m.test(body) ? '' : ' []'}\n${body}`;
}
