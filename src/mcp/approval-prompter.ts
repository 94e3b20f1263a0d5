/**
 * Asks the MCP client's user to approve a call (through elicitation), records the answer, and repeats the call. Only
 * the protocol's reply to a form sent from here counts as an answer, never a call's arguments or `_meta`.
 */
import { randomUUID } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  type InputResponseView,
  inputRequired,
  inputResponse,
  type ProtocolEra,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { ToolResult } from '../agent/types.ts';
import { type Approvals, createApprovalOperations } from '../operations/approvals.ts';
import { actorName } from '../operations/validation.ts';
import type { Store } from '../store/store.ts';
import { type ApprovalQuestion, buildQuestion, needsSecondApproval, parseAnswer } from './approval-form.ts';

const INPUT_KEY = 'approval';
const MAX_OPEN_FORMS = 100;
const ANSWER_TIMEOUT_MS = 600_000;

/** A call's latest result and, if that result is a request for approval, the question to ask. */
type CallState = { result: ToolResult; question?: ApprovalQuestion };
type Run = () => Promise<ToolResult>;

/** A client that declares elicitation without naming a mode supports forms. */
const supportsForms = ({ elicitation }: ClientCapabilities = {}) =>
  Boolean(elicitation && (elicitation.form || !elicitation.url));

export class ApprovalPrompter {
  readonly #approvals: Approvals;
  /** Keyed by `requestState`. Each key is valid for one answer. */
  readonly #awaitingAnswer = new Map<string, CallState>();
  #recording: Promise<unknown> = Promise.resolve();

  constructor(store: Store) {
    this.#approvals = createApprovalOperations(store);
  }

  call(run: Run, server: Server, era: ProtocolEra, context: ServerContext): Promise<ToolResult | InputRequiredResult> {
    if (era === 'legacy')
      return supportsForms(server.getClientCapabilities()) ? this.#promptDuringCall(run, context) : run();
    return supportsForms(Object(context.mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY])
      ? this.#promptInResult(run, context)
      : run();
  }

  /**
   * The 2025 protocol: the server sends a request during the call. The SDK can emulate this on top of the newer flow,
   * but then loses the approval's id if the request fails.
   */
  async #promptDuringCall(run: Run, { mcpReq }: ServerContext): Promise<ToolResult> {
    let callState = await this.#attempt(run);
    while (callState.question) {
      const request = { method: 'elicitation/create', params: callState.question.form } as const;
      const reply = await mcpReq.send(request, { signal: mcpReq.signal, timeout: ANSWER_TIMEOUT_MS }).catch(() => {});
      callState = await this.#applyAnswer(callState, inputResponse({ [INPUT_KEY]: reply }, INPUT_KEY), run);
    }
    return callState.result;
  }

  /** The 2026 protocol: the form is the call's result, and the client repeats the call with the answer. */
  async #promptInResult(run: Run, { mcpReq }: ServerContext): Promise<ToolResult | InputRequiredResult> {
    const previousState = String(mcpReq.requestState());
    const earlier = this.#awaitingAnswer.get(previousState);
    this.#awaitingAnswer.delete(previousState);
    const callState = await (earlier
      ? this.#applyAnswer(earlier, inputResponse(mcpReq.inputResponses, INPUT_KEY), run)
      : this.#attempt(run));
    if (!callState.question) return callState.result;
    const requestState = randomUUID();
    this.#awaitingAnswer.set(requestState, callState);
    for (const oldest of [...this.#awaitingAnswer.keys()].slice(0, -MAX_OPEN_FORMS))
      this.#awaitingAnswer.delete(oldest);
    const inputRequests = { [INPUT_KEY]: inputRequired.elicit(callState.question.form) };
    return inputRequired({ requestState, inputRequests });
  }

  async #attempt(run: Run): Promise<CallState> {
    const result = await run();
    const id = result.error?.code === 'APPROVAL_REQUIRED' && result.error.details?.approvalId;
    // If the skill has run, a nested call needs the approval, and repeating the call would run the skill twice.
    if (typeof id !== 'string' || result.meta.attempts) return { result };
    return { result, question: await this.#approvals.show(id).then(buildQuestion, () => undefined) };
  }

  async #applyAnswer({ result, question }: CallState, response: InputResponseView, run: Run): Promise<CallState> {
    const isApproved = question && parseAnswer(question, response);
    if (!question || isApproved === undefined) return { result };
    // Answers are recorded one at a time, so that each sees the previous answer.
    const recorded = this.#recording.then(() => this.#record(question, isApproved)).catch(() => undefined);
    this.#recording = recorded;
    const approval = await recorded;
    if (!approval) return { result };
    return approval.state === 'pending' ? { result, question: buildQuestion(approval) } : this.#attempt(run);
  }

  async #record({ approvalId, name }: ApprovalQuestion, isApproved: boolean) {
    const by = `${actorName({})} (in the MCP client)`;
    const approval = await this.#approvals.show(approvalId);
    const { state } = approval;
    if (!isApproved) return state === 'denied' ? approval : this.#approvals.deny(approvalId, { by });
    // The first approval may have come from elsewhere meanwhile. The second one always requires the typed name.
    if (state !== 'pending' || (needsSecondApproval(approval) && !name)) return approval;
    return this.#approvals.approve(approvalId, { by });
  }
}
