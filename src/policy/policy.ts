/** A whole policy, and how one more file joins it. */
import type { TaskSettings } from './call-handling.ts';
import type { HostPattern } from './hosts.ts';
import { ruleCovers } from './network.ts';
import type { ParsedLayer, ParsedRule, PolicyFile } from './schema.ts';
import { applyLayer, type PolicySettings, pickNarrowing, type SettingsLayer, type Tier } from './settings.ts';
import type { KeyPath, PolicyProblem } from './validation.ts';

export interface SecretDefinition {
  /** No policy can write a `value`. It is for the credentials of a package registry. */
  from: { kind: 'env'; name: string } | { kind: 'file'; path: string } | { kind: 'value'; value: string };
  hosts: HostPattern[];
  in: ('header' | 'query' | 'body')[];
  expose: boolean;
}

export interface TierSettings {
  approval: 'none' | 'confirm' | 'double' | 'deny';
  roles: string[];
}

/** A real folder or file, and a glob below it that may be empty. Kept apart, so that a `[` in a folder's name is text. */
export interface SourcePattern {
  base: string;
  glob: string;
  /** There was nothing at `base` when the policy was read. */
  isMissing?: boolean;
}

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
  /** The operator has written `tier: read` for all skills. In a preset, that is only a default. */
  hasExplicitReadTier: boolean;
  /** The host paths that it was read from. */
  files: string[];
}

/** What only the loader knows about a file. */
export interface FileContext {
  isPreset?: boolean;
  originOf(path: KeyPath): string;
  resolvePath(path: string): string;
  resolveSource(glob: string): SourcePattern;
}

/** What `strict.yaml` is applied to. That preset sets every single value, so only the empty lists and maps survive. */
export const EMPTY_POLICY = {
  settings: { network: { allow: [], deny: [] }, calls: { allow: [], deny: [] } },
  tiers: {},
  secrets: new Map(),
  rules: [],
  saysRead: false,
  files: [],
} as unknown as Policy;

/** Whether a rule selects by something that the operator controls, and the skill does not. */
export const isPinned = (rule: SkillRule): boolean => Boolean(rule.source || rule.digest);

function toLayer({ network, ...rest }: ParsedLayer, keyPath: KeyPath, context: FileContext): SettingsLayer {
  const list = (key: 'allow' | 'only' | 'deny') =>
    network?.[key]?.map((entry, index) => ({
      ...entry,
      origin: context.originOf([...keyPath, 'network', key, index]),
    }));
  return { ...rest, network: { ...network, allow: list('allow'), only: list('only'), deny: list('deny') } };
}

function toRule(
  { match, source, digest, secrets, ...layer }: ParsedRule,
  keyPath: KeyPath,
  context: FileContext,
): SkillRule {
  const sources = source?.map(context.resolveSource);
  return {
    match,
    source: sources,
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

/** The keys that are set in `written` and that `kept` has lost. */
function findDroppedKeys(original: unknown, narrowed: unknown, keyPath: KeyPath): KeyPath[] {
  if (original === undefined || original === null) return [];
  if (typeof original !== 'object' || Array.isArray(original))
    return narrowed === undefined && String(original) ? [keyPath] : [];
  return Object.entries(original).flatMap(([key, value]) =>
    findDroppedKeys(value, Object(narrowed)[key], [...keyPath, key]),
  );
}

function findWideningKeys(rule: SkillRule, policy: Policy): KeyPath[] {
  const granted = [
    policy.settings.network.allow,
    ...policy.rules.filter(isPinned).map(({ layer }) => layer.network?.allow ?? layer.network?.only ?? []),
  ].flat();
  const ungranted = (rule.layer.network?.only ?? []).flatMap((entry, index) =>
    granted.some((allowed) => ruleCovers(allowed, entry) || ruleCovers(entry, allowed))
      ? []
      : [['network', 'only', index]],
  );
  return [
    ...findDroppedKeys({ ...rule.layer, secrets: rule.secrets }, pickNarrowing(rule.layer, policy.settings), []),
    ...ungranted,
  ];
}

/** What is wrong with a well-formed file, given the policy that it has just joined. */
export function findConflicts(file: PolicyFile, policy: Policy): PolicyProblem[] {
  const problems: PolicyProblem[] = [];
  const checkHostLists = ({ network }: ParsedLayer, keyPath: KeyPath) => {
    if (network?.only && network.allow)
      problems.push({
        path: [...keyPath, 'network', 'only'],
        message: 'stands in place of "allow"; keep one of the two',
      });
  };
  checkHostLists(file, []);
  for (const [name, { hosts, expose }] of Object.entries(file.secrets ?? {})) {
    if (!hosts && !expose)
      problems.push({ path: ['secrets', name], message: 'needs "hosts" to be sent to, or "expose: true"' });
  }
  const parsedRules = file.skills ?? [];
  for (const [index, rule] of policy.rules.slice(policy.rules.length - parsedRules.length).entries()) {
    const keyPath = ['skills', index];
    checkHostLists(parsedRules[index] ?? {}, keyPath);
    if (isPinned(rule)) continue;
    if (!rule.match)
      problems.push({ path: keyPath, message: 'selects nothing; give it "match", "source" or "digest"' });
    for (const path of rule.match ? findWideningKeys(rule, policy) : []) {
      const message =
        'widens access in a rule that selects by name alone; a skill picks its own name, so add "source" or "digest" to the rule';
      problems.push({ path: [...keyPath, ...path], message });
    }
  }
  return problems;
}
