/**
 * Handles a skill's calls of other skills. They arrive as HTTP requests to a reserved `.invalid` host name, because
 * every backend and language can send those. Such a request never reaches the network.
 */

import { setMaxListeners } from 'node:events';
import { unescape as percentDecode } from 'node:querystring';
import { SandboxError } from '../errors.ts';
import { type EffectivePolicy, matchesAnyGlob } from '../policy/effective.ts';
import { limitError } from '../policy/limits.ts';
import { foldName, isSkillName, MAX_QUALIFIED_NAME_LENGTH } from '../skill-name.ts';
import { KB } from '../units.ts';
import { awaitsApproval, type Envelope, toErrorEnvelope } from './envelope.ts';
import type { DenialSink } from './events.ts';
import type { IncomingResponse, OutgoingRequest } from './http/messages.ts';

export const CALL_URL = 'http://skill-sandbox.invalid/calls';
/** A client that tunnels through the proxy also sends the port. */
export const CALL_URL_PREFIX = /^http:\/\/skill-sandbox\.invalid(:80)?\/calls\//;
const CHUNK_BYTES = 256 * KB;

/** Starts a nested call, which passes through the whole pipeline like any other call. */
export interface NestedCaller {
  /** The nesting depth of the calling skill. It is 0 for a root call. */
  depth: number;
  /** Throws a `SandboxError` if it cannot start the call. */
  call(name: string, json: Buffer, signal: AbortSignal): Promise<Envelope>;
}

export const mayCall = ({ allow, deny }: EffectivePolicy['calls'], name: string): boolean =>
  matchesAnyGlob(allow, name) && !matchesAnyGlob(deny, name);

/** Removes the callee's logs, files and denials, which are for the operator and not for the calling skill. */
function toCallerEnvelope({ meta: { executionId, skill, version, durationMs, degraded }, ...rest }: Envelope) {
  return { ...rest, meta: { executionId, skill, version, durationMs, degraded } };
}

export class NestedCallBroker {
  /** The worker lane of this run: 0 if it cannot call skills, and otherwise its nesting depth plus 1. See `Lane`. */
  readonly lane: number;
  readonly #policy: EffectivePolicy;
  readonly #denials: DenialSink;
  readonly #nestedCaller: NestedCaller | undefined;
  readonly #running = new Set<Promise<Envelope>>();
  #abortController: AbortController | undefined;
  #isClosed = false;
  #pendingInputBytes = 0;

  constructor(policy: EffectivePolicy, denials: DenialSink, nestedCaller: NestedCaller | undefined) {
    this.#policy = policy;
    this.#denials = denials;
    this.#nestedCaller = nestedCaller;
    this.lane = nestedCaller && policy.calls.allow.length > 0 ? nestedCaller.depth + 1 : 0;
  }

  /** Reports a rejected call in the envelope, and records it as a denial. `json` is empty for a call with no input. */
  async call(requestedName: string, json: Buffer): Promise<ReturnType<typeof toCallerEnvelope>> {
    const name = foldName(requestedName.slice(0, MAX_QUALIFIED_NAME_LENGTH + 1));
    this.#pendingInputBytes += json.length;
    try {
      const envelope = await this.start(name, json);
      const { code, message, hint, details } = envelope.error ?? {};
      if (code === 'APPROVAL_REQUIRED' || code === 'APPROVAL_DENIED') {
        // `meta.skill` is null if the callee is hidden from the caller.
        const target = envelope.meta.skill ?? 'another skill';
        const problem = code === 'APPROVAL_REQUIRED' ? "needs a person's approval" : 'was not approved';
        const summary = `The skill has run, but its call of ${target} ${problem}. meta.denials has the details.`;
        const error = new SandboxError(code, summary, String(hint), details);
        this.#denials.deny({ kind: 'call', target, reason: `${message} ${hint}` }, error);
      } else if (envelope.error && awaitsApproval(envelope.error)) {
        const target = envelope.meta.skill ?? 'another skill';
        const summary = `The skill has run, but its call of ${target} needs a person's approval to reach a host.`;
        const error = new SandboxError('NETWORK_DENIED', summary, String(hint), { approvalId: details?.approvalId });
        this.#denials.deny({ kind: 'call', target, reason: `${message} ${hint}` }, error);
      }
      return toCallerEnvelope(envelope);
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      this.#denials.deny({ kind: 'call', target: name, reason: error.message }, error);
      return toCallerEnvelope(toErrorEnvelope(error));
    } finally {
      this.#pendingInputBytes -= json.length;
    }
  }

  async handleRequest({ url, method, body }: OutgoingRequest<Buffer>): Promise<IncomingResponse> {
    const isCall = method.toUpperCase() === 'POST';
    const name = percentDecode(url.replace(CALL_URL_PREFIX, ''));
    const reply = isCall ? await this.call(name, body) : 'To call a skill, POST its input.';
    const bytes = Buffer.from(JSON.stringify(reply));
    async function* chunks() {
      for (let start = 0; start < bytes.length; start += CHUNK_BYTES) yield bytes.subarray(start, start + CHUNK_BYTES);
    }
    return {
      ...(isCall ? { status: 200, statusText: 'OK' } : { status: 405, statusText: 'Method Not Allowed' }),
      headers: [
        ['content-type', 'application/json'],
        ['content-length', String(bytes.length)],
      ],
      body: chunks(),
    };
  }

  /** Cancels the nested calls and waits for them, so that none outlives the run that made it. */
  async close(): Promise<void> {
    this.#isClosed = true;
    if (!this.#abortController) return;
    const message = 'The call was canceled: the skill that made it has ended.';
    this.#abortController.abort(new SandboxError('CANCELED', message, 'It may have done part of its work.'));
    await Promise.allSettled(this.#running);
  }

  /** Like `call`, but throws if the call is not allowed, and records no denial. */
  start(name: string, json: Buffer): Promise<Envelope> {
    const { calls, limits } = this.#policy;
    const permissionDenied = (reason: string, hint: string) =>
      new SandboxError('PERMISSION_DENIED', `The skill may not call ${name}: ${reason}.`, hint, { callee: name });
    if (!isSkillName(name))
      throw permissionDenied('that is not the name of a skill', 'A skill calls another by its name in the catalog.');
    if (!mayCall(calls, name))
      throw permissionDenied(
        'the policy\'s "calls" does not allow it',
        `To allow it, put "calls: {allow: [${name}]}" in a rule that selects the caller by source or digest. An entry under "deny" still wins.`,
      );
    if (!this.#nestedCaller || this.#isClosed)
      throw permissionDenied('this run may have no real effect', 'Call the skill itself.');
    for (const limit of ['output', 'response'] as const)
      if (json.length > limits[limit]) throw limitError(limit, limits, 'The input of a nested call is larger than');
    if (this.#pendingInputBytes > limits.memory)
      throw limitError('memory', limits, 'The inputs of the calls under way need more memory than');
    this.#abortController ??= new AbortController();
    setMaxListeners(0, this.#abortController.signal);
    const running = this.#nestedCaller.call(name, json, this.#abortController.signal);
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }
}
