/**
 * Puts a queued approval to the person behind the client, and repeats the call. An answer is taken only from the
 * protocol's own reply to a question that was asked here, and never from a call's arguments or `_meta`.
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

/** A call's result, and what would have to be asked for it to go further. */
type CallState = { result: ToolResult; question?: ApprovalQuestion };
type Run = () => Promise<ToolResult>;

/** A client that names no mode has forms. */
const supportsForms = ({ elicitation }: ClientCapabilities = {}) =>
  Boolean(elicitation && (elicitation.form || !elicitation.url));

export class ApprovalPrompter {
  readonly #approvals: Approvals;
  /** By `requestState`, which is good for one answer. */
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

  /** The 2025 way. The SDK could derive it from the other, but would lose the approval's id when a question fails. */
  async #promptDuringCall(run: Run, { mcpReq }: ServerContext): Promise<ToolResult> {
    let callState = await this.#attempt(run);
    while (callState.question) {
      const reply = await mcpReq
        .send(
          { method: 'elicitation/create', params: callState.question.form },
          { signal: mcpReq.signal, timeout: ANSWER_TIMEOUT_MS },
        )
        .catch(() => undefined);
      callState = await this.#applyAnswer(callState, inputResponse({ [INPUT_KEY]: reply }, INPUT_KEY), run);
    }
    return callState.result;
  }

  /** Since 2026 the question is the result, and the client sends the call again with the answer. */
  async #promptInResult(run: Run, { mcpReq }: ServerContext): Promise<ToolResult | InputRequiredResult> {
    const given = String(mcpReq.requestState());
    const earlier = this.#awaitingAnswer.get(given);
    this.#awaitingAnswer.delete(given);
    const callState = await (earlier
      ? this.#applyAnswer(earlier, inputResponse(mcpReq.inputResponses, INPUT_KEY), run)
      : this.#attempt(run));
    if (!callState.question) return callState.result;
    const requestState = randomUUID();
    this.#awaitingAnswer.set(requestState, callState);
    for (const oldest of [...this.#awaitingAnswer.keys()].slice(0, -MAX_OPEN_FORMS))
      this.#awaitingAnswer.delete(oldest);
    return inputRequired({
      requestState,
      inputRequests: { [INPUT_KEY]: inputRequired.elicit(callState.question.form) },
    });
  }

  async #attempt(run: Run): Promise<CallState> {
    const result = await run();
    const id = result.error?.code === 'APPROVAL_REQUIRED' && result.error.details?.approvalId;
    // A skill that has run, and whose nested call is what waits, would run a second time.
    if (typeof id !== 'string' || result.meta.attempts) return { result };
    return { result, question: await this.#approvals.show(id).then(buildQuestion, () => undefined) };
  }

  async #applyAnswer({ result, question }: CallState, response: InputResponseView, run: Run): Promise<CallState> {
    const verdict = question && parseAnswer(question, response);
    if (!question || verdict === undefined) return { result };
    // One at a time, so that each sees what the one before has recorded.
    const recorded = this.#recording.then(() => this.#record(question, verdict)).catch(() => undefined);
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
    // The first yes may have come from elsewhere meanwhile, and a second plain yes is not the typed name.
    if (state !== 'pending' || (needsSecondApproval(approval) && !name)) return approval;
    return this.#approvals.approve(approvalId, { by });
  }
}
