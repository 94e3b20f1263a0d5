/** Owns the services that outlive a call, starts calls, and makes sure that each call ends in exactly one envelope. */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { type BackendOptions, Backends } from '../backends/backends.ts';
import type { PoolOptions } from '../backends/isolate/pool.ts';
import { CallClock } from '../broker/clock.ts';
import { createMeta, type Envelope } from '../broker/envelope.ts';
import { EventLog } from '../broker/event-log.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { removeAbandonedTempDirs } from '../broker/files/temp-files.ts';
import { createSecretRedactor } from '../broker/secrets.ts';
import { Catalog } from '../catalog/catalog.ts';
import { ChangeSets } from '../changes/change-sets.ts';
import { closedError, SandboxError } from '../errors.ts';
import { resolvePolicy } from '../policy/effective.ts';
import { loadPolicy } from '../policy/load.ts';
import { Redactor } from '../redaction.ts';
import { SkillLoader } from '../skill/loader.ts';
import { RevocationWatcher } from '../store/revocation-watcher.ts';
import { Store } from '../store/store.ts';
import { type Call, type ExecOptions, type InternalCallOptions, parseCall, toRejectedCall } from './call.ts';
import {
  buildErrorEnvelope,
  type CallOutcome,
  type EndedCall,
  type Execution,
  type ParentLink,
  type ResolvedCall,
} from './execution.ts';
import { Admission } from './middleware/admission.ts';
import { runCall } from './middleware/chain.ts';
import { Recorder, recordStart } from './middleware/history.ts';
import { CallRecord } from './middleware/history-record.ts';
import { writeOrDefer } from './middleware/middleware.ts';
import { findSkill, resolveSecrets } from './resolve.ts';
import { createLocalRunner, type Runner } from './runner.ts';
import { parseSandboxOptions, type SandboxOptions } from './sandbox-options.ts';
import type { RuntimeServices } from './services.ts';

const canceledError = (reason: string) =>
  new SandboxError(
    'CANCELED',
    `The call was canceled: ${reason}.`,
    'If the skill had started, it may have done part of its work.',
  );

export interface RuntimeOptions extends Omit<PoolOptions, 'size'>, Pick<BackendOptions, 'prestartedDriver'> {
  /** Globs over the names of the only skills that the catalog offers. */
  only?: string[];
  /** The maximum total size of the inputs of one caller's running and waiting calls. */
  maxInputBytes?: number;
  /** By default, skills run on this machine. */
  runner?: Runner;
}

export class Runtime {
  readonly services: RuntimeServices;
  /** For the server's metrics and logs. It must not throw. */
  onEnded: ((ended: EndedCall) => void) | undefined;
  readonly #recorder: Recorder | undefined;
  readonly #onEvent: SandboxOptions['onEvent'];
  readonly #admission: Admission;
  readonly #active = new Map<string, { execution: Execution; ended: Promise<void> }>();
  readonly #startupCleanup: Promise<unknown>;
  #closing: Promise<void> | undefined;
  #lastCanceled: Promise<void> = Promise.resolve();

  constructor(options: SandboxOptions, { only, maxInputBytes = Infinity, runner, ...pooling }: RuntimeOptions) {
    const settings = parseSandboxOptions(options);
    const { workers, noJail } = settings;
    const policy = loadPolicy(settings.policy);
    const loader = new SkillLoader();
    const store = new Store(settings.state);
    const changes = new ChangeSets(store);
    this.#startupCleanup = Promise.all([removeAbandonedTempDirs(), changes.cleanUp()]);
    // A command that makes its calls and exits has only one caller, so it reserves no workers for others.
    const reserve = pooling.isLongLived ? pooling.reserve : false;
    const backends = new Backends({ ...pooling, noJail, reserve, size: workers, state: store.dir });
    this.services = {
      policy,
      setup: { policy: options.policy, state: options.state, skills: options.skills },
      loader,
      store,
      changes,
      skillDirs: settings.reservedSkillDirs,
      catalog: new Catalog(settings.skills, store, loader, only),
      backends,
      runner: runner ?? createLocalRunner(backends),
      approver: settings.onApproval,
      revocations: new RevocationWatcher(store),
      start: (call, signal, parent) => this.#start(call, signal, parent),
    };
    // With a fleet, this machine only scans imports and checks schemas, so it need not warm up the policy's backend.
    backends.warm(runner ? { ...policy.settings, backend: 'auto' } : policy.settings);
    if (settings.history)
      this.#recorder = new Recorder(store, (id, actor) => this.#cancel(id, `${actor} asked for that`));
    this.#onEvent = settings.onEvent;
    this.#admission = new Admission({ calls: workers + settings.queue, bytes: maxInputBytes });
  }

  /** Never rejects. */
  exec(target: string, options: ExecOptions = {}, internal: InternalCallOptions = {}): Promise<Envelope> {
    return this.begin(target, options, internal).envelope;
  }

  /** Like `exec`, but returns the id at once. The call is in the history by then, or its envelope will say why not. */
  begin(target: string, options: ExecOptions, internal: InternalCallOptions) {
    const { executionId, outcome } = this.#parseAndStart(target, options, internal);
    return { executionId, envelope: outcome.then(({ envelope }) => envelope) };
  }

  /** Returns the skill and the policy that a call would get, without running anything. */
  async inspect(target: string, options: ExecOptions): Promise<Pick<ResolvedCall, 'skill' | 'origin' | 'policy'>> {
    const call = parseCall(target, options, {});
    const { skill, origin } = await findSkill(this.services, call);
    return { skill, origin, policy: resolvePolicy(this.services.policy, skill, call.grants) };
  }

  /** The number of calls that are running or waiting. */
  get activeCalls(): number {
    return this.#active.size;
  }

  /** Writes the progress of active calls to the history now, and acts on stored requests to cancel them. */
  sync(): void {
    this.#recorder?.tick();
  }

  isActive(executionId: string): boolean {
    return this.#active.has(executionId);
  }

  async cancelAll(reason: string): Promise<void> {
    for (const id of this.#active.keys()) this.#cancel(id, reason);
    await Promise.all(Array.from(this.#active.values(), ({ ended }) => ended));
  }

  /** With the history off, cancels the matching calls, and resolves with their ids once they have ended. */
  async cancelUnrecorded(matches: (execution: Execution) => boolean, actor: string): Promise<string[]> {
    const calls = this.#recorder ? [] : [...this.#active].filter(([, { execution }]) => matches(execution));
    for (const [id] of calls) this.#cancel(id, `${actor} asked for that`);
    await Promise.all(calls.map(([, { ended }]) => ended));
    return calls.map(([id]) => id);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Cancels all active calls, and resolves once no process or temporary directory is left. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.cancelAll('the sandbox was closed');
      this.sync();
      this.#recorder?.stop();
      await this.#startupCleanup;
      const { backends, catalog, changes, loader, store } = this.services;
      await Promise.all([backends.close(), catalog.close(), loader.close(), changes.records.close(), store.close()]);
    })();
    return this.#closing;
  }

  #cancel(executionId: string, reason: string): void {
    const execution = this.#active.get(executionId)?.execution;
    // Every poll of the store repeats a cancel request until the call has ended, and creating an error is expensive.
    if (execution?.signal.aborted === false) execution.abort(canceledError(reason));
  }

  #parseAndStart(target: string, options: ExecOptions, internal: InternalCallOptions) {
    try {
      return this.#start(parseCall(target, options, internal), options.signal);
    } catch (error) {
      return this.#start(toRejectedCall(target, options, internal), undefined, undefined, error);
    }
  }

  /** With a `parseError`, the call is only recorded as failed. */
  #start(call: Call, signal: AbortSignal | undefined, parent?: ParentLink, parseError?: unknown) {
    const record = this.#recorder && !this.#closing && !call.stateless ? new CallRecord() : undefined;
    const execution = this.#createExecution(call, parent, record);
    const { executionId } = execution.meta;
    // The signal of a child call is the sandbox's own, and already has a SandboxError as its reason.
    const cancel = () => execution.abort(parent ? signal?.reason : canceledError('its caller asked for that'));
    if (signal?.aborted) cancel();
    const listener = signal && addAbortListener(signal, cancel);
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    this.#active.set(executionId, { execution, ended });
    const outcome = this.#execute(execution, record, parseError ?? (this.#closing && closedError())).finally(() => {
      listener?.[Symbol.dispose]();
      this.#active.delete(executionId);
      resolve();
    });
    return { executionId, outcome };
  }

  #createExecution(call: Call, parent: ParentLink | undefined, record: CallRecord | undefined): Execution {
    const { store, policy } = this.services;
    const meta = createMeta(randomUUID());
    const controller = new AbortController();
    const eventLog = new EventLog(meta.executionId, this.#createListener(call, record));
    // A skill may pass a secret that it can read on to the skill that it calls.
    eventLog.redactor.include(parent?.execution.eventLog.redactor);
    const policySecrets = createSecretRedactor([
      ...policy.secrets,
      ...(call.secretSources ? resolveSecrets(policy, call) : []),
      ...(call.grants?.secrets ?? []),
    ]);
    const execution: Execution = {
      call,
      parent,
      meta,
      eventLog,
      signal: controller.signal,
      clock: new CallClock(parent?.execution.clock),
      credentials: new Redactor().include(parent?.execution.rootCredentials),
      rootCredentials: parent?.execution.rootCredentials ?? new Redactor(),
      abort: (reason) => controller.abort(reason),
      redactForStorage: (value) => eventLog.redact(policySecrets.redact(value)),
      onStart: () => recordStart(store, execution, () => this.#recorder?.write(execution)),
    };
    return execution;
  }

  /** Returns undefined if nobody listens, so that the event log can skip creating events. */
  #createListener({ onEvent }: Call, record: CallRecord | undefined): SandboxOptions['onEvent'] {
    if (!record && !onEvent) return this.#onEvent;
    return (event: SandboxEvent) => {
      record?.addEvent(event);
      onEvent?.(event);
      return this.#onEvent?.(event);
    };
  }

  /** Records the call, admits it, runs it and records its result. With a `rejection`, that error is the result. */
  async #execute(execution: Execution, record: CallRecord | undefined, rejection: unknown): Promise<CallOutcome> {
    const startTime = performance.now();
    const { store } = this.services;
    const { call, parent, meta, eventLog, signal } = execution;
    eventLog.emit({ type: 'call.started', target: call.target });

    let outcome: CallOutcome;
    try {
      if (record) this.#recorder?.open(execution, record);
      if (!parent) execution.rootCredentials.include(execution.credentials);
      const { inMemoryReason } = store.database;
      if (inMemoryReason)
        eventLog.warn(
          `History and approvals last only as long as this process. Apart from added and disabled skills, denials and canceled tasks, no stored state applies: ${inMemoryReason}. Set SANDBOX_STATE.`,
        );
      if (rejection) throw rejection;
      // A child call must not be rejected because its own parent has filled the queue. `calls.most` limits children.
      using _admitted = parent ? undefined : this.#admission.admit(call);
      signal.throwIfAborted();
      outcome = await runCall(this.services, execution);
    } catch (error) {
      outcome = { envelope: buildErrorEnvelope(rejection ?? error, execution) };
    }

    // A whole queue can be canceled at once. Recording one such call per turn keeps the event loop responsive.
    if (signal.aborted && meta.attempts === 0 && !parent) {
      this.#lastCanceled = this.#lastCanceled.then(() => setImmediate());
      await this.#lastCanceled;
    }
    if (record) await this.#recorder?.saveWholeResult(execution, outcome);
    const { envelope } = outcome;
    const durationMs = Math.round((performance.now() - startTime) * 100) / 100;
    envelope.meta.durationMs = durationMs;
    const ended: EndedCall = {
      ...outcome,
      execution,
      purpose: envelope.meta.replayOf ? 'replay' : call.purpose,
      failureCode: (envelope.error ?? outcome.replacedEnvelope?.error)?.code,
    };
    writeOrDefer(store, outcome, 'The result of this call', () => {
      if (!record?.finalUpdate) record?.end(ended);
      this.#recorder?.write(execution);
    });
    eventLog.emit({ type: 'call.ended', status: envelope.status, code: envelope.error?.code ?? null, durationMs });
    this.onEnded?.(ended);
    if (!this.#closing && !call.direct) store.afterCall(record?.seq);
    return outcome;
  }
}
