/** Gets each yes that a call needs: from a flag, from memory, from the queue, or from a person who can be asked. */
import { once } from 'node:events';
import type { ApprovalKind } from '../broker/events.ts';
import { getErrorMessage, SandboxError } from '../errors.ts';
import { parseExactly } from '../json.ts';
import { type Execution, type ResolvedCall, type RuntimeServices, rootOf } from '../runtime/services.ts';
import type { CallIdentity } from '../store/denials.ts';
import type { Store } from '../store/store.ts';
import { hashJson, hashRequest, hashValue } from './hash.ts';
import { approvalDeniedError, reserveOrEnqueue } from './queue.ts';
import {
  type ApprovalRequest,
  type ApprovalSubject,
  type Approver,
  describeCall,
  type PlannedRun,
  requiredApprovals,
} from './request.ts';

/** What a yes of these kinds is about. It is remembered for the digest. */
const lastingOf = ({ access, downloads }: ApprovalSubject) => ({ network: access.declaredHosts, install: downloads });
const lasts = (kind: ApprovalKind) => kind === 'network' || kind === 'install';

export function rememberGrants(
  { approvals }: Store,
  subject: ApprovalSubject,
  kinds: ApprovalKind[],
  by: string,
): void {
  const { skill, digest } = subject;
  for (const kind of kinds.filter(lasts)) approvals.remember({ skill, digest, kind, by }, lastingOf(subject)[kind]);
}

/** All that a yes binds. The line of a file that a rule stands on is not part of it. */
function bindingOf({ policy }: ResolvedCall, { executionId, downloads, access, ...subject }: ApprovalSubject): string {
  // Stored approvals and denials hold this hash, so a new policy key must stay out of it unless the policy sets that key.
  const { rules, warnings, hostsToApprove, network, totalRate, totalConcurrency, ...rest } = policy;
  const [allow, deny] = [network.allow, network.deny].map((list) => list.map(({ origin, ...entry }) => entry));
  return hashValue([subject, rest, { ...network, allow, deny }]);
}

/** Only `true` is a yes. */
export async function askApprover(approver: Approver, request: ApprovalRequest): Promise<boolean> {
  const { signal } = request;
  signal.throwIfAborted();
  try {
    return (await Promise.race([once(signal, 'abort'), approver(request)])) === true;
  } catch (error) {
    throw new SandboxError(
      'APPROVAL_DENIED',
      `Asking for approval failed, which counts as a no: ${getErrorMessage(error)}`,
      'Correct the onApproval listener.',
    );
  } finally {
    // A canceled call is reported as that, whatever became of the question.
    signal.throwIfAborted();
  }
}

function approvalRequiredError(
  subject: ApprovalSubject,
  flags: ApprovalKind[],
  missing: ApprovalKind[],
  approvalId: string | undefined,
): SandboxError {
  const { skill, access, downloads } = subject;
  const why = {
    call: `as its tier is ${access.tier}`,
    dangerous: 'a second time',
    files: 'to write protected paths',
    network: `to reach ${access.declaredHosts.join(', ')}`,
    install: `to download ${downloads.join(', ').slice(0, 500)}`,
  };
  const message = `The skill ${skill} needs a person's approval (${missing.map((kind) => why[kind]).join('; ')}), and there is nobody to ask. Nothing was run.`;
  const queued = approvalId
    ? `Once they have run \`sandbox approvals approve ${approvalId}\`, repeat this very call. They can also`
    : 'They can';
  const hint = `Ask the person in charge. ${queued} run it on a terminal${subject.via || flags.length === 0 ? '' : `, or with --approve ${flags.join(',')}`}.`;
  return new SandboxError('APPROVAL_REQUIRED', message, hint, {
    ...(approvalId && { approvalId }),
    kinds: missing,
    // What another skill may reach is not its caller's business.
    ...(!subject.via && { downloads, access }),
  });
}

/** Asks for each yes in turn, and remembers those that last. */
async function askInPerson(
  { store }: RuntimeServices,
  resolved: ResolvedCall,
  question: PlannedRun,
  { kinds, identity }: { kinds: ApprovalKind[]; identity: CallIdentity },
  approver: Approver,
): Promise<void> {
  const { eventLog, signal } = resolved.execution;
  for (const kind of kinds) {
    eventLog.emit({ type: 'approval.requested', kind });
    const roles = kind === 'dangerous' ? [...resolved.policy.roles] : [];
    const approved = await askApprover(approver, {
      kind,
      ...describeCall(resolved, question, parseExactly),
      roles,
      signal,
    });
    eventLog.emit({ type: 'approval.decided', kind, approved, by: 'person' });
    if (approved) continue;
    store.database.durableTransaction(() => store.denials.add(identity, question.downloads));
    throw approvalDeniedError(`Approval of the kind "${kind}" was refused for ${resolved.skill.name}.`, { kind });
  }
  rememberGrants(store, describeCall(resolved, question, String), kinds, 'the person asked');
}

const causeOf = (execution: Execution) => hashRequest(rootOf(execution).call);

function identityOf(
  { execution }: ResolvedCall,
  { caller, skill, script, command, input, args, stdin }: ApprovalSubject,
): CallIdentity {
  return { caller, skill, callHash: hashValue([script, command, input, args, stdin]), cause: causeOf(execution) };
}

/** A call that needs no approval by itself may still have been denied, as when another call has installed its packages. */
export function isSubjectToApproval(
  { store }: RuntimeServices,
  { execution, skill, policy }: ResolvedCall,
  downloads: string[],
): boolean {
  const { approval, caller, stateless } = execution.call;
  if (approval !== undefined || requiredApprovals(policy, downloads).length > 0) return true;
  return !stateless && store.approvals.hasRequestOrDenial(caller, skill.name);
}

/** A skill that is out of service fails before its approvals are checked, and no fallback may then run a denied call. */
export function assertNoDenial({ store }: RuntimeServices, { execution, skill }: ResolvedCall): void {
  const { caller } = execution.call;
  if (!execution.approved && store.denials.find({ caller, skill: skill.name, cause: causeOf(execution) }))
    throw approvalDeniedError(`This call of ${skill.name} has been denied.`, {});
}

export async function approve(services: RuntimeServices, resolved: ResolvedCall, asked: PlannedRun): Promise<void> {
  const { approvals, denials } = services.store;
  const { execution, policy } = resolved;
  const { call, eventLog, meta } = execution;
  if (!isSubjectToApproval(services, resolved, asked.downloads)) return;
  const hashed = describeCall(resolved, asked, hashJson);
  const fingerprint = bindingOf(resolved, hashed);
  if (execution.approved === fingerprint) return;
  // A file has changed since this execution was approved, which makes it another call.
  if (execution.approved) approvals.release(meta.executionId);
  execution.approved = undefined;

  // No remembered grant covers a call that was denied. Packages that another call has installed since count as one.
  const identity = identityOf(resolved, hashed);
  const denial = denials.find(identity);
  const downloads = asked.downloads.length > 0 ? asked.downloads : (denial?.downloads ?? []);
  const question = { ...asked, downloads };
  const subject = { ...hashed, downloads };
  const isRemembered = (kind: ApprovalKind) =>
    !denial && lasts(kind) && approvals.isRemembered(subject.digest, kind, lastingOf(subject)[kind]);
  const kinds = requiredApprovals(policy, downloads);
  // A caller can add a flag by itself, so only a person can overrule a recent denial.
  const acceptsFlags = !denials.isRecent(identity, services.policy.approvals.expire);
  const byFlag = kinds.filter((kind) => acceptsFlags && call.approve.includes(kind));
  const byMemory = kinds.filter((kind) => !byFlag.includes(kind) && isRemembered(kind));
  const missing = kinds.filter((kind) => !byFlag.includes(kind) && !byMemory.includes(kind));

  // Nobody is troubled for a probe. A yes cannot be bound to a stream that is still arriving, and a direct call is not repeated.
  const isProbe = rootOf(execution).purpose === 'probe';
  const approver = isProbe ? undefined : services.approver;
  const mayQueue = !approver && !isProbe && Buffer.isBuffer(question.invocation.stdin) && !call.direct;
  const describe = mayQueue ? () => describeCall(resolved, question, parseExactly) : undefined;
  const { id: approvalId, state } =
    reserveOrEnqueue(services, resolved, { fingerprint, identity, missing, describe }) ?? {};
  if (state !== 'approved' && missing.length > 0 && !approver) {
    for (const kind of approvalId ? missing : []) eventLog.emit({ type: 'approval.requested', kind, approvalId });
    throw approvalRequiredError(subject, acceptsFlags ? kinds : [], missing, approvalId);
  }

  for (const kind of byFlag) {
    eventLog.emit({ type: 'approval.requested', kind });
    eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'flag' });
  }
  for (const kind of byMemory) eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'memory' });
  if (state === 'approved')
    for (const kind of missing)
      eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'person', approvalId });
  else if (approver) await askInPerson(services, resolved, question, { kinds: missing, identity }, approver);
  execution.approved = fingerprint;
  if (denial && missing.length > 0) denials.remove(identity);
}
