/** Computes the policy for one skill from the policy's settings, its matching rules, grants and the manifest. */
import { isAbsolute, relative } from 'node:path';
import { minimatch } from 'minimatch';
import { isWithin } from '../paths.ts';
import { foldName } from '../skill-name.ts';
import type { GrantRule } from './grants.ts';
import { type HostPattern, hostMatches } from './hosts.ts';
import { formatLimit, LIMIT_NAMES, type Limits } from './limits.ts';
import { type HostRule, ruleCovers } from './network.ts';
import {
  isPinned,
  type Policy,
  type SecretDefinition,
  type SkillRule,
  type SourcePattern,
  type TierSettings,
} from './policy.ts';
import {
  applyLayer,
  maxByOrder,
  type PolicySettings,
  pickNarrowing,
  TIERS,
  type Tier,
  VISIBILITIES,
  type Visibility,
} from './settings.ts';

/** What a manifest requests. A manifest can restrict its skill, but only the policy can grant it anything. */
export interface ManifestRequests {
  tier: Tier;
  visibility: Visibility;
  limits: Partial<Limits>;
  /** Public hosts only, without wildcards. */
  hosts: HostPattern[];
  secrets: string[];
}

/** The facts about a skill that a policy looks at. */
export interface PolicySubject {
  name: string;
  /** Other names by which a rule or `disable` selects the skill, such as its short name if `name` is qualified. */
  aliases?: string[];
  /** The names of the skills whose folders hold this one. Their restrictions apply to it too. */
  parents?: string[];
  /** Needed only if a rule selects by digest. */
  parentDigests?: string[];
  /** If another skill has one of the aliases too: by name or alias, the `sources` of each skill that has it. */
  namesakes?: ReadonlyMap<string, string[][]>;
  digest: string;
  /** The skill's absolute paths, or the path or URL that it was added from. */
  sources: string[];
  requested: ManifestRequests;
}

export interface EffectivePolicy extends PolicySettings, TierSettings {
  secrets: ReadonlyMap<string, SecretDefinition>;
  /** The entries of `network.allow` that come from the manifest and must be approved before the call runs. */
  hostsToApprove: HostRule[];
  /** Where each matching rule was written, such as `policy.yaml:12`. */
  rules: string[];
  warnings: string[];
}

const GLOB_OPTIONS = { dot: true, nonegate: true, nocomment: true };
/** From the weakest to the strictest. */
const APPROVALS = ['none', 'confirm', 'double', 'deny'];

/** A pattern also matches everything below it. Otherwise a skill could escape its rule through a subfolder. */
export function matchesSource({ base, glob }: SourcePattern, path: string): boolean {
  if (!base) return minimatch(`${path}/`, `${glob}/**`, GLOB_OPTIONS);
  if (!isAbsolute(path) || !isWithin(base, path)) return false;
  return ['', '**'].includes(glob) || minimatch(`${relative(base, path)}/`, `${glob}/**`, GLOB_OPTIONS);
}

/** Stands in for a skill that asks for nothing, to get a policy's defaults. */
export const ANY_SKILL: PolicySubject = {
  name: '',
  digest: '',
  sources: [],
  requested: { tier: 'read', visibility: 'visible', limits: {}, hosts: [], secrets: [] },
};

/** Only `*` or a glob with a colon matches a qualified name. Otherwise `a*` would match every skill in a folder `a`. */
export const matchesAnyGlob = (globs: string[], name: string): boolean =>
  globs.some((glob) => (!name.includes(':') || /:|^\*+$/.test(glob)) && minimatch(name, foldName(glob), GLOB_OPTIONS));

/** Every name by which the skill can be restricted. */
export const listNames = ({
  name,
  aliases = [],
  parents = [],
}: Pick<PolicySubject, 'name' | 'aliases' | 'parents'>) => [...new Set([name, ...aliases, ...parents])];

const selectsSource = ({ source }: SkillRule, paths: string[]): boolean =>
  source?.some((pattern) => paths.some((path) => matchesSource(pattern, path))) ?? true;

function ruleMatches(rule: SkillRule, subject: PolicySubject): boolean {
  const { match, digest } = rule;
  const names = [subject.name, ...(subject.aliases ?? [])];
  return (
    (digest?.includes(subject.digest) ?? true) &&
    (match === undefined || names.some((name) => matchesAnyGlob(match, name))) &&
    selectsSource(rule, subject.sources)
  );
}

/** Whether a rule that matches the skill does so only by aliases that another skill in its `source` has too. */
function isAmbiguous(rule: SkillRule, { name, aliases = [], namesakes }: PolicySubject): boolean {
  const { match, source, digest } = rule;
  if (!match || !source || digest || !namesakes || matchesAnyGlob(match, name)) return false;
  const isShared = (alias: string) =>
    (namesakes.get(alias) ?? []).filter((paths) => selectsSource(rule, paths)).length > 1;
  return aliases.filter((alias) => matchesAnyGlob(match, alias)).every(isShared);
}

/** Without its pin, a rule can only narrow. */
const unpin = ({ match, layer, origin }: SkillRule): SkillRule => ({ match, layer, secrets: [], origin });

/** A nested skill's scripts are also its parent's, so calling it must not be a way around what denies the parent. */
function selectRules({ rules }: Policy, subject: PolicySubject): SkillRule[] {
  const { parents = [], parentDigests = [] } = subject;
  const digests = parents.length > 0 ? [subject.digest, ...parentDigests] : [];
  const asParents = digests.map((digest) => ({ ...subject, aliases: parents, digest }));
  return rules.flatMap((rule) => {
    if (ruleMatches(rule, subject)) return isAmbiguous(rule, subject) ? unpin(rule) : rule;
    if (!asParents.some((parent) => ruleMatches(rule, parent))) return [];
    // A health probe's input and a fallback describe only the parent's own entry.
    return unpin({ ...rule, layer: { ...rule.layer, health: undefined, fallback: undefined } });
  });
}

/** Whether the operator set `tier: read` for this skill, at the top level or in a rule pinned by source or digest. */
export const isExplicitReadTier = (policy: Policy, subject: PolicySubject): boolean =>
  policy.hasExplicitReadTier ||
  selectRules(policy, subject).some((rule) => isPinned(rule) && rule.layer.tier === 'read');

function applyRules(base: PolicySettings, rules: SkillRule[]): PolicySettings {
  const settings = rules.reduce(
    (merged, rule) => applyLayer(merged, isPinned(rule) ? rule.layer : pickNarrowing(rule.layer, merged)),
    base,
  );
  // Whatever the order of the rules, the highest tier and the strictest visibility win.
  for (const { layer } of rules) {
    settings.tier = maxByOrder(TIERS, settings.tier, layer.tier ?? 'read');
    settings.visibility = maxByOrder(VISIBILITIES, settings.visibility, layer.visibility ?? 'visible');
  }
  return settings;
}

/** Returns the manifest's hosts as allow entries, except those that the policy already allows or fully denies. */
function findDeclaredHosts({ declared, allow, deny }: PolicySettings['network'], { hosts }: ManifestRequests) {
  const isDenied = ({ host }: HostRule) =>
    deny.some((rule) => hostMatches(rule.host, host) && !rule.port && !rule.methods && !rule.paths);
  const entries = declared === 'deny' ? [] : hosts.map((host) => ({ ...host, origin: 'the manifest' }));
  return entries.filter((entry) => !isDenied(entry) && !allow.some((allowed) => ruleCovers(allowed, entry)));
}

export function resolvePolicy(policy: Policy, subject: PolicySubject, grants?: GrantRule): EffectivePolicy {
  const { requested } = subject;
  const rules = selectRules(policy, subject);
  const ruleSettings = applyRules(policy.settings, rules);
  const settings = grants ? applyLayer(ruleSettings, grants.layer) : ruleSettings;
  const granted = new Set(rules.filter(isPinned).flatMap((rule) => rule.secrets));
  const secrets = new Map([...[...policy.secrets].filter(([name]) => granted.has(name)), ...(grants?.secrets ?? [])]);

  const warnings: string[] = [];
  if (policy.rules.some((rule) => subject.namesakes && ruleMatches(rule, subject) && isAmbiguous(rule, subject)))
    warnings.push(
      `A rule grants ${subject.name} nothing, because it fits several skills of one name. Put the listed name in its "match".`,
    );
  const limits = { ...settings.limits };
  for (const name of LIMIT_NAMES) {
    const wanted = requested.limits[name] ?? limits[name];
    if (wanted > limits[name]) {
      const [asked, allowed] = [formatLimit(name, wanted), formatLimit(name, limits[name])];
      warnings.push(`The manifest asks for limits.${name} of ${asked}, which the policy cuts to ${allowed}.`);
    } else limits[name] = wanted;
  }
  for (const name of requested.secrets.filter((name) => !secrets.has(name))) {
    warnings.push(
      `The manifest asks for the secret ${name}, which is not granted. Grant it with --secret ${name}@HOST, or in a rule's "secrets".`,
    );
  }

  const declared = findDeclaredHosts(settings.network, requested);
  const tier = maxByOrder(TIERS, settings.tier, requested.tier);
  // A policy may require a weaker approval for a higher tier. A manifest must not benefit by raising its own tier.
  const [policyTier, raisedTier] = [policy.tiers[settings.tier], policy.tiers[tier]];
  const isRaisedWeaker = APPROVALS.indexOf(raisedTier.approval) < APPROVALS.indexOf(policyTier.approval);
  return {
    ...settings,
    ...(isRaisedWeaker ? policyTier : raisedTier),
    limits,
    network: { ...settings.network, allow: [...settings.network.allow, ...declared] },
    tier,
    visibility: maxByOrder(VISIBILITIES, settings.visibility, requested.visibility),
    secrets,
    hostsToApprove: settings.network.declared === 'ask' ? declared : [],
    rules: rules.map(({ origin }) => origin),
    warnings,
  };
}
