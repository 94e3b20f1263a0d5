/** `sandbox approvals`. */
import { shortDigest } from '../../catalog/rollout.ts';
import { subjectRows } from '../../operations/approval-view.ts';
import type { Approval } from '../../operations/approvals.ts';
import { APPROVAL_STATES } from '../../store/approvals.ts';
import { columns, table } from '../terminal.ts';
import { type Action, shown, toCount, toWord } from './action.ts';

function view(approval: Approval, isWhole = true): string {
  const { id, state, lacking, roles, answers, spentBy, expiresAt } = approval;
  const next = {
    pending: `pending until ${expiresAt}. It lacks: ${lacking.join(', ')}`,
    approved: `approved. Until ${expiresAt}, the same call will run once`,
    spent: `spent, by the execution ${spentBy}`,
    denied: 'denied',
    expired: `expired at ${expiresAt}`,
  }[state];
  const needsSecond = state === 'pending' && lacking.includes('dangerous');
  return columns([
    ['Approval', id],
    ...subjectRows(approval, isWhole),
    [
      'Answers',
      answers.map(
        ({ approved, kinds, by, at, reason }) =>
          `${approved ? `yes to ${kinds.join(', ')}` : 'no'}, by ${by} at ${at}${reason ? `: ${reason}` : ''}`,
      ),
    ],
    [
      'Not shown',
      approval.isBrief ? `its large input, arguments and files. See \`sandbox approvals show ${id}\`` : undefined,
    ],
    ['State', next],
    ['Second yes', needsSecond ? `a dangerous skill takes a second approve, by ${roles.join(' or ')}` : undefined],
  ]);
}

export const APPROVAL_ACTIONS = {
  async 'approvals list'({ approvals }, _args, { status, caller, limit }) {
    const state = toWord('--status', status, [...APPROVAL_STATES, 'all']);
    const found = await approvals.list({ state, caller, limit: toCount('--limit', limit) });
    return shown(
      found,
      (all) =>
        all.map((one) => view(one, false)).join('\n') ||
        `No approval is ${state === 'all' ? 'on record' : (state ?? 'pending')}.\n`,
    );
  },
  'approvals show': async ({ approvals }, [id = '']) => shown(await approvals.show(id), view),
  'approvals approve': async ({ approvals }, [id = ''], { by, reason }) =>
    shown(await approvals.approve(id, { by, reason }), view),
  'approvals deny': async ({ approvals }, [id = ''], { by, reason }) =>
    shown(await approvals.deny(id, { by, reason }), view),
  'approvals remembered': async ({ approvals }) =>
    shown(await approvals.remembered(), (consents) => {
      const rows = consents.map(({ skill, digest, kind, at, by, subject }) => [
        skill,
        shortDigest(digest),
        kind,
        at,
        by,
        subject,
      ]);
      return table(['skill', 'digest', 'kind', 'when', 'who', 'for'], rows, 'No yes is remembered.');
    }),
  'approvals forget': async ({ approvals }, [skill = '']) =>
    shown({ forgotten: await approvals.forget(skill) }, ({ forgotten }) => `Forgot ${forgotten}.\n`),
} satisfies Record<string, Action>;
