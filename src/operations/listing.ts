/** The catalog as someone sees it: each skill with what the policy, the operators and its health make of it. */

import * as z from 'zod/mini';
import type { Entry, Problem } from '../catalog/entry.ts';
import { SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import type { Tier } from '../policy/settings.ts';
import type { Host } from '../runtime/execution.ts';
import { isInScope } from '../runtime/find.ts';
import { label, requireShape } from '../runtime/options.ts';
import { limit } from './given.ts';

export interface ListedSkill {
  name: string;
  version: string | null;
  description: string;
  triggers: string[];
  doNotUseWhen: string[];
  owner: string | null;
  tier: Tier;
  status: 'visible' | 'hidden' | 'disabled' | 'unhealthy';
  /** Why it is not visible. */
  reason: string | null;
  /** Whether it lies in a skills folder, was added, or is a function of the host's. */
  kind: Entry['kind'];
  /** Where it lies, or was added from. */
  source: string;
  /** Without an entry it is instructions, and scripts that are called as `name/script`. */
  hasEntry: boolean;
  /** JSON Schemas. */
  parameters: object | null;
  returns: object | null;
}

export interface ListOptions {
  /** `orders` covers `orders.status`. */
  namespace?: string;
  /** Globs over names. */
  only?: string[];
  /** Also the skills that are not visible. */
  all?: boolean;
}

const shape = { namespace: label, only: z.array(label), all: z.boolean() };

export async function policyOf(host: Host, entry: Entry): Promise<EffectivePolicy> {
  const digest = host.policy.rules.some((rule) => rule.digest) ? await host.catalog.digestOf(entry) : '';
  return resolvePolicy(host.policy, { ...entry, digest });
}

/** Returns a function that describes an entry, or gives undefined for one that these options leave out. */
function describer(host: Host, { only, all }: ListOptions): (entry: Entry) => Promise<ListedSkill | undefined> {
  const { versions, health } = host.store;
  const [disabled, out] = [versions.disabledNames(), health.namesOut()];

  async function statusOf(entry: Entry, policy: EffectivePolicy): Promise<Pick<ListedSkill, 'status' | 'reason'>> {
    const { name } = entry;
    if (disabled.has(name)) {
      const { by, at, note } = versions.changes(name).findLast(({ action }) => action === 'disable') ?? {};
      return { status: 'disabled', reason: `${by} disabled it at ${at}${note ? `: ${note}` : ''}` };
    }
    if (policy.approval === 'deny') return { status: 'disabled', reason: `the policy refuses the tier ${policy.tier}` };
    if (policy.visibility !== 'visible')
      return { status: policy.visibility, reason: 'the policy or its manifest says so' };
    const isWatched = policy.breaker !== 'off' || policy.health !== 'off';
    const vitals =
      isWatched && out.has(name) ? health.of({ name, digest: await host.catalog.digestOf(entry) }) : undefined;
    return vitals && Number(vitals.outUntil) > Date.now()
      ? { status: 'unhealthy', reason: vitals.reason }
      : { status: 'visible', reason: null };
  }

  return async (entry) => {
    const { name, version, description, triggers, doNotUseWhen, owner, kind, hasEntry } = entry;
    if (!isInScope(only, name)) return undefined;
    const policy = await policyOf(host, entry);
    const status = await statusOf(entry, policy);
    if (!all && status.status !== 'visible') return undefined;
    return {
      ...{ name, version, description, triggers: [...triggers], doNotUseWhen: [...doNotUseWhen], owner },
      ...{ tier: policy.tier, ...status, kind, source: entry.sources[0], hasEntry },
      parameters: parseJson(entry.parameters ?? 'null'),
      returns: parseJson(entry.returns ?? 'null'),
    };
  };
}

const toNamespace = (written: string | undefined) =>
  written
    ?.trim()
    .toLowerCase()
    .replace(/\.\*?$/, '');

export async function listSkills(
  host: Host,
  options: ListOptions = {},
): Promise<{ skills: ListedSkill[]; problems: Problem[] }> {
  requireShape(shape, options, 'list(options)');
  const namespace = toNamespace(options.namespace);
  const isWanted = (name: string) => namespace === undefined || name.startsWith(`${namespace}.`);
  const { entries, problems } = await host.catalog.contents();
  const describe = describer(host, options);
  const skills: ListedSkill[] = [];
  for (const entry of entries.values()) {
    const skill = isWanted(entry.name) && (await describe(entry));
    if (skill) skills.push(skill);
  }
  return {
    skills,
    problems: structuredClone(problems.filter(({ name }) => isWanted(name) && isInScope(options.only, name))),
  };
}

export async function searchSkills(
  host: Host,
  query: string,
  options: ListOptions & { limit?: number } = {},
): Promise<ListedSkill[]> {
  requireShape({ ...shape, limit }, options, 'search(query, options)');
  if (typeof query !== 'string')
    throw new SandboxError('INVALID_INPUT', 'The query must be text.', 'Call search(query, options).');
  const { contents, names } = await host.catalog.search(query, toNamespace(options.namespace));
  const describe = describer(host, options);
  const found: ListedSkill[] = [];
  for (const name of names) {
    const entry = contents.entries.get(name);
    const skill = entry && (await describe(entry));
    if (skill && found.push(skill) >= (options.limit ?? 10)) break;
  }
  return found;
}

export async function skillNamed(host: Host, name: string, options: ListOptions): Promise<ListedSkill | undefined> {
  const entry = (await host.catalog.contents()).entries.get(name);
  return entry && describer(host, options)(entry);
}
