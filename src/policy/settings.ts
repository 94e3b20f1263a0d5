/** The settings that decide a call, and how one layer of a policy goes on top of those below it. */
import { applyHandling, type Handling, narrowingHandling } from './handling.ts';
import { LIMIT_NAMES, type Limits } from './limits.ts';
import { covers, type HostRule, type NetworkRules } from './network.ts';
import type { WrittenLayer } from './schema.ts';

type Consent = 'deny' | 'ask' | 'allow';
export const TIERS = ['read', 'write', 'dangerous'] as const;
export const VISIBILITIES = ['visible', 'hidden', 'disabled'] as const;
export type Tier = (typeof TIERS)[number];
export type Visibility = (typeof VISIBILITIES)[number];

export interface NetworkSettings extends NetworkRules {
  declared: Consent;
  resolve: Record<string, string>;
  proxyResolves: boolean;
}

export interface Settings extends Handling {
  backend: 'auto' | 'isolate' | 'container';
  limits: Limits;
  network: NetworkSettings;
  env: Record<string, string>;
  install: Consent;
  dependencies: { pip: string[]; npm: string[] };
  commands: 'deny' | 'allow';
  calls: { allow: string[]; deny: string[]; most: number };
  /** Absent unless a layer sets it. */
  changes?: { allow: string[] };
  idempotent: boolean;
  isolate: { reuse: 'never' | 'skill'; jail: 'auto' | 'required' | 'off' };
  container: { image: string; runtime: string };
  tier: Tier;
  visibility: Visibility;
}

/** Settings as one file, rule or set of flags wrote them, with each host entry's origin. */
export type Layer = Omit<WrittenLayer, 'network'> & {
  network?: Omit<NonNullable<WrittenLayer['network']>, 'allow' | 'only' | 'deny'> &
    Partial<Record<'allow' | 'only' | 'deny', HostRule[]>>;
};

/** Of two values, the one that stands later in `order`. */
export const laterOf = <Value>(order: readonly Value[], a: Value, b: Value): Value =>
  order.indexOf(a) >= order.indexOf(b) ? a : b;

/** Maps merge, `allow` and `deny` lists add up, and other values replace. */
export function applyLayer(below: Settings, layer: Layer): Settings {
  const { only, allow = [], deny = [], declared, resolve, proxyResolves } = layer.network ?? {};
  const allowedChanges = [...(below.changes?.allow ?? []), ...(layer.changes?.allow ?? [])];
  return {
    backend: layer.backend ?? below.backend,
    limits: { ...below.limits, ...layer.limits },
    network: {
      declared: declared ?? (only ? 'deny' : below.network.declared),
      allow: only ?? [...below.network.allow, ...allow],
      deny: [...below.network.deny, ...deny],
      resolve: { ...below.network.resolve, ...resolve },
      proxyResolves: proxyResolves ?? below.network.proxyResolves,
    },
    env: { ...below.env, ...layer.env },
    install: layer.install ?? below.install,
    dependencies: { ...below.dependencies, ...layer.dependencies },
    commands: layer.commands ?? below.commands,
    calls: {
      allow: [...below.calls.allow, ...(layer.calls?.allow ?? [])],
      deny: [...below.calls.deny, ...(layer.calls?.deny ?? [])],
      most: layer.calls?.most ?? below.calls.most,
    },
    ...(allowedChanges.length > 0 && { changes: { allow: allowedChanges } }),
    ...applyHandling(below, layer),
    idempotent: layer.idempotent ?? below.idempotent,
    isolate: { ...below.isolate, ...layer.isolate },
    container: { ...below.container, ...layer.container },
    tier: layer.tier ?? below.tier,
    visibility: layer.visibility ?? below.visibility,
  };
}

/**
 * The part of a layer that takes away from `below`. It is built key by key from what is known to narrow, so a key
 * that is added to the format later counts as widening until it is listed here.
 */
export function narrowingPart(layer: Layer, below: Settings): Layer {
  /** `order` runs from narrow to wide. */
  const noWider = <Value>(order: readonly Value[], value: Value | undefined, current: Value) =>
    value !== undefined && order.indexOf(value) <= order.indexOf(current) ? value : undefined;
  const present = <Map extends object>(map: Map) =>
    Object.fromEntries(Object.entries(map).filter(([, value]) => value !== undefined)) as Map;
  const consent = ['deny', 'ask', 'allow'] as const;
  const { only, deny, declared, proxyResolves } = layer.network ?? {};
  const lower = LIMIT_NAMES.filter((name) => (layer.limits?.[name] ?? Number.NaN) <= below.limits[name]);
  return {
    backend: below.backend === 'auto' || below.backend === layer.backend ? layer.backend : undefined,
    limits: Object.fromEntries(lower.map((name) => [name, layer.limits?.[name]])),
    network: {
      deny,
      declared: noWider(consent, declared, below.network.declared),
      proxyResolves: noWider([false, true], proxyResolves, below.network.proxyResolves),
      only: only && [
        ...only.filter((entry) => below.network.allow.some((held) => covers(held, entry))),
        ...below.network.allow.filter((held) => only.some((entry) => covers(entry, held) && !covers(held, entry))),
      ],
    },
    install: noWider(consent, layer.install, below.install),
    commands: noWider(['deny', 'allow'] as const, layer.commands, below.commands),
    calls: {
      deny: layer.calls?.deny,
      most: (layer.calls?.most ?? 0) <= below.calls.most ? layer.calls?.most : undefined,
    },
    ...narrowingHandling(layer, below),
    idempotent: noWider([false, true], layer.idempotent, below.idempotent),
    isolate: present({
      reuse: noWider(['never', 'skill'] as const, layer.isolate?.reuse, below.isolate.reuse),
      jail: noWider(['required', 'auto', 'off'] as const, layer.isolate?.jail, below.isolate.jail),
    }),
    tier: noWider(TIERS.toReversed(), layer.tier, below.tier),
    visibility: noWider(VISIBILITIES.toReversed(), layer.visibility, below.visibility),
  };
}
