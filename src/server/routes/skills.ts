/** The routes that describe the catalog: skills, their versions and reviews, and call statistics. */
import * as z from 'zod/mini';
import { SandboxError } from '../../errors.ts';
import { scanExecutions } from '../../operations/executions.ts';
import { findListedSkill, type ListedSkill, listSkills, searchSkills } from '../../operations/listing.ts';
import { getVersions } from '../../operations/releases.ts';
import { parseTime } from '../../operations/validation.ts';
import type { Review } from '../../review/report.ts';
import { labelSchema } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { SkillStatsCollector, TimeSeriesCollector } from '../../store/stats.ts';
import { ROLES } from '../../store/tokens.ts';
import type { Identity } from '../auth.ts';
import { defineRoute, OPERATOR_ROLES } from '../route.ts';
import { anObject, optionalField, optionalInteger, skill, skillName } from '../schemas.ts';

const MAX_CACHED_REVIEWS = 100;

/** A skill's path on the host is hidden from the `caller` role. */
const hideSourceFromCaller = ({ role }: Identity, { source, ...rest }: ListedSkill) =>
  role === 'caller' ? rest : { ...rest, source };

async function findSkill(
  { services: host }: Runtime,
  { role, only, name: caller }: Identity,
  name: string,
): Promise<ListedSkill> {
  const found = await findListedSkill(host, name.toLowerCase(), { only, caller, all: role !== 'caller' });
  if (found) return found;
  throw new SandboxError('NOT_FOUND', `There is no skill ${name} in the catalog.`, 'See GET /v1/skills.');
}

/** Keyed by name and digest, oldest first. Reviews run one at a time, because each starts a process. */
const reviewCache = new Map<string, Promise<Review>>();

async function getReview(runtime: Runtime, name: string): Promise<Review> {
  const active = runtime.services.store.versions.getRelease(name)?.active;
  const [target, options] = [
    active ? `${name}@${active}` : name,
    { byName: true, signal: new AbortController().signal },
  ];
  const key = `${name} ${(await runtime.inspect(target, options)).skill.digest}`;
  const make = async () =>
    (await (await import('../../review/review.ts')).reviewSkill(target, { runtime, mode: 'static', options })).review;
  const review = reviewCache.get(key) ?? Promise.allSettled(reviewCache.values()).then(make);
  reviewCache.set(key, review);
  review.catch(() => reviewCache.delete(key));
  for (const old of [...reviewCache.keys()].slice(0, -MAX_CACHED_REVIEWS)) reviewCache.delete(old);
  return review;
}

export const SKILL_ROUTES = [
  defineRoute({
    method: 'GET',
    path: '/v1/me',
    summary: 'Say whose token this is.',
    roles: ROLES,
    responses: { 200: z.object({ name: z.string(), role: z.enum(ROLES), only: z.nullable(z.array(z.string())) }) },
    handle: ({ identity: { name, role, only = null } }) => ({ name, role, only }),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/skills',
    summary: 'List or search the skills that you can see.',
    roles: ROLES,
    query: {
      q: optionalField('Words to search for.', z.string()),
      namespace: z.optional(labelSchema),
      all: optionalField(
        'Also those that are hidden, disabled or unhealthy. Not for the role caller.',
        z.enum(['true', 'false']),
      ),
      limit: optionalInteger(100_000),
    },
    responses: { 200: z.object({ skills: z.array(skill), problems: z.array(anObject) }) },
    async handle({ runtime: { services: host }, identity, query: { q, namespace, all, limit } }) {
      const isOperator = identity.role !== 'caller';
      const view = { namespace, only: identity.only, caller: identity.name, all: isOperator && all === 'true' };
      const { skills, problems } = q?.trim()
        ? { skills: await searchSkills(host, q, { ...view, limit: limit ?? 50 }), problems: [] }
        : await listSkills(host, view);
      return {
        skills: skills.slice(0, limit).map((one) => hideSourceFromCaller(identity, one)),
        problems: isOperator ? problems : [],
      };
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/skills/{name}',
    summary: 'Describe a skill.',
    roles: ROLES,
    params: { name: skillName },
    responses: { 200: skill },
    handle: async ({ runtime, identity, params }) =>
      hideSourceFromCaller(identity, await findSkill(runtime, identity, params.name)),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/skills/{name}/versions',
    summary: "List a skill's stored versions, and who changed what when.",
    roles: OPERATOR_ROLES,
    params: { name: skillName },
    responses: { 200: anObject },
    handle: async ({ runtime, identity, params }) =>
      getVersions(runtime.services, (await findSkill(runtime, identity, params.name)).name),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/skills/{name}/review',
    summary: 'Get the static review of the version that is active. Nothing of it runs.',
    roles: OPERATOR_ROLES,
    params: { name: skillName },
    responses: { 200: anObject },
    handle: async ({ runtime, identity, params }) =>
      getReview(runtime, (await findSkill(runtime, identity, params.name)).name),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/stats',
    summary: 'Get calls, success, latency and denials, for each skill and version, and over time.',
    roles: OPERATOR_ROLES,
    query: {
      skill: z.optional(labelSchema),
      since: optionalField('A time, or how long ago. Default: 24h.', labelSchema),
      periods: optionalInteger(1000),
    },
    responses: { 200: z.object({ skills: z.array(anObject), periods: z.array(anObject) }) },
    async handle({ runtime, identity, query: { skill, since = '24h', periods = 24 } }) {
      const from = parseTime(since);
      if (from > Date.now())
        throw new SandboxError('INVALID_INPUT', `"${since}" is in the future.`, 'Write it as in ?since=24h.');
      const [tally, overTime] = [new SkillStatsCollector(), new TimeSeriesCollector(from, Date.now(), periods)];
      await scanExecutions(runtime, { skill, since: new Date(from) }, (one) => {
        if (identity.covers(one.skill ?? '')) for (const figures of [tally, overTime]) figures.add(one);
      });
      return { skills: tally.stats(), periods: overTime.stats() };
    },
  }),
];
