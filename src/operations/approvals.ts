/** Lists, approves and denies the requests in the approval queue. */
import * as z from 'zod/mini';
import { rememberGrants } from '../approvals/grants.ts';
import type { ApprovalSubject } from '../approvals/request.ts';
import type { ApprovalKind } from '../broker/events.ts';
import { SandboxError } from '../errors.ts';
import { parseExactly } from '../json.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import { isInScope } from '../runtime/resolve.ts';
import {
  APPROVAL_STATES,
  type ApprovalAnswer,
  type ApprovalState,
  type RememberedGrant,
  type StoredApproval,
} from '../store/approvals.ts';
import type { Store } from '../store/store.ts';
import {
  type ActorOptions,
  actorName,
  actorShape,
  limitSchema,
  normalizeSkillName,
  notFound,
  resolveId,
} from './validation.ts';

export interface Approval extends ApprovalSubject {
  id: string;
  state: ApprovalState;
  /** `kinds` are the approvals that the call needs, and `lacking` are those not yet given. */
  kinds: ApprovalKind[];
  lacking: ApprovalKind[];
  /** The roles that may give the `dangerous` approval. */
  roles: string[];
  answers: ApprovalAnswer[];
  /** Set when `list` omits a large input, arguments and files. `show` returns them. */
  isBrief?: true;
  /** The execution that consumed the approval. `executionId` is the execution that requested it. */
  spentBy: string | null;
  createdAt: string;
  expiresAt: string;
}

export interface AnswerOptions extends ActorOptions {
  reason?: string;
  /**
   * The roles of `by`, for programs that authenticate their users. If set, the `dangerous` approval must come from a
   * second person with one of the policy's roles. If not set, `by` is the operator, who may give both approvals.
   */
  roles?: string[];
}

export interface Approvals {
  /** Newest first. By default, returns up to 100 pending requests. */
  list(filter?: {
    state?: ApprovalState | 'all';
    caller?: string;
    only?: string[];
    before?: string;
    limit?: number;
  }): Promise<Approval[]>;
  show(id: string): Promise<Approval>;
  /** Gives all missing approvals, except that `dangerous` takes a second call to this method. */
  approve(id: string, options?: AnswerOptions): Promise<Approval>;
  /** Denies a pending request, or revokes an approval that has not been consumed. */
  deny(id: string, options?: AnswerOptions): Promise<Approval>;
  /** Returns the remembered grants, which apply to all later calls of a skill's digest. */
  remembered(): Promise<RememberedGrant[]>;
  /** Removes a skill's remembered grants, and returns how many were removed. */
  forget(skillOrDigest: string): Promise<number>;
}

function toApproval({ request, ...stored }: StoredApproval): Approval {
  const given = stored.answers.flatMap(({ approved, kinds }) => (approved ? kinds : []));
  const lacking = stored.kinds.filter((kind) => !given.includes(kind));
  return { ...stored, lacking, ...(parseExactly(request) as ApprovalSubject & { roles: string[] }) };
}

function assertMayApprove(
  { caller, answers, roles: needed }: Approval,
  kinds: ApprovalKind[],
  by: string,
  roles: string[] | undefined,
): void {
  const refuse = (reason: string) =>
    new SandboxError('PERMISSION_DENIED', `${by} cannot approve this call: ${reason}.`, 'Ask someone else.');
  if (by === caller) throw refuse('it is their own');
  if (!roles || !kinds.includes('dangerous')) return;
  if (answers.some((answer) => answer.by === by)) throw refuse('the second yes must come from a second person');
  if (!roles.some((role) => needed.includes(role)))
    throw refuse(`the second yes needs the role ${needed.join(' or ')}`);
}

export function createApprovalOperations(store: Store): Approvals {
  const { approvals, database } = store;
  function find(id: string): StoredApproval {
    const found = approvals.get(resolveId(id, 'approval', approvals));
    if (!found) throw notFound('approval', id);
    return found;
  }

  async function answer(id: string, approved: boolean, options: AnswerOptions = {}): Promise<Approval> {
    validateOptions(
      { ...actorShape, reason: labelSchema, roles: z.array(labelSchema) },
      options,
      `${approved ? 'approve' : 'deny'}(id, options)`,
    );
    // A denial must be recorded even when the disk is full.
    return database[approved ? 'durableTransaction' : 'urgentTransaction'](() => {
      const stored = find(id);
      const approval = toApproval(stored);
      const { state, lacking } = approval;
      if (state !== 'pending' && (approved || state !== 'approved')) {
        const hint =
          state === 'expired' ? 'The caller can ask again, by repeating its call.' : 'There is nothing left to answer.';
        throw new SandboxError(
          'APPROVAL_DENIED',
          `The approval ${stored.id} is ${state}${state === 'expired' ? '' : ' already'}.`,
          hint,
        );
      }
      const first = lacking.filter((kind) => kind !== 'dangerous');
      const [kinds, by] = [!approved ? stored.kinds : first.length > 0 ? first : lacking, actorName(options)];
      if (approved) assertMayApprove(approval, kinds, by, options.roles);
      const next = !approved ? 'denied' : kinds.length === lacking.length ? 'approved' : 'pending';
      approvals.answer(
        stored,
        { approved, kinds, by, at: new Date().toISOString(), reason: options.reason ?? null },
        next,
      );
      if (!approved) store.denials.addForApproval(stored.id, approval.downloads);
      if (next === 'approved') rememberGrants(approvals, approval, stored.kinds, by);
      if (state === 'approved' && stored.kinds.some((kind) => kind === 'network' || kind === 'install'))
        approvals.forget(stored.digest);
      return toApproval(find(stored.id));
    });
  }

  return {
    async list(filter = {}) {
      validateOptions(
        {
          state: z.enum([...APPROVAL_STATES, 'all']),
          caller: labelSchema,
          only: z.array(labelSchema),
          before: labelSchema,
          limit: limitSchema,
        },
        filter,
        'list(filter)',
      );
      const { state = 'pending', caller, only } = filter;
      const found = approvals.list(
        state === 'all' ? undefined : state,
        caller,
        (skill) => isInScope(only, skill),
        filter.before && find(filter.before).id,
      );
      return Array.from(found.take(filter.limit ?? 100), toApproval);
    },
    show: async (id) => toApproval(find(id)),
    approve: (id, options) => answer(id, true, options),
    deny: (id, options) => answer(id, false, options),
    remembered: async () => approvals.listRemembered(),
    forget: async (skillOrDigest) =>
      database.urgentTransaction(() => approvals.forget(normalizeSkillName(skillOrDigest))),
  };
}
