/** Collects each approval that a run needs from a flag, a remembered grant, the queue or a person, in that order. */
import type { ApprovalKind } from '../broker/events.ts';
import { SandboxError } from '../errors.ts';
import { parseExactly } from '../json.ts';
import type { CallIdentity } from '../store/denials.ts';
import { type ApprovalContext, askApprover, describeCall, type PlannedRun } from './context.ts';
import { hasGrant, PROMPTED_PERSON, rememberGrants } from './grants.ts';
import { hashValue } from './hash.ts';
import { approvalDeniedError, reserveOrEnqueue } from './queue.ts';
import { type ApprovalSubject, type Approver, listUsableFlags, requiredApprovals } from './request.ts';

/** `flags` are the kinds that the hint may suggest for `--approve`. */
function approvalRequiredError(
  { skill, via, access, downloads, packages = [] }: ApprovalSubject,
  flags: ApprovalKind[],
  missing: ApprovalKind[],
  approvalId: string | undefined,
): SandboxError {
  const guessed = packages.flatMap(({ name, isGuessed }) => (isGuessed ? name : [])).join(', ');
  const guessNote = guessed && `, where ${guessed.slice(0, 200)} is only guessed from an import`;
  const reasons = {
    call: `as its tier is ${access.tier}`,
    dangerous: 'a second time',
    files: 'to write protected paths',
    host: 'to reach an unlisted host',
    network: `to reach ${access.declaredHosts.join(', ')}`,
    install: `to download ${downloads.join(', ').slice(0, 500)}${guessNote}`,
  };
  const message = `The skill ${skill} needs a person's approval (${missing.map((kind) => reasons[kind]).join('; ')}), and there is nobody to ask. Nothing was run.`;
  const queued = approvalId
    ? `Once they have run \`sandbox approvals approve ${approvalId}\`, repeat this very call. They can also`
    : 'They can';
  const hint = `Ask an operator. ${queued} run it on a terminal${via || flags.length === 0 ? '' : `, or with --approve ${flags.join(',')}`}.`;
  return new SandboxError('APPROVAL_REQUIRED', message, hint, {
    ...(approvalId && { approvalId }),
    kinds: missing,
    // The error of a nested call goes to the calling skill, which must not learn what another skill may reach.
    ...(!via && { downloads, access }),
  });
}

/** Asks for each kind in turn. Stores and throws the first denial, or else remembers approved hosts and packages. */
async function askPerson(
  context: ApprovalContext,
  approver: Approver,
  run: PlannedRun,
  kinds: ApprovalKind[],
  identity: CallIdentity,
): Promise<void> {
  const { store, skill, policy, eventLog, signal } = context;
  for (const kind of kinds) {
    eventLog.emit({ type: 'approval.requested', kind });
    const roles = kind === 'dangerous' ? [...policy.roles] : [];
    const approved = await askApprover(approver, { kind, ...describeCall(context, run, parseExactly), roles, signal });
    eventLog.emit({ type: 'approval.decided', kind, approved, by: 'person' });
    if (approved) continue;
    const names = run.downloads.map(({ name }) => name);
    store.database.durableTransaction(() => store.denials.add(identity, names));
    throw approvalDeniedError(`Approval of the kind "${kind}" was refused for ${skill}.`, { kind });
  }
  rememberGrants(store.approvals, describeCall(context, run, String), kinds, PROMPTED_PERSON);
}

/**
 * Throws unless the run gets every approval that it needs. `hashed` describes the run, with a hash for its input.
 * If a person has now approved a call that was denied earlier, returns the identity of that outdated denial.
 */
export async function collectApprovals(
  context: ApprovalContext,
  planned: PlannedRun,
  hashed: ApprovalSubject,
  fingerprint: string,
): Promise<CallIdentity | undefined> {
  const { caller, skill, policy, approver, eventLog } = context;
  const { approvals, denials } = context.store;
  const callHash = hashValue([hashed.script, hashed.command, hashed.input, hashed.args, hashed.stdin]);
  const identity = { caller, skill, callHash, cause: context.hashRootRequest() };

  // A denied call must be approved anew, including its packages, even if another call has installed them since.
  const denial = denials.find(identity);
  const denied = denial?.downloads.map((name) => ({ name, source: 'denied earlier', isGuessed: false }));
  const downloads = planned.downloads.length > 0 ? planned.downloads : (denied ?? []);
  const run = { ...planned, downloads };
  const subject = { ...hashed, downloads: downloads.map(({ name }) => name) };

  const kinds = requiredApprovals(policy, downloads);
  // The caller can add a flag by itself, so only a person can override a recent denial.
  const acceptsFlags = !denials.isRecent(identity, context.expireMs);
  const usable = acceptsFlags ? listUsableFlags(kinds, downloads) : [];
  const byFlag = usable.filter((kind) => context.flags.includes(kind));
  const byGrant = kinds.filter((kind) => !byFlag.includes(kind) && !denial && hasGrant(approvals, subject, kind));
  const missing = kinds.filter((kind) => !byFlag.includes(kind) && !byGrant.includes(kind));

  const { id: approvalId, state } = reserveOrEnqueue(context, run, { fingerprint, identity, missing }) ?? {};
  if (state !== 'approved' && missing.length > 0 && !approver) {
    if (approvalId) for (const kind of missing) eventLog.emit({ type: 'approval.requested', kind, approvalId });
    throw approvalRequiredError(
      subject,
      missing.every((kind) => usable.includes(kind)) ? usable : [],
      missing,
      approvalId,
    );
  }

  for (const kind of byFlag) {
    eventLog.emit({ type: 'approval.requested', kind });
    eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'flag' });
  }
  for (const kind of byGrant) eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'memory' });
  if (state === 'approved')
    for (const kind of missing)
      eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'person', approvalId });
  else if (approver) await askPerson(context, approver, run, missing, identity);
  return denial && missing.length > 0 ? identity : undefined;
}
