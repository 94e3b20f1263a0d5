/**
 * A call's side of the approval queue. An approval is reserved for one execution when its call arrives, spent when the
 * skill starts, and released if it never does.
 */
import type { ApprovalKind } from '../broker/events.ts';
import { SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import {
  type Execution,
  type Middleware,
  type ResolvedCall,
  type RuntimeServices,
  writeOrDefer,
} from '../runtime/services.ts';
import type { ApprovalStatus } from '../store/approvals.ts';
import type { CallIdentity } from '../store/denials.ts';
import type { Store } from '../store/store.ts';
import { KB } from '../units.ts';
import { hashRequest } from './hash.ts';
import type { ApprovalSubject } from './request.ts';

/** A list of a hundred must stay quick to read. */
const MAX_LISTED_LENGTH = 64 * KB;

export interface QueueQuery {
  /** The hash of all that a yes binds. */
  fingerprint: string;
  identity: CallIdentity;
  /** The yeses that neither a flag nor memory has given. */
  missing: ApprovalKind[];
  /** What a person would be shown. Undefined where no request may be made. */
  describe: (() => ApprovalSubject) | undefined;
}

export const approvalDeniedError = (message: string, details: Record<string, unknown>) =>
  new SandboxError(
    'APPROVAL_DENIED',
    `${message} Nothing was run.`,
    'Do not repeat the call. Ask the person what they want instead.',
    details,
  );

const unusableApprovalError = (id: string, problem: string, hint = 'Call without it, to ask for a new one.') =>
  new SandboxError('APPROVAL_DENIED', `The approval ${id} ${problem}. Nothing was run.`, hint, { approvalId: id });

function toDenialError({ id, skill, answers }: ApprovalStatus): SandboxError {
  const { by, reason } = answers.at(-1) ?? {};
  return approvalDeniedError(`${by} has denied this call of ${skill}${reason ? ` ("${reason}")` : ''}.`, {
    approvalId: id,
  });
}

/** A denial applies whichever kinds its request had, and whatever else has approved the call. */
function assertNotDenied(standing: ApprovalStatus[]): void {
  const denial = standing.find(({ state }) => state === 'denied');
  if (denial) throw toDenialError(denial);
}

/** The approval that the caller has named. Undefined if that is for a call which this very one leads to. */
function findNamedApproval(
  { approvals }: Store,
  { call }: Execution,
  id: string,
  fingerprint: string,
): ApprovalStatus | undefined {
  const found = approvals.get(id);
  if (found?.caller !== call.caller) throw unusableApprovalError(id, 'does not exist');
  if (found.state === 'spent') throw unusableApprovalError(id, 'has been used');
  if (found.state === 'expired') throw unusableApprovalError(id, 'has expired');
  if (approvals.matchesHash(id, 'fingerprint', fingerprint)) {
    if (found.state === 'denied') throw toDenialError(found);
    if (!approvals.isReserved(id)) return found;
    throw unusableApprovalError(
      id,
      'is in use by another call',
      'Wait for that call. If it does not start, call again.',
    );
  }
  if (approvals.matchesHash(id, 'cause', hashRequest(call)) && parseJson(found.request).via) return undefined;
  throw unusableApprovalError(id, 'is for another call: the skill, its version, the input or the policy differs');
}

/**
 * Throws if the call is denied. Otherwise it reserves the approval that fits, or else finds or makes the request. All of
 * it is one transaction, so of two calls that race, one gets the approval.
 */
export function reserveOrEnqueue(
  services: RuntimeServices,
  resolved: ResolvedCall,
  wish: QueueQuery,
): ApprovalStatus | undefined {
  const { approvals, database } = services.store;
  const { execution, skill, policy } = resolved;
  const { call, meta, redactForStorage } = execution;
  const { fingerprint, identity, missing, describe } = wish;
  return database.durableTransaction(() => {
    const standing = approvals.findActive(fingerprint);
    assertNotDenied(standing);
    const own =
      call.approval === undefined
        ? undefined
        : findNamedApproval(services.store, execution, call.approval, fingerprint);
    if (!own && missing.length === 0) return undefined;
    const fitting = (own ? [own] : standing).filter(({ kinds }) => missing.every((kind) => kinds.includes(kind)));
    const approved = fitting.find(({ id, state }) => state === 'approved' && !approvals.isReserved(id));
    if (approved) approvals.reserve(approved.id, meta.executionId);
    const found = approved ?? fitting.find(({ state }) => state === 'pending');
    if (found || !describe || missing.length === 0) return found;
    const shown = { ...redactForStorage(describe()), roles: policy.roles };
    const request = JSON.stringify(shown);
    const brief =
      request.length > MAX_LISTED_LENGTH
        ? JSON.stringify({ ...shown, input: undefined, args: [], files: [], isBrief: true })
        : null;
    return approvals.add(
      { ...identity, fingerprint, digest: skill.digest, kinds: missing, request },
      services.policy.approvals.expire,
      brief,
    );
  });
}

/** A fallback runs on the approval of the call that it answers, so its start spends that one too. */
function approvedFor(execution: Execution): { executionId: string; fingerprint: string }[] {
  const { approved, meta, purpose, parent } = execution;
  const above = purpose === 'fallback' && parent ? approvedFor(parent.execution) : [];
  return approved ? [{ executionId: meta.executionId, fingerprint: approved }, ...above] : above;
}

/** Starts the execution and spends its approval, both or neither. It throws if the call was denied while it waited. */
export function consumeAndStart({ store: { approvals, database } }: RuntimeServices, execution: Execution): void {
  const approved = approvedFor(execution);
  const start = () => {
    for (const { executionId, fingerprint } of approved) {
      assertNotDenied(approvals.findActive(fingerprint));
      const reserved = approvals.reservedBy(executionId);
      if (reserved?.state === 'approved') approvals.consume(reserved.id, executionId);
      else if (reserved) throw unusableApprovalError(reserved.id, 'expired while the call waited');
    }
    execution.signal.throwIfAborted();
    execution.onStart();
  };
  const { attempts } = execution.meta;
  try {
    if (approved.some(({ executionId }) => approvals.reservedBy(executionId))) database.durableTransaction(start);
    else start();
  } catch (error) {
    // The commit itself may be what failed.
    execution.meta.attempts = attempts;
    throw error;
  }
}

/** An approval that was reserved and not spent can be used by the next call. */
export const releaseApproval: Middleware<ResolvedCall> = async (services, { execution }, next) => {
  const envelope = await next();
  if (!execution.approved) return envelope;
  return writeOrDefer(services, envelope, 'The release of its approval', () =>
    services.store.approvals.release(execution.meta.executionId),
  );
};
