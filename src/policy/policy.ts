/** A whole policy, and how one more file joins it. */
import type { TaskSettings } from './handling.ts';
import type { HostPattern } from './hosts.ts';
import { covers } from './network.ts';
import type { KeyPath, PolicyProblem } from './problems.ts';
import type { PolicyFile, WrittenLayer, WrittenRule } from './schema.ts';
import { applyLayer, type Layer, narrowingPart, type Settings, type Tier } from './settings.ts';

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

export interface Rule {
  match?: string[];
  source?: SourcePattern[];
  digest?: string[];
  layer: Layer;
  secrets: string[];
  origin: string;
}

export interface Policy {
  settings: Settings;
  tiers: Record<Tier, TierSettings>;
  tasks: TaskSettings;
  approvals: { expire: number };
  secrets: ReadonlyMap<string, SecretDefinition>;
  rules: Rule[];
  /** The operator has written `tier: read` for all skills. In a preset, that is only a default. */
  saysRead: boolean;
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
export const BLANK = {
  settings: { network: { allow: [], deny: [] }, calls: { allow: [], deny: [] } },
  tiers: {},
  secrets: new Map(),
  rules: [],
  saysRead: false,
  files: [],
} as unknown as Policy;

/** Whether a rule selects by something that the operator controls, and the skill does not. */
export const isPinned = (rule: Rule): boolean => Boolean(rule.source || rule.digest);

function toLayer({ network, ...rest }: WrittenLayer, at: KeyPath, context: FileContext): Layer {
  const list = (key: 'allow' | 'only' | 'deny') =>
    network?.[key]?.map((entry, index) => ({ ...entry, origin: context.originOf([...at, 'network', key, index]) }));
  return { ...rest, network: { ...network, allow: list('allow'), only: list('only'), deny: list('deny') } };
}

function toRule({ match, source, digest, secrets, ...layer }: WrittenRule, at: KeyPath, context: FileContext): Rule {
  const sources = source?.map(context.resolveSource);
  return {
    match,
    source: sources,
    digest,
    secrets: secrets ?? [],
    layer: toLayer(layer, at, context),
    origin: context.originOf(at),
  };
}

function toSecret(written: NonNullable<PolicyFile['secrets']>[string], context: FileContext): SecretDefinition {
  const place = written.from.slice(written.from.indexOf(':') + 1);
  return {
    from: written.from.startsWith('env:')
      ? { kind: 'env', name: place }
      : { kind: 'file', path: context.resolvePath(place) },
    hosts: written.hosts ?? [],
    in: written.in ?? ['header'],
    expose: written.expose ?? false,
  };
}

export function addFile(below: Policy, file: PolicyFile, context: FileContext): Policy {
  const tier = (name: Tier): TierSettings => ({ ...below.tiers[name], ...file.tiers?.[name] });
  const secrets = Object.entries(file.secrets ?? {}).map(
    ([name, written]) => [name, toSecret(written, context)] as const,
  );
  return {
    settings: applyLayer(below.settings, toLayer(file, [], context)),
    tiers: { read: tier('read'), write: tier('write'), dangerous: tier('dangerous') },
    tasks: { ...below.tasks, ...file.tasks },
    approvals: { ...below.approvals, ...file.approvals },
    secrets: new Map([...below.secrets, ...secrets]),
    rules: [...below.rules, ...(file.skills ?? []).map((rule, index) => toRule(rule, ['skills', index], context))],
    saysRead: file.tier && !context.isPreset ? file.tier === 'read' : below.saysRead,
    files: below.files,
  };
}

/** The keys that are set in `written` and that `kept` has lost. */
function lostKeys(written: unknown, kept: unknown, at: KeyPath): KeyPath[] {
  if (written === undefined || written === null) return [];
  if (typeof written !== 'object' || Array.isArray(written)) return kept === undefined && String(written) ? [at] : [];
  return Object.entries(written).flatMap(([key, value]) => lostKeys(value, Object(kept)[key], [...at, key]));
}

function widenings(rule: Rule, policy: Policy): KeyPath[] {
  const granted = [
    policy.settings.network.allow,
    ...policy.rules.filter(isPinned).map(({ layer }) => layer.network?.allow ?? layer.network?.only ?? []),
  ].flat();
  const strangers = (rule.layer.network?.only ?? []).flatMap((entry, index) =>
    granted.some((held) => covers(held, entry) || covers(entry, held)) ? [] : [['network', 'only', index]],
  );
  return [
    ...lostKeys({ ...rule.layer, secrets: rule.secrets }, narrowingPart(rule.layer, policy.settings), []),
    ...strangers,
  ];
}

/** What is wrong with a well-formed file, given the policy that it has just joined. */
export function findConflicts(file: PolicyFile, policy: Policy): PolicyProblem[] {
  const problems: PolicyProblem[] = [];
  const checkLists = ({ network }: WrittenLayer, at: KeyPath) => {
    if (network?.only && network.allow)
      problems.push({ path: [...at, 'network', 'only'], message: 'stands in place of "allow"; keep one of the two' });
  };
  checkLists(file, []);
  for (const [name, { hosts, expose }] of Object.entries(file.secrets ?? {})) {
    if (!hosts && !expose)
      problems.push({ path: ['secrets', name], message: 'needs "hosts" to be sent to, or "expose: true"' });
  }
  const written = file.skills ?? [];
  for (const [index, rule] of policy.rules.slice(policy.rules.length - written.length).entries()) {
    const at = ['skills', index];
    checkLists(written[index] ?? {}, at);
    if (isPinned(rule)) continue;
    if (!rule.match) problems.push({ path: at, message: 'selects nothing; give it "match", "source" or "digest"' });
    for (const path of rule.match ? widenings(rule, policy) : []) {
      const message =
        'widens access in a rule that selects by name alone; a skill picks its own name, so add "source" or "digest" to the rule';
      problems.push({ path: [...at, ...path], message });
    }
  }
  return problems;
}
