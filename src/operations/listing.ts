/** Lists and searches the catalog, giving each skill a status from the policy, operators' actions and its health. */
import * as z from 'zod/mini';
import type { CatalogEntry, CatalogProblem } from '../catalog/entry.ts';
import { invalidInput } from '../errors.ts';
import { parseJson } from '../json.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import type { Tier } from '../policy/settings.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import { isInScope } from '../runtime/resolve.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { limitSchema } from './validation.ts';

export interface ListedSkill {
  name: string;
  version: string | null;
  description: string;
  triggers: string[];
  doNotUseWhen: string[];
  owner: string | null;
  tier: Tier;
  status: 'visible' | 'hidden' | 'disabled' | 'unhealthy';
  /** Why the skill is not visible. With `all`, it also names the callers whose circuit breakers are open. */
  reason: string | null;
  /** Whether the skill is in a skills folder, was stored by `add`, or is a registered host function. */
  kind: CatalogEntry['kind'];
  /** The skill's path, or the source that it was added from. */
  source: string;
  /** Whether the skill has an entry script. If not, its scripts are called as `name/script`. */
  hasEntry: boolean;
  /** The JSON Schemas of the skill's input and result. */
  parameters: object | null;
  returns: object | null;
}

export interface ListOptions {
  /** Only skills in this namespace. For example, `orders` includes `orders.status`. */
  namespace?: string;
  /** Only skills whose names match one of these globs. */
  only?: string[];
  /** Include hidden, disabled and unhealthy skills. */
  all?: boolean;
  /** The caller whose circuit breakers apply. By default, `local`'s do, as do those that are open for all callers. */
  caller?: string;
}

type SkillStatus = Pick<ListedSkill, 'status' | 'reason'>;

const listOptionsShape = { namespace: labelSchema, only: z.array(labelSchema), all: z.boolean(), caller: labelSchema };

/** One caller's failures may be that caller's fault, so a skill is unlisted only if this many callers see it fail. */
const MIN_FAILING_CALLERS = 2;
const MAX_NAMED_CALLERS = 5;

/** Computing a digest reads all of a skill's files, so it is skipped unless some policy rule matches by digest. */
export async function toPolicySubject({ policy, catalog }: RuntimeServices, entry: CatalogEntry) {
  return { ...entry, digest: policy.rules.some((rule) => rule.digest) ? await catalog.getDigest(entry) : '' };
}

export const resolveEntryPolicy = async (services: RuntimeServices, entry: CatalogEntry): Promise<EffectivePolicy> =>
  resolvePolicy(services.policy, await toPolicySubject(services, entry));

/** Returns a function that describes a catalog entry, or returns undefined if the options exclude the entry. */
function createDescriber(services: RuntimeServices, { only, all, caller }: ListOptions) {
  const { versions, health } = services.store;
  const [disabled, withOutage] = [versions.disabledNames(), health.namesOutOfService()];

  async function findStatus(entry: CatalogEntry, policy: EffectivePolicy): Promise<SkillStatus> {
    const { name } = entry;
    if (disabled.has(name)) {
      const { by, at, note } = versions.changes(name).findLast(({ action }) => action === 'disable') ?? {};
      return { status: 'disabled', reason: `${by} disabled it at ${at}${note ? `: ${note}` : ''}` };
    }
    if (policy.approval === 'deny') return { status: 'disabled', reason: `the policy denies the tier ${policy.tier}` };
    if (policy.visibility !== 'visible')
      return { status: policy.visibility, reason: "set by the policy or the skill's manifest" };
    const isWatched = policy.breaker !== 'off' || policy.health !== 'off';
    if (!isWatched || !withOutage.has(name)) return { status: 'visible', reason: null };
    const version = { name, digest: await services.catalog.getDigest(entry) };
    const outage = health.findOutage(version, caller ?? 'local');
    if (outage) return { status: 'unhealthy', reason: outage.reason };
    // Only operators see other callers' failures, which never remove a skill from a caller's list.
    const open = all || caller === undefined ? health.openBreakers(version) : [];
    if (open.length === 0) return { status: 'visible', reason: null };
    const named = open.slice(0, MAX_NAMED_CALLERS).map((breaker) => breaker.caller);
    const reason = `its breaker is open for ${named.join(', ')}${open.length > named.length ? ' and others' : ''}`;
    return open.filter(({ worksForOthers }) => !worksForOthers).length >= (all ? 1 : MIN_FAILING_CALLERS)
      ? { status: 'unhealthy', reason: `${reason}, and no call has succeeded since` }
      : { status: 'visible', reason: all ? reason : null };
  }

  return async (entry: CatalogEntry): Promise<ListedSkill | undefined> => {
    const { name, version, description, owner, kind, hasEntry } = entry;
    if (!isInScope(only, name)) return undefined;
    const policy = await resolveEntryPolicy(services, entry);
    const status = await findStatus(entry, policy);
    if (!all && status.status !== 'visible') return undefined;
    const usage = { triggers: [...entry.triggers], doNotUseWhen: [...entry.doNotUseWhen] };
    const schemas = { parameters: parseJson(entry.parameters ?? 'null'), returns: parseJson(entry.returns ?? 'null') };
    const [tier, source] = [policy.tier, entry.sources[0]];
    return { name, version, description, ...usage, owner, tier, ...status, kind, source, hasEntry, ...schemas };
  };
}

/** Accepts `orders`, `orders.` and `orders.*`. */
const normalizeNamespace = (raw: string | undefined) =>
  raw
    ?.trim()
    .toLowerCase()
    .replace(/\.\*?$/, '');

export async function listSkills(
  services: RuntimeServices,
  options: ListOptions = {},
): Promise<{ skills: ListedSkill[]; problems: CatalogProblem[] }> {
  validateOptions(listOptionsShape, options, 'list(options)');
  const namespace = normalizeNamespace(options.namespace);
  const isWanted = (name: string) => namespace === undefined || name.startsWith(`${namespace}.`);
  const { entries, problems } = await services.catalog.contents();
  const describe = createDescriber(services, options);
  const skills: ListedSkill[] = [];
  for (const entry of entries.values()) {
    const skill = isWanted(entry.name) && (await describe(entry));
    if (skill) skills.push(skill);
  }
  const relevant = problems.filter(({ name }) => isWanted(name) && isInScope(options.only, name));
  return { skills, problems: structuredClone(relevant) };
}

export async function searchSkills(
  services: RuntimeServices,
  query: string,
  options: ListOptions & { limit?: number } = {},
): Promise<ListedSkill[]> {
  validateOptions({ ...listOptionsShape, limit: limitSchema }, options, 'search(query, options)');
  if (typeof query !== 'string') throw invalidInput('The query must be a string.', 'Call search(query, options).');
  const { contents, names } = await services.catalog.search(query, normalizeNamespace(options.namespace));
  const describe = createDescriber(services, options);
  const found: ListedSkill[] = [];
  for (const name of names) {
    const entry = contents.entries.get(name);
    const skill = entry && (await describe(entry));
    if (skill && found.push(skill) >= (options.limit ?? 10)) break;
  }
  return found;
}

export async function findListedSkill(services: RuntimeServices, name: string, options: ListOptions) {
  const entry = (await services.catalog.contents()).entries.get(name);
  return entry && createDescriber(services, options)(entry);
}
