/** The routes that list, show, approve and deny approval requests. */
import * as z from 'zod/mini';
import { type Approval, createApprovalOperations } from '../../operations/approvals.ts';
import { notFound } from '../../operations/validation.ts';
import { labelSchema } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { APPROVAL_STATES } from '../../store/approvals.ts';
import { ROLES } from '../../store/tokens.ts';
import type { Identity } from '../auth.ts';
import { HttpError } from '../responses.ts';
import { defineRoute, OPERATOR_ROLES } from '../route.ts';
import { approval, id, optionalInteger } from '../schemas.ts';

/** The `caller` role sees only its own requests, and not those of nested calls, which may reveal hidden skills. */
const canSeeApproval = ({ name, role, covers }: Identity, { skill, caller, via }: Approval) =>
  covers(skill) && (role !== 'caller' || (caller === name && via === null));

async function findApproval({ services: host }: Runtime, identity: Identity, id: string): Promise<Approval> {
  const found = await createApprovalOperations(host.store).show(id);
  if (canSeeApproval(identity, found)) return found;
  throw notFound('approval', found.id);
}

const decisionRoute = (verb: 'approve' | 'deny', summary: string) =>
  defineRoute({
    method: 'POST',
    path: `/v1/approvals/{id}/${verb}`,
    summary,
    roles: OPERATOR_ROLES,
    params: { id },
    body: { reason: z.optional(labelSchema) },
    responses: { 200: approval },
    async handle({ runtime, identity, params, body: { reason } }) {
      const { id } = await findApproval(runtime, identity, params.id);
      return createApprovalOperations(runtime.services.store)
        [verb](id, { by: identity.name, roles: [identity.role], reason })
        .catch((error) => {
          // The request was already answered or has expired, which is a conflict and not a lack of permission.
          throw error.code === 'APPROVAL_DENIED' ? new HttpError(409, error.code, error.message, error.hint) : error;
        });
    },
  });

export const APPROVAL_ROUTES = [
  defineRoute({
    method: 'GET',
    path: '/v1/approvals',
    summary: 'List the requests that are pending, newest first. A caller sees only its own.',
    roles: ROLES,
    query: {
      state: z.optional(z.enum([...APPROVAL_STATES, 'all'])),
      before: z.optional(id),
      limit: optionalInteger(1000),
    },
    responses: { 200: z.object({ approvals: z.array(approval) }) },
    async handle({ runtime, identity, query }) {
      const caller = identity.role === 'caller' ? identity.name : undefined;
      const all = await createApprovalOperations(runtime.services.store).list({
        ...query,
        caller,
        only: identity.only,
      });
      return { approvals: all.filter((request) => canSeeApproval(identity, request)) };
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/approvals/{id}',
    summary: 'Show exactly what would run, and with what access.',
    roles: ROLES,
    params: { id },
    responses: { 200: approval },
    handle: ({ runtime, identity, params }) => findApproval(runtime, identity, params.id),
  }),
  decisionRoute('approve', "Let another's call run once. A dangerous one takes two people."),
  decisionRoute('deny', 'Refuse a call, or take back a yes that is unused.'),
];
