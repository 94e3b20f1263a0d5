/** The settings that govern a call, and how a layer (a file, a rule, or a call's grants) overrides them. */
import type { BackendSetting } from '../backend-names.ts';
import { applyHandling, type CallHandling, pickNarrowingHandling } from './call-handling.ts';
import { LIMIT_NAMES, type Limits } from './limits.ts';
import { type HostRule, type NetworkRules, ruleCovers } from './network.ts';
import type { ParsedLayer } from './schema.ts';

type PermissionMode = 'deny' | 'ask' | 'allow';
export const TIERS = ['read', 'write', 'dangerous'] as const;
export const VISIBILITIES = ['visible', 'hidden', 'disabled'] as const;
export type Tier = (typeof TIERS)[number];
export type Visibility = (typeof VISIBILITIES)[number];

interface NetworkSettings extends NetworkRules {
  declared: PermissionMode;
  /** Absent unless a layer sets it. */
  unlisted?: 'deny' | 'ask';
  resolve: Record<string, string>;
  proxyResolves: boolean;
}

export interface WorkspaceSettings {
  access: 'write' | 'read' | 'none';
  hide: string[];
  show: string[];
}

export const DEFAULT_WORKSPACE: WorkspaceSettings = { access: 'write', hide: [], show: [] };

export interface PolicySettings extends CallHandling {
  backend: BackendSetting;
  limits: Limits;
  network: NetworkSettings;
  env: Record<string, string>;
  install: PermissionMode;
  /** `apt` is absent unless a layer sets it. */
  dependencies: { pip: string[]; npm: string[]; apt?: string[]; infer?: boolean };
  commands: 'deny' | 'allow';
  calls: { allow: string[]; deny: string[]; most: number };
  /** Absent unless a layer sets it. */
  changes?: { allow: string[] };
  /** Absent unless a layer sets it. */
  workspace?: WorkspaceSettings;
  idempotent: boolean;
  isolate: { reuse: 'never' | 'skill'; jail: 'auto' | 'required' | 'off' };
  /** Without `runtime`, the engine's default is used. */
  container: { image: string; runtime?: string };
  /** Present if the operator set `container`, even to its default. Calls then never run natively instead. */
  isContainerConfigured?: true;
  /** Absent unless a layer sets it. */
  native?: { mounts: string[]; overlay?: false };
  tier: Tier;
  visibility: Visibility;
}

/** The settings of one file, rule or set of grants. Each host entry records where it was written. */
export type SettingsLayer = Omit<ParsedLayer, 'network'> & {
  isContainerConfigured?: true;
  network?: Omit<NonNullable<ParsedLayer['network']>, 'allow' | 'only' | 'deny'> &
    Partial<Record<'allow' | 'only' | 'deny', HostRule[]>>;
};

/** Returns whichever of `a` and `b` comes later in `order`. */
export const maxByOrder = <Value>(order: readonly Value[], a: Value, b: Value): Value =>
  order.indexOf(a) >= order.indexOf(b) ? a : b;

function applyWorkspace({ workspace: base }: PolicySettings, { workspace: layer }: SettingsLayer) {
  if (!base && !layer?.access && !layer?.hide && !layer?.show) return undefined;
  const { access, hide, show } = base ?? DEFAULT_WORKSPACE;
  return {
    workspace: {
      access: layer?.access ?? access,
      hide: [...hide, ...(layer?.hide ?? [])],
      show: [...show, ...(layer?.show ?? [])],
    },
  };
}

/** Maps are merged, `allow`, `deny`, `hide`, `show` and `mounts` lists are concatenated, and other values in `layer` replace those in `base`. */
export function applyLayer(base: PolicySettings, layer: SettingsLayer): PolicySettings {
  const { only, allow = [], deny = [], declared, resolve, proxyResolves } = layer.network ?? {};
  const unlisted = layer.network?.unlisted ?? (only ? undefined : base.network.unlisted);
  const allowedChanges = [...(base.changes?.allow ?? []), ...(layer.changes?.allow ?? [])];
  const mounts = [...(base.native?.mounts ?? []), ...(layer.native?.mounts ?? [])];
  const isOverlayOff = (layer.native?.overlay ?? base.native?.overlay) === false;
  return {
    backend: layer.backend ?? base.backend,
    limits: { ...base.limits, ...layer.limits },
    network: {
      declared: declared ?? (only ? 'deny' : base.network.declared),
      ...(unlisted && { unlisted }),
      allow: only ?? [...base.network.allow, ...allow],
      deny: [...base.network.deny, ...deny],
      resolve: { ...base.network.resolve, ...resolve },
      proxyResolves: proxyResolves ?? base.network.proxyResolves,
    },
    env: { ...base.env, ...layer.env },
    install: layer.install ?? base.install,
    dependencies: { ...base.dependencies, ...layer.dependencies },
    commands: layer.commands ?? base.commands,
    calls: {
      allow: [...base.calls.allow, ...(layer.calls?.allow ?? [])],
      deny: [...base.calls.deny, ...(layer.calls?.deny ?? [])],
      most: layer.calls?.most ?? base.calls.most,
    },
    ...(allowedChanges.length > 0 && { changes: { allow: allowedChanges } }),
    ...applyWorkspace(base, layer),
    ...applyHandling(base, layer),
    idempotent: layer.idempotent ?? base.idempotent,
    isolate: { ...base.isolate, ...layer.isolate },
    container: { ...base.container, ...layer.container },
    ...((base.isContainerConfigured || layer.isContainerConfigured) && { isContainerConfigured: true }),
    ...((mounts.length > 0 || isOverlayOff) && { native: { mounts, ...(isOverlayOff && { overlay: false }) } }),
    tier: layer.tier ?? base.tier,
    visibility: layer.visibility ?? base.visibility,
  };
}

/**
 * Returns only those settings of `layer` that grant no more than `base` does. This is an allowlist on purpose: a key
 * that is added to the format later counts as granting more until it is listed here.
 */
export function pickNarrowing(layer: SettingsLayer, base: PolicySettings): SettingsLayer {
  /** `order` lists the values from the most restrictive to the least. */
  const unlessWider = <Value>(order: readonly Value[], value: Value | undefined, current: Value) =>
    value !== undefined && order.indexOf(value) <= order.indexOf(current) ? value : undefined;
  const omitUndefined = <Map extends object>(map: Map) =>
    Object.fromEntries(Object.entries(map).filter(([, value]) => value !== undefined)) as Map;
  const modes = ['deny', 'ask', 'allow'] as const;
  const { only, deny, declared, unlisted, proxyResolves } = layer.network ?? {};
  const { allow } = base.network;
  const loweredLimits = LIMIT_NAMES.filter((name) => (layer.limits?.[name] ?? Number.NaN) <= base.limits[name]);
  const mayChooseBackend = base.backend === 'auto' && !(layer.backend === 'native' && base.isContainerConfigured);
  return {
    backend: mayChooseBackend || base.backend === layer.backend ? layer.backend : undefined,
    limits: Object.fromEntries(loweredLimits.map((name) => [name, layer.limits?.[name]])),
    network: {
      deny,
      declared: unlessWider(modes, declared, base.network.declared),
      unlisted: unlessWider(['deny', 'ask'] as const, unlisted, base.network.unlisted ?? 'deny'),
      proxyResolves: unlessWider([false, true], proxyResolves, base.network.proxyResolves),
      // The intersection of the two lists.
      only: only && [
        ...only.filter((entry) => allow.some((allowed) => ruleCovers(allowed, entry))),
        ...allow.filter((allowed) => only.some((entry) => ruleCovers(entry, allowed) && !ruleCovers(allowed, entry))),
      ],
    },
    install: unlessWider(modes, layer.install, base.install),
    dependencies: layer.dependencies?.infer === false ? { infer: false } : undefined,
    commands: unlessWider(['deny', 'allow'] as const, layer.commands, base.commands),
    calls: {
      deny: layer.calls?.deny,
      most: (layer.calls?.most ?? 0) <= base.calls.most ? layer.calls?.most : undefined,
    },
    workspace: {
      access: unlessWider(
        ['none', 'read', 'write'] as const,
        layer.workspace?.access,
        (base.workspace ?? DEFAULT_WORKSPACE).access,
      ),
      hide: layer.workspace?.hide,
    },
    ...pickNarrowingHandling(layer, base),
    isContainerConfigured: layer.isContainerConfigured,
    idempotent: unlessWider([false, true], layer.idempotent, base.idempotent),
    isolate: omitUndefined({
      reuse: unlessWider(['never', 'skill'] as const, layer.isolate?.reuse, base.isolate.reuse),
      jail: unlessWider(['required', 'auto', 'off'] as const, layer.isolate?.jail, base.isolate.jail),
    }),
    tier: unlessWider(TIERS.toReversed(), layer.tier, base.tier),
    visibility: unlessWider(VISIBILITIES.toReversed(), layer.visibility, base.visibility),
  };
}
