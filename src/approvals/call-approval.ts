/** Owns the approval of one call from its request until the skill starts, across retries and fallbacks. */
import { tryOrUndefined } from '../errors.ts';
import type { RequestedPackage } from '../packages/downloads.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { collectApprovals } from './collect.ts';
import { type ApprovalContext, describeCall, type PlannedRun } from './context.ts';
import { hashJson, hashValue } from './hash.ts';
import { approvalDeniedError, closeCoveredRequests, consumeReservation } from './queue.ts';
import { type ApprovalSubject, listUsableFlags, requiredApprovals } from './request.ts';

/** Hashes everything that an approval covers. Where a rule is written in the policy file is not part of that. */
function toFingerprint(
  policy: EffectivePolicy,
  { executionId, downloads, packages, access, ...subject }: ApprovalSubject,
): string {
  // Stored approvals and denials hold this hash, so a new policy key may enter it only if the policy sets that key.
  const { rules, warnings, hostsToApprove, network, totalRate, totalConcurrency, isContainerConfigured, ...rest } =
    policy;
  const [allow, deny] = [network.allow, network.deny].map((list) => list.map(({ origin, ...entry }) => entry));
  // Those hashes were made with this name for the engine's default runtime.
  const container = { runtime: 'runc', ...rest.container };
  return hashValue([subject, { ...rest, container }, { ...network, allow, deny }]);
}

export class CallApproval {
  readonly context: ApprovalContext;
  readonly #failedCall: CallApproval | undefined;
  /** The fingerprint of the run that was approved. A retry of the same run is not asked about again. */
  #fingerprint: string | undefined;
  /** The packages that were approved with it. They are no part of the fingerprint, since installing them changes the list. */
  #downloads: string[] = [];

  /** For a fallback, `failedCall` is the approval of the call that the fallback answers. */
  constructor(context: ApprovalContext, failedCall?: CallApproval) {
    this.context = context;
    this.#failedCall = failedCall;
  }

  get isGranted(): boolean {
    return this.#fingerprint !== undefined;
  }

  /** Whether `obtain` may have to wait for a person. */
  mayPrompt(downloads: RequestedPackage[]): boolean {
    const { approver, policy } = this.context;
    const flags = listUsableFlags(this.context.flags, downloads);
    return approver !== undefined && requiredApprovals(policy, downloads).some((kind) => !flags.includes(kind));
  }

  /**
   * Whether `obtain` has anything to check. A call that needs no approval now may still have been denied earlier, for
   * example if another call has installed its packages since.
   */
  needsCheck(downloads: RequestedPackage[]): boolean {
    const { approvalId, policy, ignoresDenials, store, caller, skill } = this.context;
    if (approvalId !== undefined || requiredApprovals(policy, downloads).length > 0) return true;
    return !ignoresDenials && store.approvals.hasRequestOrDenial(caller, skill);
  }

  /** Throws APPROVAL_REQUIRED or APPROVAL_DENIED unless exactly this run is approved. */
  async obtain(run: PlannedRun): Promise<void> {
    if (!this.needsCheck(run.downloads)) return;
    const hashed = describeCall(this.context, run, hashJson);
    const fingerprint = toFingerprint(this.context.policy, hashed);
    if (fingerprint === this.#fingerprint && hashed.downloads.every((name) => this.#downloads.includes(name))) return;
    // If another run was approved before, an input file or a package has changed since, and that approval no longer applies.
    this.release();
    this.#fingerprint = undefined;
    const outdatedDenial = await collectApprovals(this.context, run, hashed, fingerprint);
    this.#fingerprint = fingerprint;
    this.#downloads = hashed.downloads;
    if (outdatedDenial) this.context.store.denials.remove(outdatedDenial);
  }

  /** Consumes the reserved approval and calls `start`, both or neither. Throws if the call was denied meanwhile. */
  consume(start: () => void): void {
    const { approvals, database } = this.context.store;
    const granted = this.#listGranted();
    const consumeAndStart = () => {
      for (const { executionId, fingerprint } of granted) consumeReservation(approvals, executionId, fingerprint);
      start();
    };
    if (granted.some(({ executionId }) => approvals.reservedBy(executionId)))
      database.durableTransaction(consumeAndStart);
    else consumeAndStart();
    // The start is on record by now, so a failure to write this must not stop the call.
    tryOrUndefined(() => this.#fingerprint && closeCoveredRequests(this.context, this.#fingerprint));
  }

  /** Returns an approval that was reserved but not consumed to the queue, for a repeat of the call to use. */
  release(): void {
    if (this.isGranted) this.context.store.approvals.release(this.context.executionId);
  }

  /** Throws if a call that never reached `obtain` was denied earlier, so that no fallback runs in its place. */
  assertNotDenied(): void {
    const { store, caller, skill } = this.context;
    if (!this.isGranted && store.denials.find({ caller, skill, cause: this.context.hashRootRequest() }))
      throw approvalDeniedError(`This call of ${skill} has been denied.`);
  }

  /** A fallback runs on the approval of the call that it answers, so starting a fallback consumes that approval too. */
  #listGranted(): { executionId: string; fingerprint: string }[] {
    const inherited = this.#failedCall ? this.#failedCall.#listGranted() : [];
    const fingerprint = this.#fingerprint;
    return fingerprint ? [{ executionId: this.context.executionId, fingerprint }, ...inherited] : inherited;
  }
}
