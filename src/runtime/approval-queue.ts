/** A call's side of the approval queue. */

import type { ApprovalKind } from '../broker/events.ts';
import { SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import type { StoredApproval } from '../store/approvals.ts';
import { KB } from '../units.ts';
import type { Subject } from './access.ts';
import { firstOf, type Host, type Job } from './execution.ts';
import { fingerprintOfRequest } from './sameness.ts';

/** A list of a hundred must stay quick to read. */
const LONGEST_LISTED = 64 * KB;

export interface Wish {
  /** The hash of all that a yes binds. */
  fingerprint: string;
  /** The yeses that neither a flag nor memory has given. */
  missing: ApprovalKind[];
  /** What a person would be shown. Undefined where no request may be made. */
  describe: (() => Subject) | undefined;
}

/** The approval that the caller has named. Undefined if that is for a call which this very one leads to. */
function named(
  { store }: Host,
  { execution: { call } }: Job,
  id: string,
  fingerprint: string,
): StoredApproval | undefined {
  const found = store.approvals.get(id);
  const unusable = (problem: string) =>
    new SandboxError(
      'APPROVAL_DENIED',
      `The approval ${id} ${problem}. Nothing was run.`,
      'Call without it, to ask for a new one.',
      { approvalId: id },
    );
  if (found?.caller !== call.caller) throw unusable('does not exist');
  if (found.state === 'spent') throw unusable('has been used');
  if (found.state === 'expired') throw unusable('has expired');
  if (found.fingerprint === fingerprint) return found;
  if (found.cause === fingerprintOfRequest(call) && parseJson(found.request).via) return undefined;
  throw unusable('is for another call: the skill, its version, the input or the policy differs');
}

/**
 * Spends the approval that fits, or else finds or makes the request. It returns the state that it found. All of it is
 * one transaction, so of two calls that race, one gets the yes.
 */
export function consultQueue(
  host: Host,
  job: Job,
  { fingerprint, missing, describe }: Wish,
): StoredApproval | undefined {
  const { approvals, database } = host.store;
  const { execution, skill, policy } = job;
  const { call, meta, conceal } = execution;
  return database.synced(() => {
    const own = call.approval === undefined ? undefined : named(host, job, call.approval, fingerprint);
    if (!own && missing.length === 0) return undefined;
    const fitting = (own ? [own] : approvals.standing(fingerprint)).filter(({ kinds }) =>
      missing.every((kind) => kinds.includes(kind)),
    );
    const [found] = ['denied', 'approved', 'pending'].flatMap((state) => fitting.filter((one) => one.state === state));
    if (found?.state === 'approved') approvals.spend(found.id, meta.executionId);
    if (found || !describe) return found;
    const shown = { ...conceal(describe()), roles: policy.roles };
    const request = JSON.stringify(shown);
    const brief =
      request.length > LONGEST_LISTED
        ? JSON.stringify({ ...shown, input: undefined, args: [], files: [], isBrief: true })
        : null;
    const cause = fingerprintOfRequest(firstOf(execution).call);
    return approvals.add(
      { fingerprint, cause, caller: call.caller, skill: skill.name, digest: skill.digest, kinds: missing, request },
      host.policy.approvals.expire,
      brief,
    );
  });
}
