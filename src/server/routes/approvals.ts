/** The routes that list, show, approve and deny approval requests, and that list and revoke remembered grants. */
import * as z from 'zod/mini';
import { type Approval, type ApprovalFilter, type Approvals, unknownGrantError } from '../../operations/approvals.ts';
import { notFound, reasonSchema } from '../../operations/validation.ts';
import { APPROVAL_STATES } from '../../store/approvals.ts';
import { ROLES } from '../../store/tokens.ts';
import type { Identity } from '../auth.ts';
import { HttpError } from '../responses.ts';
import { defineRoute, OPERATOR_ROLES } from '../route.ts';
import { approval, grant, id, integer, optional } from '../schemas.ts';

const DEFAULT_LIMIT = 100;

/** The `caller` role sees only its own requests, and not those of nested calls, which may reveal hidden skills. */
const canSeeApproval = ({ name, role, covers }: Identity, { skill, caller, via }: Approval) =>
  covers(skill) && (role !== 'caller' || (caller === name && via === null));

async function findApproval(approvals: Approvals, identity: Identity, id: string): Promise<Approval> {
  const found = await approvals.show(id);
  if (canSeeApproval(identity, found)) return found;
  throw notFound('approval', found.id);
}

const reason = optional('A reason to record with the decision.', reasonSchema);
const always = optional('For the kind `host`: allow the host in all later calls of this version too.', z.boolean());

const decisionRoute = (verb: 'approve' | 'deny', summary: string) =>
  defineRoute('POST', `/v1/approvals/{id}/${verb}`, {
    summary,
    roles: OPERATOR_ROLES,
    params: { id },
    body: { reason, ...(verb === 'approve' && { always }) } as { reason: typeof reason; always: typeof always },
    responses: { 200: approval },
    async handle({ approvals, identity, params, body }) {
      const { id } = await findApproval(approvals, identity, params.id);
      return approvals[verb](id, { ...body, by: identity.name, roles: [identity.role] }).catch((error) => {
        // The request was already answered or has expired, which is a conflict and not a lack of permission.
        throw error.code === 'APPROVAL_DENIED' ? new HttpError(409, error.code, error.message, error.hint) : error;
      });
    },
  });

type Page = ApprovalFilter & { limit: number; order?: 'newest' | 'oldest' };

/** Reads on past the requests that the token may not see, because a short page tells a client that it is the last. */
async function listVisible(approvals: Approvals, identity: Identity, { limit, ...filter }: Page): Promise<Approval[]> {
  const batchSize = Math.max(limit, DEFAULT_LIMIT);
  const visible: Approval[] = [];
  for (let cursor = {}; ; ) {
    const batch = await approvals.list({ ...filter, ...cursor, limit: batchSize });
    visible.push(...batch.filter((request) => canSeeApproval(identity, request)));
    if (visible.length >= limit || batch.length < batchSize) return visible.slice(0, limit);
    cursor = { [filter.order === 'oldest' ? 'after' : 'before']: batch.at(-1)?.id };
  }
}

const listGrants = async (approvals: Approvals, { covers }: Identity) =>
  (await approvals.remembered()).filter(({ skill }) => covers(skill));

export const APPROVAL_ROUTES = [
  defineRoute('GET', '/v1/approvals', {
    summary: 'List approval requests, newest first. The caller role sees only its own.',
    roles: ROLES,
    query: {
      state: optional('The state to list. Default: pending.', z.enum([...APPROVAL_STATES, 'all'])),
      before: optional('Only requests older than this one, to get the next page.', id),
      after: optional('Only requests newer than this one, to get the next page with order=oldest.', id),
      ids: optional('Only the requests with these ids, separated by commas.', z.string()),
      order: optional('Which requests come first. Default: newest.', z.enum(['newest', 'oldest'])),
      limit: optional('The maximum number of requests. Default: 100.', integer(1, 1000)),
    },
    responses: { 200: z.object({ approvals: z.array(approval), total: z.optional(z.number()) }) },
    async handle({ approvals, identity, query: { limit = DEFAULT_LIMIT, order, ids, ...query } }) {
      const caller = identity.role === 'caller' ? identity.name : undefined;
      const filter = { ...query, ids: ids?.split(','), caller, only: identity.only };
      // A caller gets no total, which would count the requests of nested calls.
      const total = caller ? undefined : await approvals.count(filter);
      return { approvals: await listVisible(approvals, identity, { ...filter, limit, order }), total };
    },
  }),
  defineRoute('GET', '/v1/approvals/{id}', {
    summary: 'Get an approval request in full: what would run, and with what access.',
    roles: ROLES,
    params: { id },
    responses: { 200: approval },
    handle: ({ approvals, identity, params }) => findApproval(approvals, identity, params.id),
  }),
  decisionRoute('approve', "Approve another caller's call, so that it runs once. A dangerous call needs two people."),
  decisionRoute('deny', 'Deny a request, or revoke an approval that has not been used.'),
  defineRoute('GET', '/v1/grants', {
    summary: 'List the remembered grants: the hosts, packages and folders that a version may use without asking.',
    roles: OPERATOR_ROLES,
    responses: { 200: z.object({ grants: z.array(grant) }) },
    handle: async ({ approvals, identity }) => ({ grants: await listGrants(approvals, identity) }),
  }),
  defineRoute('DELETE', '/v1/grants/{id}', {
    summary: 'Revoke one remembered grant. Calls that are running keep it.',
    roles: OPERATOR_ROLES,
    params: { id: z.string() },
    responses: { 200: grant },
    async handle({ approvals, identity, params }) {
      if ((await listGrants(approvals, identity)).some(({ id }) => id === params.id))
        return approvals.revoke(params.id);
      throw unknownGrantError();
    },
  }),
];
