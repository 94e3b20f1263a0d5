/** The Approve and Deny buttons. They keep their position and focus when the request's state changes. */
import { useState } from 'preact/hooks';
import { buildPath } from '../api.ts';
import { ErrorAlert } from '../components/status.tsx';
import { useMutation } from '../resource.ts';
import type { Approval, Me } from '../types.ts';

const CLOSED_MESSAGES: Record<Exclude<Approval['state'], 'pending'>, string> = {
  approved: 'Approved. It runs when the caller repeats the call. Until then, Deny takes the yes back.',
  denied: 'Denied. Nothing was run.',
  spent: 'Approved, and the call has been made.',
  expired: 'Expired. The caller can ask again.',
};

/** The server enforces these rules. Checking them here only explains in advance why approving would fail. */
function checkEligibility(
  { state, caller, lacking, answers, roles }: Approval,
  me: Me,
): { mayApprove: boolean; message: string } {
  if (state !== 'pending') return { mayApprove: false, message: CLOSED_MESSAGES[state] };
  if (caller === me.name) return { mayApprove: false, message: 'This call is your own. Someone else must approve it.' };
  if (!lacking.includes('dangerous')) {
    const isRemembered = lacking.some((kind) => kind !== 'call');
    const message = isRemembered
      ? 'A yes to hosts or downloads stands for later calls too.'
      : 'A yes lets exactly this call run, once.';
    return { mayApprove: true, message };
  }
  if (answers.some(({ by }) => by === me.name))
    return { mayApprove: false, message: 'You have said yes. A second person is needed.' };
  if (lacking.length > 1) return { mayApprove: true, message: 'Yours would be the first yes of two.' };
  if (!roles.includes(me.role)) return { mayApprove: false, message: 'The second yes needs another role than yours.' };
  return { mayApprove: true, message: 'Yours would be the second yes, and lets the call run.' };
}

export function Decision({ approval, me }: { approval: Approval; me: Me }) {
  const [reason, setReason] = useState('');
  const { send, isBusy, failure } = useMutation();
  const { mayApprove, message } = checkEligibility(approval, me);
  const mayDeny = approval.state === 'pending' || approval.state === 'approved';

  async function answer(verb: 'approve' | 'deny') {
    const body = { reason: reason.trim() || undefined };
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
      <button type="button" class="danger" aria-disabled={!mayDeny || isBusy} onClick={() => mayDeny && answer('deny')}>
        Deny
      </button>
      <button
        type="button"
        class="primary"
        aria-disabled={!mayApprove || isBusy}
        onClick={() => mayApprove && answer('approve')}
      >
        Approve
      </button>
    </section>
  );
}
