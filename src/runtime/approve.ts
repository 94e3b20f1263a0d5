/** Gets each yes that a call needs: from a flag, from memory, from the queue, or from a person who can be asked. */
import { once } from 'node:events';
import type { ApprovalKind } from '../broker/events.ts';
import { messageOf, SandboxError } from '../errors.ts';
import { parseExactly } from '../json.ts';
import type { StoredApproval } from '../store/approvals.ts';
import type { Store } from '../store/store.ts';
import {
  type ApprovalRequest,
  type Approver,
  approvalsNeeded,
  type Question,
  type Subject,
  subjectOf,
} from './access.ts';
import type { Host, Job } from './execution.ts';
import { fingerprintOf } from './fingerprint.ts';

/** What a yes of these kinds is about. It is remembered for the digest. */
const lastingOf = ({ access, downloads }: Subject) => ({ network: access.declaredHosts, install: downloads });
const lasts = (kind: ApprovalKind) => kind === 'network' || kind === 'install';

export function remember({ approvals }: Store, subject: Subject, kinds: ApprovalKind[], by: string): void {
  const { skill, digest } = subject;
  for (const kind of kinds.filter(lasts)) approvals.remember({ skill, digest, kind, by }, lastingOf(subject)[kind]);
}

/** All that a yes binds. The line of a file that a rule stands on is not part of it. */
function bindingOf({ policy }: Job, { executionId, downloads, access, ...subject }: Subject): string {
  const { rules, warnings, hostsToApprove, network, ...rest } = policy;
  const [allow, deny] = [network.allow, network.deny].map((list) => list.map(({ origin, ...entry }) => entry));
  return fingerprintOf([subject, rest, { ...network, allow, deny }]);
}

/** Only `true` is a yes. */
async function ask(approver: Approver, request: ApprovalRequest): Promise<boolean> {
  const { signal } = request;
  signal.throwIfAborted();
  try {
    return (await Promise.race([once(signal, 'abort'), approver(request)])) === true;
  } catch (error) {
    throw new SandboxError(
      'APPROVAL_DENIED',
      `Asking for approval failed, which counts as a no: ${messageOf(error)}`,
      'Correct the onApproval listener.',
    );
  } finally {
    // A canceled call is reported as that, whatever became of the question.
    signal.throwIfAborted();
  }
}

const refused = (message: string, details: Record<string, unknown>) =>
  new SandboxError(
    'APPROVAL_DENIED',
    `${message} Nothing was run.`,
    'Do not repeat the call. Ask the person what they want instead.',
    details,
  );

function required(
  subject: Subject,
  kinds: ApprovalKind[],
  missing: ApprovalKind[],
  approvalId: string | undefined,
): SandboxError {
  const { skill, access, downloads } = subject;
  const why = {
    call: `as its tier is ${access.tier}`,
    dangerous: 'a second time',
    network: `to reach ${access.declaredHosts.join(', ')}`,
    install: `to download ${downloads.join(', ').slice(0, 500)}`,
  };
  const message = `The skill ${skill} needs a person's approval (${missing.map((kind) => why[kind]).join('; ')}), and there is nobody to ask. Nothing was run.`;
  const queued = approvalId
    ? `Once they have run \`sandbox approvals approve ${approvalId}\`, repeat this very call. They can also`
    : 'They can';
  const hint = `Ask the person in charge. ${queued} run it on a terminal${subject.via ? '' : `, or with --approve ${kinds.join(',')}`}.`;
  return new SandboxError('APPROVAL_REQUIRED', message, hint, {
    ...(approvalId && { approvalId }),
    kinds: missing,
    downloads,
    access,
  });
}

/** The approval that the caller has named, unless that is for a call which this one leads to. */
function named({ approvals }: Store, id: string, caller: string, fingerprint: string): StoredApproval | undefined {
  const found = approvals.get(id);
  const unusable = (problem: string) =>
    new SandboxError(
      'APPROVAL_DENIED',
      `The approval ${id} ${problem}. Nothing was run.`,
      'Call without it, to ask for a new one.',
      { approvalId: id },
    );
  if (found?.caller !== caller) throw unusable('does not exist');
  if (found.state === 'spent' || found.state === 'expired')
    throw unusable(found.state === 'spent' ? 'has been used' : 'has expired');
  if (found.fingerprint === fingerprint) return found;
  if (JSON.parse(found.request).via) return undefined;
  throw unusable('is for another call: the skill, its version, the input or the policy differs');
}

/** Spends the approval that fits, or else finds or makes the request. Of two calls that race, one gets the yes. */
function consultQueue(
  host: Host,
  job: Job,
  subject: Subject,
  fingerprint: string,
  kinds: ApprovalKind[],
  mayQueue: boolean,
) {
  const { store } = host;
  const { call, meta, conceal } = job.execution;
  const { skill, digest, caller } = subject;
  const covers = (found: StoredApproval) => kinds.every((kind) => found.kinds.includes(kind));
  return store.database.synced(() => {
    const own = call.approval === undefined ? undefined : named(store, call.approval, caller, fingerprint);
    const fitting = (own ? [own] : kinds.length > 0 ? store.approvals.standing(fingerprint) : []).filter(covers);
    const found = ['denied', 'approved', 'pending'].flatMap((state) => fitting.filter((one) => one.state === state))[0];
    if (found?.state === 'approved') store.approvals.spend(found.id, meta.executionId);
    if (found || !mayQueue || kinds.length === 0) return found;
    const request = JSON.stringify({ ...conceal(subject), roles: job.policy.roles });
    return store.approvals.add({ fingerprint, caller, skill, digest, kinds, request }, host.policy.approvals.expire);
  });
}

export async function approve(host: Host, job: Job, question: Question): Promise<void> {
  const { execution, policy } = job;
  const { call, journal, signal, purpose } = execution;
  const kinds = approvalsNeeded(policy, question.downloads);
  if (kinds.length === 0 && call.approval === undefined) return;
  const { input, stdin } = question.invocation;
  const subject = { ...subjectOf(job, question), input: input && parseExactly(String(input)) };
  const fingerprint = bindingOf(job, subject);
  if (execution.approved === fingerprint) return;

  const isRemembered = (kind: ApprovalKind) =>
    lasts(kind) && host.store.approvals.remembers(subject.digest, kind, lastingOf(subject)[kind]);
  const missing = kinds.filter((kind) => !call.approve.includes(kind) && !isRemembered(kind));
  const approver = purpose === 'probe' ? undefined : host.approver;
  // A yes cannot be bound to a stream that is still arriving, and nobody would repeat a probe or a review's run.
  const mayQueue = !approver && Buffer.isBuffer(stdin) && purpose !== 'probe' && !call.study;
  const stored = consultQueue(host, job, subject, fingerprint, missing, mayQueue);
  const approvalId = stored?.id;
  if (stored?.state === 'denied') {
    const { by, reason } = stored.answers.at(-1) ?? {};
    throw refused(`${by} has denied this call of ${subject.skill}${reason ? ` ("${reason}")` : ''}.`, { approvalId });
  }
  const isGranted = stored?.state === 'approved';
  if (missing.length > 0 && !isGranted && !approver) {
    for (const kind of approvalId ? missing : []) journal.emit({ type: 'approval.requested', kind, approvalId });
    throw required(subject, kinds, missing, approvalId);
  }

  for (const kind of kinds) {
    const by = missing.includes(kind) ? 'person' : call.approve.includes(kind) ? 'flag' : 'memory';
    const isAsked = by === 'person' && !isGranted && approver !== undefined;
    if (isAsked || by === 'flag') journal.emit({ type: 'approval.requested', kind });
    const roles = kind === 'dangerous' ? [...policy.roles] : [];
    const approved = !isAsked || (await ask(approver, { kind, ...subjectOf(job, question), roles, signal }));
    journal.emit({ type: 'approval.decided', kind, approved, by, ...(isGranted && by === 'person' && { approvalId }) });
    if (!approved) throw refused(`Approval of the kind "${kind}" was refused for ${subject.skill}.`, { kind });
  }
  if (!isGranted) remember(host.store, subject, missing, 'the person asked');
  execution.approved = fingerprint;
}
