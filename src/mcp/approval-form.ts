/** Builds the elicitation form for an approval, and interprets the user's answer. */
import type { ElicitRequestFormParams, InputResponseView } from '@modelcontextprotocol/server';
import type { ApprovalRequest } from '../approvals/request.ts';
import { formatColumns, toSingleLine } from '../display-text.ts';
import { approvalSummaryRows, hostSummaryRows, summarizeChanges } from '../operations/approval-summary.ts';
import type { Approval } from '../operations/approvals.ts';
import { foldName } from '../skill-name.ts';

/** A longer message would not fit in a dialog, and a user must not approve what they cannot read. */
const MAX_MESSAGE_LENGTH = 20_000;

// No field has a default, so a client that accepts every form automatically approves nothing.
const APPROVE_FORM: ElicitRequestFormParams['requestedSchema'] = {
  type: 'object',
  properties: { approve: { type: 'boolean', title: 'Run this call' } },
  required: ['approve'],
};
const SAVE_FORM: ElicitRequestFormParams['requestedSchema'] = {
  ...APPROVE_FORM,
  properties: { approve: { type: 'boolean', title: 'Save these changes' } },
};
const TYPE_NAME_FORM: ElicitRequestFormParams['requestedSchema'] = {
  type: 'object',
  properties: {
    name: { type: 'string', title: "The skill's name" },
    deny: { type: 'boolean', title: 'Deny this call' },
  },
};

/** `no` is first, for a client that picks the first choice by itself. */
const HOST_ANSWERS = ['no', 'once', 'always'] as const;
const HOST_FORM: ElicitRequestFormParams['requestedSchema'] = {
  type: 'object',
  properties: { answer: { type: 'string', title: 'Allow this host', enum: [...HOST_ANSWERS] } },
  required: ['answer'],
};

export interface ApprovalQuestion {
  approvalId: string;
  /** The skill name that the user must type to give a dangerous skill its second approval. */
  name: string | undefined;
  form: ElicitRequestFormParams;
}

/** Returns undefined unless the approval is a pending question about a host. */
export function buildHostForm(approval: Approval): ElicitRequestFormParams | undefined {
  const { id, state, host } = approval;
  if (state !== 'pending' || !host) return undefined;
  const message = [
    'A running skill asks to reach a host that the policy does not list.\n',
    formatColumns([...hostSummaryRows(approval, host), ['Approval', id]]),
  ].join('\n');
  return { mode: 'form', message, requestedSchema: HOST_FORM };
}

/** Returns undefined for no answer, as `parseAnswer` does. */
export function parseHostAnswer(response: InputResponseView): (typeof HOST_ANSWERS)[number] | undefined {
  if (response.kind !== 'elicit' || response.action !== 'accept') return undefined;
  return HOST_ANSWERS.find((answer) => answer === response.content?.answer);
}

/** Builds the form for a request of the kind `files`. Returns undefined if it is too long to display. */
export function buildChangesForm({ skill, changes }: ApprovalRequest): ElicitRequestFormParams | undefined {
  if (!changes) return undefined;
  const message = [
    'A skill has run, and asks to save changes to protected paths.\n',
    summarizeChanges(skill, changes),
    'Unless you approve, nothing is saved, and the changes are held.',
  ].join('\n');
  return message.length > MAX_MESSAGE_LENGTH ? undefined : { mode: 'form', message, requestedSchema: SAVE_FORM };
}

export const needsSecondApproval = ({ lacking }: Approval): boolean => lacking.every((kind) => kind === 'dangerous');

/** Returns undefined if the approval is not pending, or is too long to display. */
export function buildQuestion(approval: Approval): ApprovalQuestion | undefined {
  const { id, state, skill, lacking, access } = approval;
  const name = needsSecondApproval(approval) ? skill : undefined;
  const hosts = lacking.includes('network') ? toSingleLine(access.declaredHosts.join(', ')) : undefined;
  const message = [
    name ? 'This skill is dangerous. To run it, type its name.\n' : 'An agent asks to run this call.\n',
    formatColumns([...approvalSummaryRows(approval, true), ['Approval', id]]),
    `To deny it, submit the form with ${name ? '"Deny this call" set' : '"Run this call" off'}.`,
    ...(hosts ? [`Approving also lets this version reach ${hosts} from now on.`] : []),
    ...(lacking.includes('install') ? ['Approving also lets this version download those packages from now on.'] : []),
  ].join('\n');
  if (state !== 'pending' || message.length > MAX_MESSAGE_LENGTH) return undefined;
  const requestedSchema = name ? TYPE_NAME_FORM : APPROVE_FORM;
  return { approvalId: id, name, form: { mode: 'form', message, requestedSchema } };
}

/**
 * Returns true for an approval, false for a denial, and undefined for no answer, such as an empty form or a mistyped
 * name. `decline` and `cancel` are no answer either: clients send them without showing the form, as Codex does when its
 * approvals are off.
 */
export function parseAnswer({ name }: Partial<ApprovalQuestion>, response: InputResponseView): boolean | undefined {
  if (response.kind !== 'elicit' || response.action !== 'accept') return undefined;
  const { approve, deny, name: typed } = response.content ?? {};
  if (approve === false || deny === true) return false;
  return (name ? typeof typed === 'string' && foldName(typed.trim()) === name : approve === true) || undefined;
}
