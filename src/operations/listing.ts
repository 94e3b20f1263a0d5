/** Lists and searches the catalog, giving each skill a status from the policy, operators' actions and its health. */
import * as z from 'zod/mini';
import type { CatalogContents } from '../catalog/catalog.ts';
import type { CatalogEntry, CatalogProblem } from '../catalog/entry.ts';
import { invalidInput } from '../errors.ts';
import { parseJson } from '../json.ts';
import { type EffectivePolicy, listNames, resolvePolicy } from '../policy/effective.ts';
import type { Tier } from '../policy/settings.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import { isInScope } from '../runtime/resolve.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { foldName, toShortName } from '../skill-name.ts';
import { createProblemFinder } from './broken-skills.ts';
import { limitSchema } from './validation.ts';

export interface ListedSkill {
  /** Qualified, as in `vendor:pdf`, if several skills have the name. */
  name: string;
  version: string | null;
  /** The version that gets `share` percent of the calls, during a rollout. */
  canary: { version: string | null; digest: string; share: number } | null;
  description: string;
  /** The manifest's `when_to_use`, or ''. */
  whenToUse: string;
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

/** A broken skill is never in `skills`. */
export interface Listing {
  skills: ListedSkill[];
  problems: CatalogProblem[];
}

/** One skill, as an operator sees it. A broken one has the other fields only if its manifest can be read. */
export type SkillDetails =
  | (ListedSkill & { digest: string | null; problem?: undefined })
  | (Partial<Omit<ListedSkill, 'status'>> & { name: string; status: 'broken'; problem: CatalogProblem });

type SearchOptions = ListOptions & { limit?: number };
type SkillStatus = Pick<ListedSkill, 'status' | 'reason'>;

const listOptionsShape = { namespace: labelSchema, only: z.array(labelSchema), all: z.boolean(), caller: labelSchema };

/** One caller's failures may be that caller's fault, so a skill is unlisted only if this many callers see it fail. */
const MIN_FAILING_CALLERS = 2;
const MAX_NAMED_CALLERS = 5;
export const DEFAULT_SEARCH_LIMIT = 10;

/** Computing a digest reads all of a skill's files, so it is skipped unless some policy rule matches by digest. */
export async function toPolicySubject({ policy, catalog }: RuntimeServices, entry: CatalogEntry) {
  const digest = policy.rules.some((rule) => rule.digest) ? await catalog.getDigest(entry) : '';
  return { ...entry, digest, parentDigests: await catalog.getParentDigests(entry, policy) };
}

export const resolveEntryPolicy = async (services: RuntimeServices, entry: CatalogEntry): Promise<EffectivePolicy> =>
  resolvePolicy(services.policy, await toPolicySubject(services, entry));

/** Returns a function that describes a catalog entry, or returns undefined if the options exclude the entry. */
function createDescriber(services: RuntimeServices, { only, all, caller }: ListOptions) {
  const { versions, health } = services.store;
  const [disabled, withOutage] = [versions.disabledNames(), health.namesOutOfService()];
  const findProblem = createProblemFinder(services);

  function findCanary({ ownName: name, kind }: CatalogEntry): ListedSkill['canary'] {
    const { canary: digest, share } = (kind === 'added' && versions.getRelease(name)) || {};
    return digest ? { version: versions.get(name, digest)?.version ?? null, digest, share: Number(share) } : null;
  }

  async function findStatus(entry: CatalogEntry, policy: EffectivePolicy): Promise<SkillStatus> {
    const { name } = entry;
    const disabledName = disabled.size > 0 && listNames(entry).find((each) => disabled.has(each));
    if (disabledName) {
      const { by, at, note } = versions.changes(disabledName).findLast(({ action }) => action === 'disable') ?? {};
      return {
        status: 'disabled',
        reason: `${by} disabled ${disabledName === name ? 'it' : disabledName} at ${at}${note ? `: ${note}` : ''}`,
      };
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

  return async (entry: CatalogEntry): Promise<{ skill: ListedSkill; problem?: CatalogProblem } | undefined> => {
    const { name, version, description, owner, kind, hasEntry } = entry;
    if (!isInScope(only, name)) return undefined;
    const policy = await resolveEntryPolicy(services, entry);
    const status = await findStatus(entry, policy);
    if (!all && status.status !== 'visible') return undefined;
    const usage = { whenToUse: entry.whenToUse, triggers: [...entry.triggers], doNotUseWhen: [...entry.doNotUseWhen] };
    const schemas = { parameters: parseJson(entry.parameters ?? 'null'), returns: parseJson(entry.returns ?? 'null') };
    const [tier, source] = [policy.tier, entry.sources[0]];
    const about = { name, version, canary: findCanary(entry), description, ...usage, owner };
    const skill = { ...about, tier, ...status, kind, source, hasEntry, ...schemas };
    return { skill, problem: await findProblem(entry, policy) };
  };
}

/** Accepts `orders`, `orders.` and `orders.*`. */
const normalizeNamespace = (raw: string | undefined) => raw && foldName(raw.trim()).replace(/\.\*?$/, '');

/** Describes the named skills in order, until `limit` of them work. `known` are the problems that the scan found. */
async function collect(
  services: RuntimeServices,
  { entries, problems: known }: CatalogContents,
  names: Iterable<string>,
  { limit = Infinity, ...options }: SearchOptions,
): Promise<Listing> {
  const namespace = normalizeNamespace(options.namespace);
  const isWanted = (name: string) => !namespace || toShortName(name).startsWith(`${namespace}.`);
  const describe = createDescriber(services, options);
  const skills: ListedSkill[] = [];
  const problems = known.filter(({ name }) => isWanted(name) && isInScope(options.only, name));
  for (const name of names) {
    const entry = entries.get(name);
    const found = entry && isWanted(name) && (await describe(entry));
    if (!found) continue;
    if (found.problem) problems.push(found.problem);
    else if (skills.push(found.skill) >= limit) break;
  }
  return { skills, problems: structuredClone(problems) };
}

export async function listSkills(services: RuntimeServices, options: ListOptions = {}): Promise<Listing> {
  validateOptions(listOptionsShape, options, 'list(options)');
  const contents = await services.catalog.contents();
  return collect(services, contents, contents.entries.keys(), options);
}

/** For an operator. A skipped skill has no name to filter by, so a filtered listing has none. */
export async function listCatalog(services: RuntimeServices, options: ListOptions = {}) {
  const listing = await listSkills(services, options);
  return { ...listing, skipped: options.namespace || options.only ? [] : await services.catalog.listSkipped() };
}

/** A skill whose manifest cannot be read is not indexed, so it matches if its name contains a word of the query. */
export async function searchCatalog(services: RuntimeServices, query: string, options: SearchOptions) {
  validateOptions({ ...listOptionsShape, limit: limitSchema }, options, 'search(query, options)');
  if (typeof query !== 'string') throw invalidInput('The query must be a string.', 'Call search(query, options).');
  const { contents, names } = await services.catalog.search(query, normalizeNamespace(options.namespace));
  const words = foldName(query).trim().split(/\s+/, 32);
  const problems = contents.problems.filter(({ name }) => words.some((word) => name.includes(word)));
  const { limit = DEFAULT_SEARCH_LIMIT } = options;
  return collect(services, { ...contents, problems }, names, { ...options, limit });
}

export const searchSkills = async (services: RuntimeServices, query: string, options: SearchOptions = {}) =>
  (await searchCatalog(services, query, options)).skills;

/** Without `all`, a broken skill is not found. */
export async function findSkillDetails(
  services: RuntimeServices,
  name: string,
  options: ListOptions,
): Promise<SkillDetails | undefined> {
  const { entries, problems } = await services.catalog.contents();
  const known = problems.find((each) => each.name === name);
  const [aliased, other] =
    known || entries.has(name) ? [] : entries.values().filter(({ aliases }) => aliases.includes(name));
  const entry = entries.get(name) ?? (other ? undefined : aliased);
  const found = entry && (await createDescriber(services, options)(entry));
  if (found && !found.problem)
    return { ...found.skill, digest: (options.all && (await services.catalog.getDigest(entry))) || null };
  const problem = entry ? found?.problem : known;
  if (!problem || !options.all || !isInScope(options.only, name)) return undefined;
  return { ...found?.skill, name, status: 'broken', reason: problem.message, problem };
}
