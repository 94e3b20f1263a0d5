/** Drafts the narrowest policy under which the observed runs would work. Each rule is pinned to a skill's digest. */
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { loadPolicy } from '../policy/load.ts';
import type { Policy } from '../policy/policy.ts';
import { type DraftGrants, draftGrants } from './draft/grants.ts';
import { draftLimits } from './draft/limits.ts';
import { isSecretName } from './observed/credentials.ts';
import { hasRun } from './observed/progress.ts';
import type { ReviewResult } from './review.ts';

const DRAFT_HEADER = '# Drafted by `sandbox review`. A later draft replaces this file, unless this line is removed.';
const MAX_NOTES = 60;

export const isDraft = (text: string): boolean => text === '' || text.includes(DRAFT_HEADER);

/** Keeps only printable ASCII, so that a skill's text cannot end the YAML comment and inject policy. */
const toComment = (text: string) => `# ${text.replace(/[^ -~]/g, '?').slice(0, 300)}\n`;
const indent = (text: string) => text.replace(/^(?=.)/gm, '  ');
const toYaml = (value: unknown) => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

function draftRule(
  { review, skill, policy, dynamic }: ReviewResult,
  namedSecrets: Policy['secrets'],
): { text: string; secrets: DraftGrants['secrets'] } {
  const title = toComment(`${review.skill}: the verdict was ${review.verdict}.`);
  const runs = dynamic?.observations.filter(hasRun) ?? [];
  if (!skill || !policy || !dynamic || runs.length === 0)
    return { text: title + toComment('Left out: everything, because the skill did not run.'), secrets: {} };

  const { allow, secrets, omissions } = draftGrants({ review, skill, policy, dynamic }, namedSecrets);
  const strict = loadPolicy('strict').settings;
  for (const name of Object.keys(policy.env).filter(isSecretName))
    omissions.push(`The variable ${name}: it looks like a secret. Review with --secret ${name}@HOST.`);
  const env = Object.fromEntries(Object.entries(policy.env).filter(([name]) => !isSecretName(name)));
  const reviewPolicy = { ...policy, env };
  // Carry over the settings that the operator chose for the review, in its policy or with flags.
  const customizedKeys = (['backend', 'container', 'native', 'dependencies', 'env', 'tier'] as const).filter(
    (key) => !isDeepStrictEqual(reviewPolicy[key], strict[key]),
  );
  const rule = {
    digest: review.digest,
    ...(dynamic.neededBackend && { backend: dynamic.neededBackend }),
    ...Object.fromEntries(customizedKeys.map((key) => [key, reviewPolicy[key]])),
    limits: draftLimits(runs, policy.limits, strict.limits),
    ...(allow.length > 0 && { network: { allow } }),
    ...(Object.keys(secrets).length > 0 && { secrets: Object.keys(secrets) }),
  };

  const missing = runs.flatMap(({ envelope }) =>
    envelope.error?.code === 'MISSING_DEPENDENCY' ? `${envelope.error.message} ${envelope.error.hint}` : [],
  );
  const notes = [...omissions, ...new Set(missing)].map((reason) => `Left out: ${reason}`);
  if (notes.length > MAX_NOTES) notes.splice(MAX_NOTES, Infinity, `Left out: ${notes.length - MAX_NOTES} more.`);
  if (dynamic.packages.length > 0)
    notes.unshift(`It needs ${dynamic.packages.join(', ')}. On another machine, run \`sandbox prepare\` first.`);
  return { text: title + notes.map(toComment).join('') + toYaml([rule]), secrets };
}

export function draftPolicy(results: ReviewResult[], namedSecrets: Policy['secrets']): string {
  // When several skills are reviewed, each one gets only the secrets that it was seen to use.
  const rules = results.map((result) => {
    const used = result.dynamic?.observations.flatMap(({ leaks }) => leaks.map(({ decoy }) => decoy.name));
    const secrets = [...namedSecrets].filter(([name]) => results.length === 1 || used?.includes(name));
    return draftRule(result, new Map(secrets));
  });
  const secrets: DraftGrants['secrets'] = {};
  for (const [name, secret] of rules.flatMap((rule) => Object.entries(rule.secrets)))
    secrets[name] = { ...secret, in: [...new Set([...(secrets[name]?.in ?? []), ...secret.in])] };
  const top = { version: 1, extends: 'strict', ...(Object.keys(secrets).length > 0 && { secrets }) };
  const body = rules.map(({ text }) => indent(text)).join('');
  return `${DRAFT_HEADER}\n${toYaml(top)}skills:${/^ {2}- /m.test(body) ? '' : ' []'}\n${body}`;
}
