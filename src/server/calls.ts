/** Starts a remote caller's calls, and keeps the envelopes of those that nobody waits for. */

import { setTimeout } from 'node:timers/promises';
import type { Envelope } from '../broker/envelope.ts';
import { SandboxError } from '../errors.ts';
import { parseKeepingFloats } from '../json.ts';
import type { ExecOptions } from '../runtime/call.ts';
import type { Execution } from '../runtime/execution.ts';
import { toStoredEnvelope } from '../runtime/middleware/stored-envelope.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { ExecutionRecord } from '../store/history.ts';
import { GB } from '../units.ts';
import { type Answer, answerWith, forRemote, pending } from './answers.ts';
import type { Exchange } from './exchange.ts';
import type { Identity } from './identity.ts';

/** A call that is not waited for still gets this long to be refused, so that most refusals come in its answer. */
const ADMISSION_MS = 1000;
const MOST_FOLLOWED = 64;

export type RemoteOptions = Pick<
  ExecOptions,
  'input' | 'args' | 'stdin' | 'command' | 'files' | 'approval' | 'taskId' | 'idempotencyKey' | 'preview' | 'signal'
>;

export class Calls {
  isDraining = false;
  readonly #runtime: Runtime;
  readonly #exchange: Exchange;
  readonly #followers = new Map<string, number>();
  readonly #unattended = new Set<string>();

  constructor(runtime: Runtime, exchange: Exchange) {
    this.#runtime = runtime;
    this.#exchange = exchange;
  }

  requireOpen(): void {
    if (this.isDraining)
      throw new SandboxError('OVERLOADED', 'The server is stopping. Nothing was run.', 'Call again shortly.');
  }

  /** Whatever the body says, the target is a name, and the call gets no grant and no approval from its caller. */
  start(
    { name, only, secretSources, tokenId }: Identity,
    target: string,
    options: RemoteOptions,
    waits: boolean,
  ): Promise<Answer> {
    this.requireOpen();
    const started = Promise.withResolvers<void>();
    const { executionId, envelope } = this.#runtime.begin(
      target,
      { ...options, caller: name, only, byName: true, forAgent: true },
      {
        ...this.#exchange.doorFor(name),
        secretSources,
        tokenId,
        onEvent: ({ type }) => type === 'run.started' && started.resolve(),
      },
    );
    const answered = envelope.then((whole) => answerWith(this.forRemote(whole)));
    if (waits) return answered;
    const admitted = Promise.race([started.promise, setTimeout(ADMISSION_MS, undefined, { ref: false })]).then(() => {
      if (this.#runtime.isActive(executionId)) this.#unattended.add(executionId);
      return pending(executionId, 'pending');
    });
    return Promise.race([answered, admitted]);
  }

  /** Each stream of events reads the store ten times a second. */
  countFollower({ name }: Identity, gone: AbortSignal): void {
    const count = (change: number) => this.#followers.set(name, (this.#followers.get(name) ?? 0) + change);
    gone.throwIfAborted();
    if (Number(this.#followers.get(name)) >= MOST_FOLLOWED)
      throw new SandboxError(
        'OVERLOADED',
        `You are following ${MOST_FOLLOWED} calls already.`,
        'Try again once one has ended.',
      );
    count(1);
    gone.addEventListener('abort', () => count(-1));
  }

  forRemote(envelope: Envelope): Envelope {
    return forRemote(envelope, this.#runtime.services.store.folder);
  }

  /** The history's copy is masked and cut, and this caller has had no other. */
  onEnded(execution: Execution, envelope: Envelope): void {
    const { call, meta } = execution;
    if (!this.#unattended.delete(meta.executionId)) return;
    const json = JSON.stringify(toStoredEnvelope(execution, this.forRemote(envelope)));
    this.#runtime.services.store.results.keep(`${meta.executionId}.envelope`, call.caller, Buffer.from(json));
  }

  /** Null until the call has ended. */
  envelopeOf({ name }: Identity, { executionId, envelope }: ExecutionRecord): Envelope | null {
    const kept = envelope && this.#runtime.services.store.results.read(`${executionId}.envelope`, name, 0, GB);
    return kept ? parseKeepingFloats(new TextDecoder().decode(kept.part)) : envelope && this.forRemote(envelope);
  }
}
