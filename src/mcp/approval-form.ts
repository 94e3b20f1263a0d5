/** What the person is asked about an approval, and what counts as their answer. */
import type { ElicitRequestFormParams, InputResponseView } from '@modelcontextprotocol/server';
import { formatColumns, toSingleLine } from '../display-text.ts';
import { approvalSummaryRows } from '../operations/approval-summary.ts';
import type { Approval } from '../operations/approvals.ts';

/** A dialog cannot show more, and nobody is to approve what they have not seen. */
const MAX_MESSAGE_LENGTH = 20_000;

export interface ApprovalQuestion {
  approvalId: string;
  /** What has to be typed, for the second yes that a dangerous skill takes. */
  name: string | undefined;
  form: ElicitRequestFormParams;
}

export const needsSecondApproval = ({ lacking }: Approval): boolean => lacking.every((kind) => kind === 'dangerous');

/** Undefined if there is nothing to ask, or too much to show. */
export function buildQuestion(approval: Approval): ApprovalQuestion | undefined {
  const { id, state, skill, lacking, access } = approval;
  const name = needsSecondApproval(approval) ? skill : undefined;
  const hosts = lacking.includes('network') ? toSingleLine(access.declaredHosts.join(', ')) : undefined;
  const message = [
    name ? 'This skill is dangerous. To run it, type its name.\n' : 'An agent asks to run this call.\n',
    formatColumns([...approvalSummaryRows(approval, true), ['Approval', id]]),
    name
      ? 'To deny it, submit the form with "Deny this call" set.'
      : 'To deny it, submit the form with "Run this call" off.',
    ...(hosts ? [`A yes also lets this version reach ${hosts} from now on.`] : []),
    ...(lacking.includes('install') ? ['A yes also lets this version download those packages from now on.'] : []),
  ].join('\n');
  if (state !== 'pending' || message.length > MAX_MESSAGE_LENGTH) return undefined;
  // No field has a default, so a client that accepts every form unseen approves nothing.
  const requestedSchema: ElicitRequestFormParams['requestedSchema'] = name
    ? {
        type: 'object',
        properties: {
          name: { type: 'string', title: "The skill's name" },
          deny: { type: 'boolean', title: 'Deny this call' },
        },
      }
    : { type: 'object', properties: { approve: { type: 'boolean', title: 'Run this call' } }, required: ['approve'] };
  return { approvalId: id, name, form: { mode: 'form', message, requestedSchema } };
}

/**
 * Only a submitted form is a person's answer. Clients also send `decline` and `cancel` without showing anything (Codex
 * does when its approvals are off), so those give undefined, as an empty form or a mistyped name does.
 */
export function parseAnswer({ name }: ApprovalQuestion, response: InputResponseView): boolean | undefined {
  if (response.kind !== 'elicit' || response.action !== 'accept') return undefined;
  const { approve, deny, name: typed } = response.content ?? {};
  if (approve === false || deny === true) return false;
  return (name ? typeof typed === 'string' && typed.trim().toLowerCase() === name : approve === true) || undefined;
}
