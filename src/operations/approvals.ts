/** A person's side of the approval queue. */
import * as z from 'zod/mini';
import { rememberGrants } from '../approvals/call-approval.ts';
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
  /** The yeses that the call needs, and those of them that it still lacks. */
  kinds: ApprovalKind[];
  lacking: ApprovalKind[];
  /** Who may give the yes of the kind `dangerous`. */
  roles: string[];
  answers: ApprovalAnswer[];
  /** Set in a list, where the input, the arguments and the files are too large and left out. `show` has them. */
  isBrief?: true;
  /** The execution that has used it. `executionId` is the one that asked. */
  spentBy: string | null;
  createdAt: string;
  expiresAt: string;
}

export interface AnswerOptions extends ActorOptions {
  reason?: string;
  /**
   * The roles of `by`, where people have their own identities. The yes of the kind `dangerous` must then come from a
   * second person, who has one of the policy's roles. Without it, `by` is the operator, who may give both.
   */
  roles?: string[];
}

export interface Approvals {
  /** Newest first. Default: those that are pending, up to 100. */
  list(filter?: {
    state?: ApprovalState | 'all';
    caller?: string;
    only?: string[];
    before?: string;
    limit?: number;
  }): Promise<Approval[]>;
  show(id: string): Promise<Approval>;
  /** Gives every yes that is lacking. That of the kind `dangerous` takes a second call. */
  approve(id: string, options?: AnswerOptions): Promise<Approval>;
  /** Also takes back a yes that has not been used. */
  deny(id: string, options?: AnswerOptions): Promise<Approval>;
  /** The yeses to hosts and packages that stand for a digest. */
  remembered(): Promise<RememberedGrant[]>;
  /** Resolves with how many were forgotten. */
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
    // A denial must get through on a full disk too.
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
      if (next === 'approved') rememberGrants(store, approval, stored.kinds, by);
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
