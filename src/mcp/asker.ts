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
import type { ToolResult } from '../agent/tool.ts';
import { type Approvals, approvalsOf } from '../operations/approvals.ts';
import { whoIs } from '../operations/given.ts';
import type { Store } from '../store/store.ts';
import { isSecondDue, type Question, questionFor, verdictOf } from './question.ts';

const KEY = 'approval';
const MOST_OPEN = 100;
const PATIENCE_MS = 600_000;

/** A call's result, and what would have to be asked for it to go further. */
type Standing = { result: ToolResult; question?: Question };
type Run = () => Promise<ToolResult>;

/** A client that names no mode has forms. */
const hasForms = ({ elicitation }: ClientCapabilities = {}) =>
  Boolean(elicitation && (elicitation.form || !elicitation.url));

export class Asker {
  readonly #approvals: Approvals;
  /** By `requestState`, which is good for one answer. */
  readonly #open = new Map<string, Standing>();
  #recording: Promise<unknown> = Promise.resolve();

  constructor(store: Store) {
    this.#approvals = approvalsOf(store);
  }

  call(run: Run, server: Server, era: ProtocolEra, context: ServerContext): Promise<ToolResult | InputRequiredResult> {
    if (era === 'legacy') return hasForms(server.getClientCapabilities()) ? this.#askMeanwhile(run, context) : run();
    return hasForms(Object(context.mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY])
      ? this.#askInResult(run, context)
      : run();
  }

  /** The 2025 way. The SDK could derive it from the other, but would lose the approval's id when a question fails. */
  async #askMeanwhile(run: Run, { mcpReq }: ServerContext): Promise<ToolResult> {
    let standing = await this.#attempt(run);
    while (standing.question) {
      const reply = await mcpReq
        .send(
          { method: 'elicitation/create', params: standing.question.form },
          { signal: mcpReq.signal, timeout: PATIENCE_MS },
        )
        .catch(() => undefined);
      standing = await this.#goOn(standing, inputResponse({ [KEY]: reply }, KEY), run);
    }
    return standing.result;
  }

  /** Since 2026 the question is the result, and the client sends the call again with the answer. */
  async #askInResult(run: Run, { mcpReq }: ServerContext): Promise<ToolResult | InputRequiredResult> {
    const given = String(mcpReq.requestState());
    const earlier = this.#open.get(given);
    this.#open.delete(given);
    const standing = await (earlier
      ? this.#goOn(earlier, inputResponse(mcpReq.inputResponses, KEY), run)
      : this.#attempt(run));
    if (!standing.question) return standing.result;
    const requestState = randomUUID();
    this.#open.set(requestState, standing);
    for (const oldest of [...this.#open.keys()].slice(0, -MOST_OPEN)) this.#open.delete(oldest);
    return inputRequired({ requestState, inputRequests: { [KEY]: inputRequired.elicit(standing.question.form) } });
  }

  async #attempt(run: Run): Promise<Standing> {
    const result = await run();
    const id = result.error?.code === 'APPROVAL_REQUIRED' && result.error.details?.approvalId;
    // A skill that has run, and whose nested call is what waits, would run a second time.
    if (typeof id !== 'string' || result.meta.attempts) return { result };
    return { result, question: await this.#approvals.show(id).then(questionFor, () => undefined) };
  }

  async #goOn({ result, question }: Standing, response: InputResponseView, run: Run): Promise<Standing> {
    const verdict = question && verdictOf(question, response);
    if (!question || verdict === undefined) return { result };
    // One at a time, so that each sees what the one before has recorded.
    const recorded = this.#recording.then(() => this.#record(question, verdict)).catch(() => undefined);
    this.#recording = recorded;
    const approval = await recorded;
    if (!approval) return { result };
    return approval.state === 'pending' ? { result, question: questionFor(approval) } : this.#attempt(run);
  }

  async #record({ approvalId, name }: Question, isYes: boolean) {
    const by = `${whoIs({})} (in the MCP client)`;
    const approval = await this.#approvals.show(approvalId);
    const { state } = approval;
    if (!isYes) return state === 'denied' ? approval : this.#approvals.deny(approvalId, { by });
    // The first yes may have come from elsewhere meanwhile, and a second plain yes is not the typed name.
    if (state !== 'pending' || (isSecondDue(approval) && !name)) return approval;
    return this.#approvals.approve(approvalId, { by });
  }
}
