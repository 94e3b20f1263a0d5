/**
 * A call's side of the approval queue. An approval is reserved for one execution when its call arrives, spent when the
 * skill starts, and released if it never does.
 */
import type { ApprovalKind } from '../broker/events.ts';
import { SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import type { ApprovalStatus } from '../store/approvals.ts';
import type { CallIdentity } from '../store/denials.ts';
import type { Store } from '../store/store.ts';
import { KB } from '../units.ts';
import type { Subject } from './access.ts';
import { afterwards, type Execution, type Host, type Job, type Layer } from './execution.ts';
import { fingerprintOfRequest } from './sameness.ts';

/** A list of a hundred must stay quick to read. */
const LONGEST_LISTED = 64 * KB;

export interface Wish {
  /** The hash of all that a yes binds. */
  fingerprint: string;
  identity: CallIdentity;
  /** The yeses that neither a flag nor memory has given. */
  missing: ApprovalKind[];
  /** What a person would be shown. Undefined where no request may be made. */
  describe: (() => Subject) | undefined;
}

export const refused = (message: string, details: Record<string, unknown>) =>
  new SandboxError(
    'APPROVAL_DENIED',
    `${message} Nothing was run.`,
    'Do not repeat the call. Ask the person what they want instead.',
    details,
  );

const unusable = (id: string, problem: string, hint = 'Call without it, to ask for a new one.') =>
  new SandboxError('APPROVAL_DENIED', `The approval ${id} ${problem}. Nothing was run.`, hint, { approvalId: id });

function denied({ id, skill, answers }: ApprovalStatus): SandboxError {
  const { by, reason } = answers.at(-1) ?? {};
  return refused(`${by} has denied this call of ${skill}${reason ? ` ("${reason}")` : ''}.`, { approvalId: id });
}

/** A denial applies whichever kinds its request had, and whatever else has approved the call. */
function requireNotDenied(standing: ApprovalStatus[]): void {
  const denial = standing.find(({ state }) => state === 'denied');
  if (denial) throw denied(denial);
}

/** The approval that the caller has named. Undefined if that is for a call which this very one leads to. */
function named({ approvals }: Store, { call }: Execution, id: string, fingerprint: string): ApprovalStatus | undefined {
  const found = approvals.get(id);
  if (found?.caller !== call.caller) throw unusable(id, 'does not exist');
  if (found.state === 'spent') throw unusable(id, 'has been used');
  if (found.state === 'expired') throw unusable(id, 'has expired');
  if (approvals.has(id, 'fingerprint', fingerprint)) {
    if (found.state === 'denied') throw denied(found);
    if (!approvals.isReserved(id)) return found;
    throw unusable(id, 'is in use by another call', 'Wait for that call. If it does not start, call again.');
  }
  if (approvals.has(id, 'cause', fingerprintOfRequest(call)) && parseJson(found.request).via) return undefined;
  throw unusable(id, 'is for another call: the skill, its version, the input or the policy differs');
}

/**
 * Throws if the call is denied. Otherwise it reserves the approval that fits, or else finds or makes the request. All of
 * it is one transaction, so of two calls that race, one gets the approval.
 */
export function consultQueue(host: Host, job: Job, wish: Wish): ApprovalStatus | undefined {
  const { approvals, database } = host.store;
  const { execution, skill, policy } = job;
  const { call, meta, conceal } = execution;
  const { fingerprint, identity, missing, describe } = wish;
  return database.synced(() => {
    const standing = approvals.standing(fingerprint);
    requireNotDenied(standing);
    const own = call.approval === undefined ? undefined : named(host.store, execution, call.approval, fingerprint);
    if (!own && missing.length === 0) return undefined;
    const fitting = (own ? [own] : standing).filter(({ kinds }) => missing.every((kind) => kinds.includes(kind)));
    const approved = fitting.find(({ id, state }) => state === 'approved' && !approvals.isReserved(id));
    if (approved) approvals.reserve(approved.id, meta.executionId);
    const found = approved ?? fitting.find(({ state }) => state === 'pending');
    if (found || !describe || missing.length === 0) return found;
    const shown = { ...conceal(describe()), roles: policy.roles };
    const request = JSON.stringify(shown);
    const brief =
      request.length > LONGEST_LISTED
        ? JSON.stringify({ ...shown, input: undefined, args: [], files: [], isBrief: true })
        : null;
    return approvals.add(
      { ...identity, fingerprint, digest: skill.digest, kinds: missing, request },
      host.policy.approvals.expire,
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
export function spendAndStart({ store: { approvals, database } }: Host, execution: Execution): void {
  const approved = approvedFor(execution);
  const start = () => {
    for (const { executionId, fingerprint } of approved) {
      requireNotDenied(approvals.standing(fingerprint));
      const reserved = approvals.reservedBy(executionId);
      if (reserved?.state === 'approved') approvals.spend(reserved.id, executionId);
      else if (reserved) throw unusable(reserved.id, 'expired while the call waited');
    }
    execution.signal.throwIfAborted();
    execution.onStart();
  };
  const { attempts } = execution.meta;
  try {
    if (approved.some(({ executionId }) => approvals.reservedBy(executionId))) database.synced(start);
    else start();
  } catch (error) {
    // The commit itself may be what failed.
    execution.meta.attempts = attempts;
    throw error;
  }
}

/** An approval that was reserved and not spent can be used by the next call. */
export const releaseApproval: Layer<Job> = async (host, { execution }, next) => {
  const envelope = await next();
  if (!execution.approved) return envelope;
  return afterwards(host, envelope, 'The release of its approval', () =>
    host.store.approvals.release(execution.meta.executionId),
  );
};
