/** The type of a loaded policy, and the functions that merge a parsed file into it and check the result. */
import type { TaskSettings } from './call-handling.ts';
import type { HostPattern } from './hosts.ts';
import { type HostRule, ruleCovers } from './network.ts';
import type { ParsedLayer, ParsedRule, PolicyFile } from './schema.ts';
import { applyLayer, type PolicySettings, pickNarrowing, type SettingsLayer, type Tier } from './settings.ts';
import type { KeyPath, PolicyProblem } from './validation.ts';

export interface SecretDefinition {
  /** The kind `value` is internal: it carries a package registry's credentials, and no policy file can set it. */
  from: { kind: 'env'; name: string } | { kind: 'file'; path: string } | { kind: 'value'; value: string };
  hosts: HostPattern[];
  in: ('header' | 'query' | 'body')[];
  expose: boolean;
}

export interface TierSettings {
  approval: 'none' | 'confirm' | 'double' | 'deny';
  roles: string[];
}

/** A real path (empty for a URL) and a glob below it. They are separate so that a `[` in the path is literal. */
export interface SourcePattern {
  base: string;
  glob: string;
  /** True if `base` did not exist when the policy was loaded. */
  isMissing?: boolean;
}

/** An item of `skills`: selectors, and the settings and secrets for the skills that they select. */
export interface SkillRule {
  match?: string[];
  source?: SourcePattern[];
  digest?: string[];
  layer: SettingsLayer;
  secrets: string[];
  origin: string;
}

export interface Policy {
  settings: PolicySettings;
  tiers: Record<Tier, TierSettings>;
  tasks: TaskSettings;
  approvals: { expire: number };
  secrets: ReadonlyMap<string, SecretDefinition>;
  rules: SkillRule[];
  /** True if the operator's own file sets `tier: read` at the top level. A preset's default does not count. */
  hasExplicitReadTier: boolean;
  /** The real paths of the files that the policy was loaded from. */
  files: string[];
}

/** What the loader supplies about a file, so that merging needs no I/O. */
export interface FileContext {
  isPreset?: boolean;
  originOf(path: KeyPath): string;
  resolvePath(path: string): string;
  resolveSource(glob: string): SourcePattern;
}

/** The base that `strict.yaml` is merged into. It can omit most settings because that preset defines them. */
export const EMPTY_POLICY = {
  settings: { network: { allow: [], deny: [] }, calls: { allow: [], deny: [] } },
  tiers: {},
  secrets: new Map(),
  rules: [],
  hasExplicitReadTier: false,
  files: [],
} as unknown as Policy;

/** Whether a rule selects by source or digest, which a skill cannot choose. Only such a rule may grant anything. */
export const isPinned = (rule: SkillRule): boolean => Boolean(rule.source || rule.digest);

function toLayer({ network, ...rest }: ParsedLayer, keyPath: KeyPath, context: FileContext): SettingsLayer {
  const findOrigin = (key: string, index: number) => context.originOf([...keyPath, 'network', key, index]);
  const list = (key: 'allow' | 'only' | 'deny') =>
    network?.[key]?.map((entry, index) => ({ ...entry, origin: findOrigin(key, index) }));
  // The presets name the default image, which does not ask for a container.
  const isContainerConfigured = !context.isPreset && Boolean(rest.container?.image ?? rest.container?.runtime);
  return {
    ...rest,
    ...(isContainerConfigured && { isContainerConfigured }),
    network: { ...network, allow: list('allow'), only: list('only'), deny: list('deny') },
  };
}

function toRule(parsed: ParsedRule, keyPath: KeyPath, context: FileContext): SkillRule {
  const { match, source, digest, secrets, ...layer } = parsed;
  return {
    match,
    source: source?.map(context.resolveSource),
    digest,
    secrets: secrets ?? [],
    layer: toLayer(layer, keyPath, context),
    origin: context.originOf(keyPath),
  };
}

function toSecret(secret: NonNullable<PolicyFile['secrets']>[string], context: FileContext): SecretDefinition {
  const location = secret.from.slice(secret.from.indexOf(':') + 1);
  return {
    from: secret.from.startsWith('env:')
      ? { kind: 'env', name: location }
      : { kind: 'file', path: context.resolvePath(location) },
    hosts: secret.hosts ?? [],
    in: secret.in ?? ['header'],
    expose: secret.expose ?? false,
  };
}

export function mergePolicyFile(inherited: Policy, file: PolicyFile, context: FileContext): Policy {
  const tier = (name: Tier): TierSettings => ({ ...inherited.tiers[name], ...file.tiers?.[name] });
  const secrets = Object.entries(file.secrets ?? {}).map(
    ([name, secret]) => [name, toSecret(secret, context)] as const,
  );
  return {
    settings: applyLayer(inherited.settings, toLayer(file, [], context)),
    tiers: { read: tier('read'), write: tier('write'), dangerous: tier('dangerous') },
    tasks: { ...inherited.tasks, ...file.tasks },
    approvals: { ...inherited.approvals, ...file.approvals },
    secrets: new Map([...inherited.secrets, ...secrets]),
    rules: [...inherited.rules, ...(file.skills ?? []).map((rule, index) => toRule(rule, ['skills', index], context))],
    hasExplicitReadTier: file.tier && !context.isPreset ? file.tier === 'read' : inherited.hasExplicitReadTier,
    files: inherited.files,
  };
}

/** Returns the paths of the keys that are set in `original` and missing from `narrowed`. */
function findDroppedKeys(original: unknown, narrowed: unknown, keyPath: KeyPath): KeyPath[] {
  if (original === undefined || original === null) return [];
  if (typeof original !== 'object' || Array.isArray(original))
    return narrowed === undefined && String(original) ? [keyPath] : [];
  return Object.entries(original).flatMap(([key, value]) =>
    findDroppedKeys(value, Object(narrowed)[key], [...keyPath, key]),
  );
}

/** Returns the paths of the keys by which `rule` would grant more than the policy already does. */
function findWideningKeys(rule: SkillRule, policy: Policy): KeyPath[] {
  const granted = [
    policy.settings.network.allow,
    ...policy.rules.filter(isPinned).map(({ layer }) => layer.network?.allow ?? layer.network?.only ?? []),
  ].flat();
  const isGranted = (entry: HostRule) => granted.some((other) => ruleCovers(other, entry) || ruleCovers(entry, other));
  const only = rule.layer.network?.only ?? [];
  return [
    ...findDroppedKeys({ ...rule.layer, secrets: rule.secrets }, pickNarrowing(rule.layer, policy.settings), []),
    ...only.flatMap((entry, index) => (isGranted(entry) ? [] : [['network', 'only', index]])),
  ];
}

const WIDENS_BY_NAME =
  'widens access in a rule that selects by name alone; a skill picks its own name, so add "source" or "digest" to the rule';

/** Finds the problems that the schema cannot detect. `policy` is the result of merging `file`. */
export function findConflicts(file: PolicyFile, policy: Policy): PolicyProblem[] {
  const problems: PolicyProblem[] = [];
  const report = (path: KeyPath, message: string) => problems.push({ path, message });
  const checkHostLists = ({ network }: ParsedLayer, keyPath: KeyPath) => {
    if (network?.only && network.allow)
      report([...keyPath, 'network', 'only'], 'cannot be combined with "allow"; keep one of the two');
  };
  checkHostLists(file, []);
  for (const [name, { hosts, expose }] of Object.entries(file.secrets ?? {}))
    if (!hosts && !expose) report(['secrets', name], 'needs "hosts" to be sent to, or "expose: true"');
  const parsedRules = file.skills ?? [];
  for (const [index, rule] of policy.rules.slice(policy.rules.length - parsedRules.length).entries()) {
    const keyPath = ['skills', index];
    checkHostLists(parsedRules[index] ?? {}, keyPath);
    if (isPinned(rule)) continue;
    if (!rule.match) report(keyPath, 'selects nothing; give it "match", "source" or "digest"');
    else for (const path of findWideningKeys(rule, policy)) report([...keyPath, ...path], WIDENS_BY_NAME);
  }
  return problems;
}
