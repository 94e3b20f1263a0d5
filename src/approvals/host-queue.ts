/**
 * Keeps a call's questions about hosts in the approval queue. Unlike other requests, one is made while the skill runs,
 * and its answer decides only whether a repeat of the call may reach that host.
 */
import { parseJson } from '../json.ts';
import type { StoredApproval } from '../store/approvals.ts';
import type { ApprovalContext } from './context.ts';
import { addToQueue } from './queue.ts';
import type { ApprovalSubject, RequestedHost } from './request.ts';

export interface QueuedAnswer {
  name: string;
  approvalId: string;
  isApproved: boolean;
}

const readHost = ({ request }: StoredApproval): RequestedHost => parseJson(request).host;

/** Returns the answers that the queue has for this call. Approvals are consumed, so no other call can use them. */
export function takeAnswers({ store, executionId }: ApprovalContext, fingerprint: string): QueuedAnswer[] {
  const { approvals, database } = store;
  const listAnswered = () => approvals.findActive(fingerprint).filter(({ state }) => state !== 'pending');
  if (listAnswered().length === 0) return [];
  return database.durableTransaction(() =>
    listAnswered().flatMap(({ id: approvalId, state, answers }): QueuedAnswer[] => {
      const { name, allowedEarlier } = readHost(approvals.getBrief(approvalId));
      if (state === 'denied') return [{ name, approvalId, isApproved: false }];
      approvals.consume(approvalId, executionId);
      // "Always" has its effect through the remembered grant alone, so that revoking the grant leaves nothing behind.
      const names = answers.at(-1)?.always ? allowedEarlier : [name, ...allowedEarlier];
      return names.map((allowed) => ({ name: allowed, approvalId, isApproved: true }));
    }),
  );
}

/** Returns the id of the call's pending question about this host, which is created if needed. */
export function enqueueQuestion(
  context: ApprovalContext,
  fingerprint: string,
  subject: ApprovalSubject & { host: RequestedHost },
): string {
  const { caller, skill, store } = context;
  const { approvals, database } = store;
  const identity = { caller, skill, callHash: fingerprint, cause: context.hashRootRequest() };
  return database.durableTransaction(() => {
    const pending = approvals
      .findActive(fingerprint)
      .find(({ id, state }) => state === 'pending' && readHost(approvals.getBrief(id)).name === subject.host.name);
    return (pending ?? addToQueue(context, subject, { fingerprint, identity, missing: ['host'] })).id;
  });
}
