/** The routes that describe the catalog: skills, their versions and reviews, and call statistics. */
import * as z from 'zod/mini';
import { requireVersion } from '../../catalog/rollout.ts';
import { invalidInput, SandboxError } from '../../errors.ts';
import { getAccess } from '../../operations/access.ts';
import { scanExecutions } from '../../operations/executions.ts';
import { findSkillDetails, listSkills, searchCatalog } from '../../operations/listing.ts';
import { getVersions } from '../../operations/releases.ts';
import { parseTime } from '../../operations/validation.ts';
import type { Review } from '../../review/report.ts';
import { labelSchema } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { foldName } from '../../skill-name.ts';
import { SkillStatsCollector, TimeSeriesCollector } from '../../store/stats.ts';
import { ROLES } from '../../store/tokens.ts';
import type { Identity } from '../auth.ts';
import { defineRoute, OPERATOR_ROLES, type RouteRequest } from '../route.ts';
import { integer, objectSchema, optional, skill, skillName } from '../schemas.ts';

const MAX_CACHED_REVIEWS = 100;

/** The `caller` role learns neither a skill's path on the host nor its rollout. */
function hideFromCaller({ role }: Identity, skill: Partial<Record<'source' | 'canary' | 'digest', unknown>>) {
  const { source, canary, digest, ...rest } = skill;
  return role === 'caller' ? rest : skill;
}

async function findSkill({ services }: Runtime, { role, only, name: caller }: Identity, name: string) {
  const found = await findSkillDetails(services, foldName(name), { only, caller, all: role !== 'caller' });
  if (found) return found;
  throw new SandboxError('NOT_FOUND', `There is no skill ${name} in the catalog.`, 'See GET /v1/skills.');
}

const versionQuery = { version: optional('A stored version, or its digest. Default: the active one.', labelSchema) };

/** An added skill's versions are stored under its own name, even while it is listed as `added:NAME`. */
async function findStoredName(runtime: Runtime, identity: Identity, typed: string): Promise<string> {
  const { name } = await findSkill(runtime, identity, typed);
  const entry = (await runtime.services.catalog.contents(false)).entries.get(name);
  return entry?.kind === 'added' ? entry.ownName : name;
}

/** Names a stored version by its digest, because a bare name could select the canary. */
async function findVersion({ runtime, identity, params, query }: RouteRequest<{ name: string }, { version?: string }>) {
  const { store } = runtime.services;
  const name = await findStoredName(runtime, identity, params.name);
  const digest = query.version
    ? requireVersion(store, name, query.version).digest
    : store.versions.getRelease(name)?.active;
  return { name, target: digest ? `${name}@${digest}` : name };
}

const brokenSkill = z.looseObject({ name: z.string(), status: z.literal('broken'), problem: objectSchema });

/** Keyed by name and digest, oldest first. Reviews run one at a time, because each starts a process. */
const reviewCache = new Map<string, Promise<Review>>();

async function getReview(runtime: Runtime, { name, target }: { name: string; target: string }): Promise<Review> {
  const options = { byName: true, signal: new AbortController().signal };
  const key = `${name} ${(await runtime.inspect(target, options)).skill.digest}`;
  async function runReview() {
    const { reviewSkill } = await import('../../review/review.ts');
    return (await reviewSkill(target, { runtime, mode: 'static', options })).review;
  }
  const review = reviewCache.get(key) ?? Promise.allSettled(reviewCache.values()).then(runReview);
  reviewCache.set(key, review);
  // A folder's dot-files and its plugin can change while its digest stays the same. A stored version has neither.
  const forget = () => reviewCache.delete(key);
  review.then(target === name ? forget : undefined, forget);
  for (const old of [...reviewCache.keys()].slice(0, -MAX_CACHED_REVIEWS)) reviewCache.delete(old);
  return review;
}

export const SKILL_ROUTES = [
  defineRoute('GET', '/v1/me', {
    summary: 'Get the name, role and scope of your token.',
    roles: ROLES,
    responses: { 200: z.object({ name: z.string(), role: z.enum(ROLES), only: z.nullable(z.array(z.string())) }) },
    handle: ({ identity: { name, role, only = null } }) => ({ name, role, only }),
  }),
  defineRoute('GET', '/v1/skills', {
    summary: 'List or search the skills that you can see.',
    roles: ROLES,
    query: {
      q: optional('Words to search for.', z.string()),
      namespace: optional('Only skills in this namespace: orders includes orders.status.', labelSchema),
      all: optional('Include hidden, disabled and unhealthy skills (not for callers).', z.enum(['true', 'false'])),
      offset: optional('The number of skills to skip, to get the next page.', integer(0, 100_000)),
      limit: optional('The maximum number of skills. Default: all, or 50 in a search.', integer(1, 100_000)),
    },
    responses: { 200: z.object({ skills: z.array(skill), problems: z.array(objectSchema), hasMore: z.boolean() }) },
    async handle({ runtime: { services }, identity, query: { q, namespace, all, offset = 0, limit } }) {
      const isOperator = identity.role !== 'caller';
      const view = { namespace, only: identity.only, caller: identity.name, all: isOperator && all === 'true' };
      const end = offset + (limit ?? (q?.trim() ? 50 : Infinity));
      const { skills, problems } = q?.trim()
        ? await searchCatalog(services, q, { ...view, limit: end + 1 })
        : await listSkills(services, view);
      return {
        skills: skills.slice(offset, end).map((found) => hideFromCaller(identity, found)),
        problems: isOperator ? problems : [],
        hasMore: skills.length > end,
      };
    },
  }),
  defineRoute('GET', '/v1/skipped-skills', {
    summary:
      "List the skills' folders that the catalog leaves out, each with the reason. Empty for a token with a scope.",
    roles: OPERATOR_ROLES,
    responses: { 200: z.object({ skipped: z.array(z.object({ path: z.string(), reason: z.string() })) }) },
    // A skipped skill has no name that a scope could be checked against.
    handle: async ({ runtime, identity }) => ({
      skipped: identity.only ? [] : await runtime.services.catalog.listSkipped(),
    }),
  }),
  defineRoute('GET', '/v1/skills/{name}', {
    summary: "Get a skill's description, status and schemas.",
    roles: ROLES,
    params: { name: skillName },
    responses: { 200: z.union([skill, brokenSkill]) },
    handle: async ({ runtime, identity, params }) =>
      hideFromCaller(identity, await findSkill(runtime, identity, params.name)),
  }),
  defineRoute('GET', '/v1/skills/{name}/versions', {
    summary: "List a skill's stored versions, and the log of changes to them.",
    roles: OPERATOR_ROLES,
    params: { name: skillName },
    responses: { 200: objectSchema },
    handle: async ({ runtime, identity, params }) =>
      getVersions(runtime.services, await findStoredName(runtime, identity, params.name)),
  }),
  defineRoute('GET', '/v1/skills/{name}/review', {
    summary: 'Get a static review of one version of a skill. The skill is not run.',
    roles: OPERATOR_ROLES,
    params: { name: skillName },
    query: versionQuery,
    responses: { 200: objectSchema },
    handle: async (request) => getReview(request.runtime, await findVersion(request)),
  }),
  defineRoute('GET', '/v1/skills/{name}/access', {
    summary: 'Get what the policy lets one version of a skill touch.',
    roles: OPERATOR_ROLES,
    params: { name: skillName },
    query: versionQuery,
    responses: { 200: objectSchema },
    handle: async (request) => getAccess(request.runtime, (await findVersion(request)).target),
  }),
  defineRoute('GET', '/v1/stats', {
    summary: 'Get call counts, success rates, latency and denials, for each skill and version and over time.',
    roles: OPERATOR_ROLES,
    query: {
      skill: optional('Only calls of this skill.', labelSchema),
      since: optional('An ISO 8601 time, or a duration before now. Default: 24h.', labelSchema),
      periods: optional('How many equal periods to divide that time into. Default: 24.', integer(1, 1000)),
    },
    responses: { 200: z.object({ skills: z.array(objectSchema), periods: z.array(objectSchema) }) },
    async handle({ runtime, identity, query: { skill, since = '24h', periods = 24 } }) {
      const from = parseTime(since);
      if (from > Date.now()) throw invalidInput(`\`since\` is in the future (got "${since}").`, 'Try ?since=24h.');
      const bySkill = new SkillStatsCollector();
      const overTime = new TimeSeriesCollector(from, Date.now(), periods);
      await scanExecutions(runtime, { skill, since: new Date(from) }, (call) => {
        if (identity.covers(call.skill ?? '')) for (const collector of [bySkill, overTime]) collector.add(call);
      });
      return { skills: bySkill.stats(), periods: overTime.stats() };
    },
  }),
];
