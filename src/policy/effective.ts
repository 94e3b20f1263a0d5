/** The policy as it applies to one skill. A manifest only asks; this is where the policy grants. */
import { isAbsolute, relative } from 'node:path';
import { minimatch } from 'minimatch';
import { isWithin } from '../paths.ts';
import type { GrantRule } from './grants.ts';
import { type HostPattern, hostMatches } from './hosts.ts';
import { formatLimit, LIMIT_NAMES, type Limits } from './limits.ts';
import { covers, type HostRule } from './network.ts';
import {
  isPinned,
  type Policy,
  type Rule,
  type SecretDefinition,
  type SourcePattern,
  type TierSettings,
} from './policy.ts';
import {
  applyLayer,
  laterOf,
  narrowingPart,
  type Settings,
  TIERS,
  type Tier,
  VISIBILITIES,
  type Visibility,
} from './settings.ts';

/** What a manifest asks for. */
export interface Asks {
  tier: Tier;
  visibility: Visibility;
  limits: Partial<Limits>;
  /** Exact, public hosts. */
  hosts: HostPattern[];
  secrets: string[];
}

export interface Subject {
  name: string;
  digest: string;
  /** Absolute paths at which the skill lies, or the path or URL that it was added from. */
  sources: string[];
  asks: Asks;
}

export interface EffectivePolicy extends Settings, TierSettings {
  secrets: ReadonlyMap<string, SecretDefinition>;
  /** The entries of `network.allow` that come from the manifest and that need a person's yes first. */
  hostsToApprove: HostRule[];
  /** The origins of the rules that matched. */
  rules: string[];
  warnings: string[];
}

const GLOB = { dot: true, nonegate: true, nocomment: true };

/** A pattern covers all that lies below what it names, or a skill could leave its rule by way of a subfolder. */
export function isFrom({ base, glob }: SourcePattern, path: string): boolean {
  if (!base) return minimatch(`${path}/`, `${glob}/**`, GLOB);
  if (!isAbsolute(path) || !isWithin(base, path)) return false;
  return ['', '**'].includes(glob) || minimatch(`${relative(base, path)}/`, `${glob}/**`, GLOB);
}

export const matchesAny = (globs: string[], name: string): boolean =>
  globs.some((glob) => minimatch(name, glob.toLowerCase(), GLOB));

function selects({ match, source, digest }: Rule, subject: Subject): boolean {
  return (
    (digest?.includes(subject.digest) ?? true) &&
    (match === undefined || matchesAny(match, subject.name)) &&
    (source?.some((pattern) => subject.sources.some((path) => isFrom(pattern, path))) ?? true)
  );
}

/** Whether the operator has written `tier: read` for this skill, in a way that the skill cannot claim by its name. */
export const isVouchedRead = ({ saysRead, rules }: Policy, subject: Subject): boolean =>
  saysRead || rules.some((rule) => isPinned(rule) && rule.layer.tier === 'read' && selects(rule, subject));

function applyRules(base: Settings, rules: Rule[]): Settings {
  const settings = rules.reduce(
    (below, rule) => applyLayer(below, isPinned(rule) ? rule.layer : narrowingPart(rule.layer, below)),
    base,
  );
  // Among the rules, order does not matter for these two: the highest tier and the strictest visibility win.
  for (const { layer } of rules) {
    settings.tier = laterOf(TIERS, settings.tier, layer.tier ?? 'read');
    settings.visibility = laterOf(VISIBILITIES, settings.visibility, layer.visibility ?? 'visible');
  }
  return settings;
}

/** Declared hosts that the policy neither allows already nor denies outright. */
function declaredHosts({ declared, allow, deny }: Settings['network'], asks: Asks): HostRule[] {
  const isDenied = ({ host }: HostRule) =>
    deny.some((rule) => hostMatches(rule.host, host) && !rule.port && !rule.methods && !rule.paths);
  const entries = declared === 'deny' ? [] : asks.hosts.map((host) => ({ ...host, origin: 'the manifest' }));
  return entries.filter((entry) => !isDenied(entry) && !allow.some((held) => covers(held, entry)));
}

export function resolvePolicy(policy: Policy, subject: Subject, grants?: GrantRule): EffectivePolicy {
  const { asks } = subject;
  const rules = policy.rules.filter((rule) => selects(rule, subject));
  const ruled = applyRules(policy.settings, rules);
  const settings = grants ? applyLayer(ruled, grants.layer) : ruled;
  const granted = new Set(rules.filter(isPinned).flatMap((rule) => rule.secrets));
  const secrets = new Map([...[...policy.secrets].filter(([name]) => granted.has(name)), ...(grants?.secrets ?? [])]);

  const warnings: string[] = [];
  const limits = { ...settings.limits };
  for (const name of LIMIT_NAMES) {
    const asked = asks.limits[name] ?? limits[name];
    if (asked <= limits[name]) limits[name] = asked;
    else
      warnings.push(
        `The manifest asks for limits.${name} of ${formatLimit(name, asked)}, which the policy cuts to ${formatLimit(name, limits[name])}.`,
      );
  }
  for (const name of asks.secrets.filter((name) => !secrets.has(name))) {
    warnings.push(
      `The manifest asks for the secret ${name}, which is not granted. Grant it with --secret ${name}@HOST, or in a rule's "secrets".`,
    );
  }

  const declared = declaredHosts(settings.network, asks);
  const tier = laterOf(TIERS, settings.tier, asks.tier);
  // A policy may ask less for a higher tier than for a lower one. Raising its own tier must not get a skill off lightly.
  const [own, raised] = [policy.tiers[settings.tier], policy.tiers[tier]];
  const stricter =
    laterOf(['none', 'confirm', 'double', 'deny'], raised.approval, own.approval) === raised.approval ? raised : own;
  return {
    ...settings,
    ...stricter,
    limits,
    network: { ...settings.network, allow: [...settings.network.allow, ...declared] },
    tier,
    visibility: laterOf(VISIBILITIES, settings.visibility, asks.visibility),
    secrets,
    hostsToApprove: settings.network.declared === 'ask' ? declared : [],
    rules: rules.map(({ origin }) => origin),
    warnings,
  };
}
