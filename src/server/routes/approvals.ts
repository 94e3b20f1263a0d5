/** The approval queue. */
import * as z from 'zod/mini';
import { type Approval, approvalsOf } from '../../operations/approvals.ts';
import { noSuch } from '../../operations/given.ts';
import { labelSchema } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { APPROVAL_STATES } from '../../store/approvals.ts';
import { ROLES } from '../../store/tokens.ts';
import { Refusal } from '../answers.ts';
import type { Identity } from '../identity.ts';
import { OPERATORS, route } from '../route.ts';
import { approval, id, upTo } from '../schemas.ts';

/** A caller sees its own, but not those of the skills that its skills call, which may be hidden. */
const canSee = ({ name, role, covers }: Identity, { skill, caller, via }: Approval) =>
  covers(skill) && (role !== 'caller' || (caller === name && via === null));

async function find({ services: host }: Runtime, who: Identity, id: string): Promise<Approval> {
  const found = await approvalsOf(host.store).show(id);
  if (canSee(who, found)) return found;
  throw noSuch('approval', found.id);
}

const answer = (verb: 'approve' | 'deny', summary: string) =>
  route({
    method: 'POST',
    path: `/v1/approvals/{id}/${verb}`,
    summary,
    roles: OPERATORS,
    params: { id },
    body: { reason: z.optional(labelSchema) },
    answers: { 200: approval },
    async handle({ runtime, who, params, body: { reason } }) {
      const { id } = await find(runtime, who, params.id);
      return approvalsOf(runtime.services.store)
        [verb](id, { by: who.name, roles: [who.role], reason })
        .catch((error) => {
          // It has been answered already, or has expired.
          throw error.code === 'APPROVAL_DENIED' ? new Refusal(409, error.code, error.message, error.hint) : error;
        });
    },
  });

export const APPROVAL_ROUTES = [
  route({
    method: 'GET',
    path: '/v1/approvals',
    summary: 'List the requests that are pending, newest first. A caller sees only its own.',
    roles: ROLES,
    query: { state: z.optional(z.enum([...APPROVAL_STATES, 'all'])), before: z.optional(id), limit: upTo(1000) },
    answers: { 200: z.object({ approvals: z.array(approval) }) },
    async handle({ runtime, who, query }) {
      const caller = who.role === 'caller' ? who.name : undefined;
      const all = await approvalsOf(runtime.services.store).list({ ...query, caller, only: who.only });
      return { approvals: all.filter((one) => canSee(who, one)) };
    },
  }),
  route({
    method: 'GET',
    path: '/v1/approvals/{id}',
    summary: 'Show exactly what would run, and with what access.',
    roles: ROLES,
    params: { id },
    answers: { 200: approval },
    handle: ({ runtime, who, params }) => find(runtime, who, params.id),
  }),
  answer('approve', "Let another's call run once. A dangerous one takes two people."),
  answer('deny', 'Refuse a call, or take back a yes that is unused.'),
];
