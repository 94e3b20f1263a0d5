/** The Approve and Deny buttons. They keep their position and focus when the request's state changes. */
import { useState } from 'preact/hooks';
import { buildPath } from '../api.ts';
import { Button } from '../components/layout.tsx';
import { ErrorAlert } from '../components/status.tsx';
import { useMutation } from '../resource.ts';
import type { Approval, Me } from '../types.ts';

const CLOSED_MESSAGES: Record<Exclude<Approval['state'], 'pending'>, string> = {
  approved: 'Approved. It runs when the caller repeats the call. Until then, Deny revokes the approval.',
  denied: 'Denied. Nothing was run.',
  spent: 'Approved, and the call has been made.',
  expired: 'Expired. The caller can ask again.',
};

const HOST_CHOICES =
  'Approve covers one repeat of the call. Always covers all later calls of this version, even with secrets or a workspace.';

function describeHostDecision({ state, answers }: Approval): string | undefined {
  if (state === 'denied') return 'Denied. A repeat of the call cannot reach the host.';
  if (state !== 'approved') return undefined;
  const calls = answers.at(-1)?.always ? 'All later calls of this version' : 'One repeat of the call';
  return `Approved. ${calls} can reach the host. Until the call is repeated, Deny revokes the approval.`;
}

/** The server enforces these rules. Checking them here only explains in advance why approving would fail. */
function checkEligibility(approval: Approval, me: Me): [mayApprove: boolean, message: string] {
  const { state, caller, lacking, answers, roles, host } = approval;
  if (state !== 'pending') return [false, (host && describeHostDecision(approval)) ?? CLOSED_MESSAGES[state]];
  if (caller === me.name) return [false, 'This call is your own. Someone else must approve it.'];
  if (host) return [true, HOST_CHOICES];
  if (lacking.every((kind) => kind === 'call')) return [true, 'Approving lets exactly this call run, once.'];
  if (!lacking.includes('dangerous')) return [true, 'Approved hosts and downloads also apply to later calls.'];
  if (answers.some(({ by }) => by === me.name)) return [false, 'You have approved. A second person is needed.'];
  if (lacking.length > 1) return [true, 'Yours would be the first of two approvals.'];
  if (!roles.includes(me.role)) return [false, 'Your role cannot give the second approval.'];
  return [true, 'Yours would be the second approval, which lets the call run.'];
}

export function Decision({ approval, me }: { approval: Approval; me: Me }) {
  const [reason, setReason] = useState('');
  const { send, isBusy, failure } = useMutation();
  const [mayApprove, message] = checkEligibility(approval, me);
  const mayDeny = approval.state === 'pending' || approval.state === 'approved';

  async function answer(verb: 'approve' | 'deny', always?: true) {
    if (!(verb === 'approve' ? mayApprove : mayDeny)) return;
    const body = { reason: reason.trim() || undefined, always };
    if (await send(buildPath(['approvals', approval.id, verb]), { method: 'POST', body })) setReason('');
  }
  // Not a <form>, where Enter in the reason field would approve. `aria-disabled` keeps the focus, unlike `disabled`.
  return (
    <section class="decision" aria-label="Decision">
      {failure && <ErrorAlert failure={failure} />}
      <p role="status">{message}</p>
      <input
        aria-label="Reason"
        placeholder="Reason (optional)"
        value={reason}
        readOnly={!mayDeny}
        onInput={({ currentTarget }) => setReason(currentTarget.value)}
      />
      <Button label="Deny" class="danger" aria-disabled={!mayDeny || isBusy} onClick={() => answer('deny')} />
      {approval.host && (
        <Button label="Always" aria-disabled={!mayApprove || isBusy} onClick={() => answer('approve', true)} />
      )}
      <Button label="Approve" class="primary" aria-disabled={!mayApprove || isBusy} onClick={() => answer('approve')} />
    </section>
  );
}
