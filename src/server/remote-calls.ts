/** Starts calls for HTTP clients, and stores the envelopes of asynchronous calls until clients fetch them. */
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
import type { Identity } from './auth.ts';
import type { CallerFiles } from './caller-files.ts';
import { envelopeResponse, type HttpResponse, pendingResponse, redactStatePath } from './responses.ts';

/** An asynchronous call waits up to this long to start, so that most rejections are returned instead of a 202. */
const ADMISSION_TIMEOUT_MS = 1000;
const MAX_EVENT_STREAMS = 64;

export type RemoteOptions = Pick<
  ExecOptions,
  'input' | 'args' | 'stdin' | 'command' | 'files' | 'approval' | 'taskId' | 'idempotencyKey' | 'preview' | 'signal'
>;

export class RemoteCalls {
  isDraining = false;
  readonly #runtime: Runtime;
  readonly #files: CallerFiles;
  readonly #eventStreams = new Map<string, number>();
  readonly #asyncCalls = new Set<string>();

  constructor(runtime: Runtime, files: CallerFiles) {
    this.#runtime = runtime;
    this.#files = files;
  }

  assertNotDraining(): void {
    if (this.isDraining)
      throw new SandboxError('OVERLOADED', 'The server is stopping. Nothing was run.', 'Retry shortly.');
  }

  /** The target is always a catalog name, never a path, and a remote caller cannot add grants or approvals. */
  start(
    { name, only, secretSources, tokenId }: Identity,
    target: string,
    options: RemoteOptions,
    isWaiting: boolean,
  ): Promise<HttpResponse> {
    this.assertNotDraining();
    const started = Promise.withResolvers<void>();
    const { executionId, envelope } = this.#runtime.begin(
      target,
      { ...options, caller: name, only, byName: true, forAgent: true },
      {
        ...this.#files.callOptionsFor(name),
        secretSources,
        tokenId,
        onEvent: ({ type }) => type === 'run.started' && started.resolve(),
      },
    );
    const finished = envelope.then((result) => envelopeResponse(this.redactStatePath(result)));
    if (isWaiting) return finished;
    const timeout = setTimeout(ADMISSION_TIMEOUT_MS, undefined, { ref: false });
    const admitted = Promise.race([started.promise, timeout]).then(() => {
      if (this.#runtime.isActive(executionId)) this.#asyncCalls.add(executionId);
      return pendingResponse(executionId, 'pending');
    });
    return Promise.race([finished, admitted]);
  }

  /** Event streams are limited for each caller, because every stream polls the store ten times a second. */
  countEventStream({ name }: Identity, disconnected: AbortSignal): void {
    const count = (change: number) => this.#eventStreams.set(name, (this.#eventStreams.get(name) ?? 0) + change);
    disconnected.throwIfAborted();
    if (Number(this.#eventStreams.get(name)) >= MAX_EVENT_STREAMS)
      throw new SandboxError('OVERLOADED', `You have ${MAX_EVENT_STREAMS} event streams open.`, 'Close one and retry.');
    count(1);
    disconnected.addEventListener('abort', () => count(-1));
  }

  redactStatePath(envelope: Envelope): Envelope {
    return redactStatePath(envelope, this.#runtime.services.store.dir);
  }

  /** Stores an asynchronous call's full envelope, because the copy in the history is redacted and truncated. */
  onEnded(execution: Execution, envelope: Envelope): void {
    const { call, meta } = execution;
    if (!this.#asyncCalls.delete(meta.executionId)) return;
    const json = JSON.stringify(toStoredEnvelope(execution, this.redactStatePath(envelope)));
    this.#runtime.services.store.results.save(`${meta.executionId}.envelope`, call.caller, Buffer.from(json));
  }

  /** Returns null until the call has ended. */
  findEnvelope({ name }: Identity, { executionId, envelope }: ExecutionRecord): Envelope | null {
    if (!envelope) return null;
    const stored = this.#runtime.services.store.results.read(`${executionId}.envelope`, name, 0, GB);
    return stored ? parseKeepingFloats(new TextDecoder().decode(stored.part)) : this.redactStatePath(envelope);
  }
}
