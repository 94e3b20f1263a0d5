/** The two buttons. They keep their places, and the focus, whatever becomes of the request. */
import { useState } from 'preact/hooks';
import { pathOf } from '../api.ts';
import { Failed } from '../parts/loaded.tsx';
import { useChange } from '../resource.ts';
import type { Approval, Me } from '../types.ts';

const CLOSED: Record<Exclude<Approval['state'], 'pending'>, string> = {
  approved: 'Approved. It runs when the caller repeats the call. Until then, Deny takes the yes back.',
  denied: 'Denied. Nothing was run.',
  spent: 'Approved, and the call has been made.',
  expired: 'Expired. The caller can ask again.',
};

/** The server decides. This only spares a person a refusal that is certain. */
function standing({ state, caller, lacking, answers, roles }: Approval, me: Me): { mayApprove: boolean; says: string } {
  if (state !== 'pending') return { mayApprove: false, says: CLOSED[state] };
  if (caller === me.name) return { mayApprove: false, says: 'This call is your own. Someone else must approve it.' };
  if (!lacking.includes('dangerous')) {
    const lasts = lacking.some((kind) => kind !== 'call');
    const says = lasts
      ? 'A yes to hosts or downloads stands for later calls too.'
      : 'A yes lets exactly this call run, once.';
    return { mayApprove: true, says };
  }
  if (answers.some(({ by }) => by === me.name))
    return { mayApprove: false, says: 'You have said yes. A second person is needed.' };
  if (lacking.length > 1) return { mayApprove: true, says: 'Yours would be the first yes of two.' };
  if (!roles.includes(me.role)) return { mayApprove: false, says: 'The second yes needs another role than yours.' };
  return { mayApprove: true, says: 'Yours would be the second yes, and lets the call run.' };
}

export function Decision({ approval, me }: { approval: Approval; me: Me }) {
  const [reason, setReason] = useState('');
  const { send, isBusy, failure } = useChange();
  const { mayApprove, says } = standing(approval, me);
  const mayDeny = approval.state === 'pending' || approval.state === 'approved';

  async function answer(verb: 'approve' | 'deny') {
    const body = { reason: reason.trim() || undefined };
    if (await send(pathOf(['approvals', approval.id, verb]), { method: 'POST', body })) setReason('');
  }
  // Not a form, in which Enter in the field would approve. Not `disabled`, which would drop the focus.
  return (
    <section class="decision" aria-label="Decision">
      {failure && <Failed failure={failure} />}
      <p role="status">{says}</p>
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
