/** The catalog, and how its skills fare. */
import * as z from 'zod/mini';
import { SandboxError } from '../../errors.ts';
import { scanExecutions } from '../../operations/executions.ts';
import { toTime } from '../../operations/given.ts';
import { type ListedSkill, listSkills, searchSkills, skillNamed } from '../../operations/listing.ts';
import { versionsOf } from '../../operations/releases.ts';
import type { Review } from '../../review/report.ts';
import { labelSchema } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { Periods, Tally } from '../../store/stats.ts';
import { ROLES } from '../../store/tokens.ts';
import type { Identity } from '../identity.ts';
import { OPERATORS, route } from '../route.ts';
import { about, anObject, skill, skillName, upTo } from '../schemas.ts';

const MOST_REVIEWS = 100;

/** Where a skill lies on the host is not a caller's business. */
const shownTo = ({ role }: Identity, { source, ...rest }: ListedSkill) =>
  role === 'caller' ? rest : { ...rest, source };

async function find(
  { services: host }: Runtime,
  { role, only, name: caller }: Identity,
  name: string,
): Promise<ListedSkill> {
  const found = await skillNamed(host, name.toLowerCase(), { only, caller, all: role !== 'caller' });
  if (found) return found;
  throw new SandboxError('NOT_FOUND', `There is no skill ${name} in the catalog.`, 'See GET /v1/skills.');
}

/** By name and digest, oldest first. They are made one at a time, as each starts a process. */
const reviews = new Map<string, Promise<Review>>();

async function reviewOf(runtime: Runtime, name: string): Promise<Review> {
  const active = runtime.services.store.versions.release(name)?.active;
  const [target, options] = [
    active ? `${name}@${active}` : name,
    { byName: true, signal: new AbortController().signal },
  ];
  const key = `${name} ${(await runtime.inspect(target, options)).skill.digest}`;
  const make = async () =>
    (await (await import('../../review/review.ts')).reviewSkill(target, { runtime, mode: 'static', options })).review;
  const review = reviews.get(key) ?? Promise.allSettled(reviews.values()).then(make);
  reviews.set(key, review);
  review.catch(() => reviews.delete(key));
  for (const old of [...reviews.keys()].slice(0, -MOST_REVIEWS)) reviews.delete(old);
  return review;
}

export const SKILL_ROUTES = [
  route({
    method: 'GET',
    path: '/v1/me',
    summary: 'Say whose token this is.',
    roles: ROLES,
    answers: { 200: z.object({ name: z.string(), role: z.enum(ROLES), only: z.nullable(z.array(z.string())) }) },
    handle: ({ who: { name, role, only = null } }) => ({ name, role, only }),
  }),
  route({
    method: 'GET',
    path: '/v1/skills',
    summary: 'List or search the skills that you can see.',
    roles: ROLES,
    query: {
      q: about('Words to search for.', z.string()),
      namespace: z.optional(labelSchema),
      all: about(
        'Also those that are hidden, disabled or unhealthy. Not for the role caller.',
        z.enum(['true', 'false']),
      ),
      limit: upTo(100_000),
    },
    answers: { 200: z.object({ skills: z.array(skill), problems: z.array(anObject) }) },
    async handle({ runtime: { services: host }, who, query: { q, namespace, all, limit } }) {
      const isOperator = who.role !== 'caller';
      const view = { namespace, only: who.only, caller: who.name, all: isOperator && all === 'true' };
      const { skills, problems } = q?.trim()
        ? { skills: await searchSkills(host, q, { ...view, limit: limit ?? 50 }), problems: [] }
        : await listSkills(host, view);
      return { skills: skills.slice(0, limit).map((one) => shownTo(who, one)), problems: isOperator ? problems : [] };
    },
  }),
  route({
    method: 'GET',
    path: '/v1/skills/{name}',
    summary: 'Describe a skill.',
    roles: ROLES,
    params: { name: skillName },
    answers: { 200: skill },
    handle: async ({ runtime, who, params }) => shownTo(who, await find(runtime, who, params.name)),
  }),
  route({
    method: 'GET',
    path: '/v1/skills/{name}/versions',
    summary: "List a skill's stored versions, and who changed what when.",
    roles: OPERATORS,
    params: { name: skillName },
    answers: { 200: anObject },
    handle: async ({ runtime, who, params }) =>
      versionsOf(runtime.services, (await find(runtime, who, params.name)).name),
  }),
  route({
    method: 'GET',
    path: '/v1/skills/{name}/review',
    summary: 'Get the static review of the version that is active. Nothing of it runs.',
    roles: OPERATORS,
    params: { name: skillName },
    answers: { 200: anObject },
    handle: async ({ runtime, who, params }) => reviewOf(runtime, (await find(runtime, who, params.name)).name),
  }),
  route({
    method: 'GET',
    path: '/v1/stats',
    summary: 'Get calls, success, latency and denials, for each skill and version, and over time.',
    roles: OPERATORS,
    query: {
      skill: z.optional(labelSchema),
      since: about('A time, or how long ago. Default: 24h.', labelSchema),
      periods: upTo(1000),
    },
    answers: { 200: z.object({ skills: z.array(anObject), periods: z.array(anObject) }) },
    async handle({ runtime, who, query: { skill, since = '24h', periods = 24 } }) {
      const from = toTime(since);
      if (from > Date.now())
        throw new SandboxError('INVALID_INPUT', `"${since}" is in the future.`, 'Write it as in ?since=24h.');
      const [tally, overTime] = [new Tally(), new Periods(from, Date.now(), periods)];
      await scanExecutions(runtime, { skill, since: new Date(from) }, (one) => {
        if (who.covers(one.skill ?? '')) for (const figures of [tally, overTime]) figures.add(one);
      });
      return { skills: tally.stats(), periods: overTime.stats() };
    },
  }),
];
