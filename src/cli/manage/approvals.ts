/** `sandbox approvals`. */
import { shortDigest } from '../../catalog/rollout.ts';
import { approvalSummaryRows } from '../../operations/approval-summary.ts';
import type { Approval } from '../../operations/approvals.ts';
import { APPROVAL_STATES } from '../../store/approvals.ts';
import { formatColumns, formatTable } from '../terminal.ts';
import { type Action, parseChoice, parseCount, toResult } from './action.ts';

function formatApproval(approval: Approval, inFull = true): string {
  const { id, state, lacking, roles, answers, spentBy, expiresAt } = approval;
  const next = {
    pending: `pending until ${expiresAt}. It lacks: ${lacking.join(', ')}`,
    approved: `approved. Until ${expiresAt}, the same call will run once`,
    spent: `spent, by the execution ${spentBy}`,
    denied: 'denied',
    expired: `expired at ${expiresAt}`,
  }[state];
  const needsSecond = state === 'pending' && lacking.includes('dangerous');
  return formatColumns([
    ['Approval', id],
    ...approvalSummaryRows(approval, inFull),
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
    const state = parseChoice('--status', status, [...APPROVAL_STATES, 'all']);
    const found = await approvals.list({ state, caller, limit: parseCount('--limit', limit) });
    return toResult(
      found,
      (all) =>
        all.map((approval) => formatApproval(approval, false)).join('\n') ||
        `No approval is ${state === 'all' ? 'on record' : (state ?? 'pending')}.\n`,
    );
  },
  'approvals show': async ({ approvals }, [id = '']) => toResult(await approvals.show(id), formatApproval),
  'approvals approve': async ({ approvals }, [id = ''], { by, reason }) =>
    toResult(await approvals.approve(id, { by, reason }), formatApproval),
  'approvals deny': async ({ approvals }, [id = ''], { by, reason }) =>
    toResult(await approvals.deny(id, { by, reason }), formatApproval),
  'approvals remembered': async ({ approvals }) =>
    toResult(await approvals.remembered(), (consents) => {
      const rows = consents.map(({ skill, digest, kind, at, by, subject }) => [
        skill,
        shortDigest(digest),
        kind,
        at,
        by,
        subject,
      ]);
      return formatTable(['skill', 'digest', 'kind', 'when', 'who', 'for'], rows, 'No yes is remembered.');
    }),
  'approvals forget': async ({ approvals }, [skill = '']) =>
    toResult({ forgotten: await approvals.forget(skill) }, ({ forgotten }) => `Forgot ${forgotten}.\n`),
} satisfies Record<string, Action>;
