/** Owns what outlives a call, admits calls, and sees to it that each ends in exactly one envelope. */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Backends } from '../backends/backends.ts';
import type { PoolOptions } from '../backends/isolate/pool.ts';
import { createMeta, type Envelope } from '../broker/envelope.ts';
import { EventLog } from '../broker/event-log.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { removeAbandonedTempDirs } from '../broker/files/temp-files.ts';
import { createSecretRedactor } from '../broker/secrets.ts';
import { Catalog } from '../catalog/catalog.ts';
import { ChangeSets } from '../changes/change-sets.ts';
import { SandboxError } from '../errors.ts';
import { resolvePolicy } from '../policy/effective.ts';
import { loadPolicy } from '../policy/load.ts';
import { Redactor } from '../redaction.ts';
import { SkillLoader } from '../skill/loader.ts';
import { RevocationWatcher } from '../store/revocation-watcher.ts';
import { Store } from '../store/store.ts';
import { type Call, type ExecOptions, type InternalCallOptions, parseCall, toRejectedCall } from './call.ts';
import { Admission } from './middleware/admission.ts';
import { runCall } from './middleware/chain.ts';
import { Recorder, recordStart } from './middleware/history.ts';
import { CallRecord } from './middleware/history-record.ts';
import { findSkill, resolveSecrets } from './resolve.ts';
import { createLocalRunner, type Runner } from './runner.ts';
import { parseSandboxOptions, type SandboxOptions } from './sandbox-options.ts';
import {
  buildEnvelope,
  type Execution,
  type ParentLink,
  type ResolvedCall,
  type RuntimeServices,
  toErrorResult,
  writeOrDefer,
} from './services.ts';

const canceledError = (why: string) =>
  new SandboxError('CANCELED', `The call was canceled: ${why}.`, 'The skill may have done part of its work.');
const closedError = () =>
  new SandboxError('BACKEND_UNAVAILABLE', 'This sandbox has been closed.', 'Make another with createSandbox().');

interface RuntimeOptions extends Omit<PoolOptions, 'size'> {
  /** The catalog has no other skill. */
  only?: string[];
  /** The most bytes that the inputs of one caller's calls under way may take. */
  maxInputBytes?: number;
  /** Default: skills run on this machine. */
  runner?: Runner;
}

export class Runtime {
  readonly services: RuntimeServices;
  /** For a server's metrics and logs. It must not throw. */
  onEnded: ((execution: Execution, envelope: Envelope) => void) | undefined;
  readonly #recorder: Recorder | undefined;
  readonly #onEvent: SandboxOptions['onEvent'];
  readonly #admission: Admission;
  readonly #active = new Map<string, { controller: AbortController; ended: Promise<unknown>; execution?: Execution }>();
  readonly #changesTidied: Promise<void>;
  readonly #tempSwept = removeAbandonedTempDirs();
  #closing: Promise<void> | undefined;
  #lastCanceled: Promise<void> = Promise.resolve();

  constructor(options: SandboxOptions, { only, maxInputBytes = Infinity, runner, ...pooling }: RuntimeOptions) {
    const {
      policy: source,
      skills,
      guarded,
      state,
      history,
      onApproval,
      onEvent,
      workers,
      queue,
    } = parseSandboxOptions(options);
    const [policy, loader, store] = [loadPolicy(source), new SkillLoader(), new Store(state)];
    // A command that makes its calls and exits has one caller, whatever that is named.
    const reserve = pooling.staysUp ? pooling.reserve : false;
    const changes = new ChangeSets(store);
    this.#changesTidied = changes.cleanUp();
    const backends = new Backends({ ...pooling, noJail: options.noJail, reserve, size: workers, state: store.dir });
    this.services = {
      policy,
      loader,
      store,
      changes,
      skillDirs: guarded,
      catalog: new Catalog(skills, store, loader, only),
      backends,
      runner: runner ?? createLocalRunner(backends),
      approver: onApproval,
      revocations: new RevocationWatcher(store),
      start: (call, signal, parent) => this.#start(call, signal, parent),
    };
    // Imports and schemas are examined here, wherever the skill runs.
    backends.warm(runner ? { ...policy.settings, backend: 'auto' } : policy.settings);
    this.#recorder = history ? new Recorder(store, (id, by) => this.#cancel(id, `${by} asked for that`)) : undefined;
    this.#onEvent = onEvent;
    this.#admission = new Admission({ calls: workers + queue, bytes: maxInputBytes });
  }

  /** Never rejects. */
  exec(target: string, options: ExecOptions = {}, internal: InternalCallOptions = {}): Promise<Envelope> {
    return this.begin(target, options, internal).envelope;
  }

  /** As `exec`. By the time that it returns, the call is on record, or its envelope will say why not. */
  begin(target: string, options: ExecOptions, internal: InternalCallOptions): ReturnType<RuntimeServices['start']> {
    try {
      return this.#start(parseCall(target, options, internal), options.signal);
    } catch (error) {
      return this.#start(toRejectedCall(target, options, internal), undefined, undefined, error);
    }
  }

  /** The skill and the policy that a call would have. Nothing runs. */
  async inspect(target: string, options: ExecOptions): Promise<Omit<ResolvedCall, 'execution'>> {
    const call = parseCall(target, options, {});
    const { skill, origin } = await findSkill(this.services, call);
    return { skill, origin, policy: resolvePolicy(this.services.policy, skill, call.grants) };
  }

  /** Calls that are running or waiting. */
  get activeCalls(): number {
    return this.#active.size;
  }

  /** Writes what the calls under way have done so far, and cancels those for which that has been asked. */
  sync(): void {
    this.#recorder?.tick();
  }

  isActive(executionId: string): boolean {
    return this.#active.has(executionId);
  }

  async cancelAll(why: string): Promise<void> {
    for (const id of this.#active.keys()) this.#cancel(id, why);
    await Promise.all(Array.from(this.#active.values(), ({ ended }) => ended));
  }

  /** Cancels those of this process's calls that fit and have no record, and resolves with their ids once they have ended. */
  async cancelUnrecorded(matches: (execution: Execution) => boolean, by: string): Promise<string[]> {
    const calls = this.#recorder
      ? []
      : [...this.#active].filter(([, { execution }]) => execution && matches(execution));
    for (const [id] of calls) this.#cancel(id, `${by} asked for that`);
    await Promise.all(calls.map(([, { ended }]) => ended));
    return calls.map(([id]) => id);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Cancels the calls that are under way, and returns once no process or folder is left. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.cancelAll('the sandbox was closed');
      this.sync();
      this.#recorder?.stop();
      await this.#changesTidied;
      const { backends, catalog, changes, store } = this.services;
      await Promise.all([backends.close(), catalog.close(), changes.records.close(), store.close(), this.#tempSwept]);
    })();
    return this.#closing;
  }

  /** Each poll of the store repeats a request until its call has ended, and an error's stack is costly to capture. */
  #cancel(executionId: string, why: string): void {
    const controller = this.#active.get(executionId)?.controller;
    if (controller?.signal.aborted === false) controller.abort(canceledError(why));
  }

  /** With a `refusal`, the call is recorded and goes no further. */
  #start(call: Call, signal: AbortSignal | undefined, parent?: ParentLink, refusal?: unknown) {
    const executionId = randomUUID();
    const [controller, { promise: ended, resolve }] = [new AbortController(), Promise.withResolvers<void>()];
    // One that was made by the product itself already has its reason.
    const cancel = () => controller.abort(parent ? signal?.reason : canceledError('its caller asked for that'));
    if (signal?.aborted) cancel();
    const listener = signal && addAbortListener(signal, cancel);
    const rejection = refusal ?? (this.#closing && closedError());
    this.#active.set(executionId, { controller, ended });
    const envelope = this.#execute(executionId, call, controller, parent, rejection).finally(() => {
      listener?.[Symbol.dispose]();
      this.#active.delete(executionId);
      resolve();
    });
    return { executionId, envelope };
  }

  async #execute(
    executionId: string,
    call: Call,
    controller: AbortController,
    parent: ParentLink | undefined,
    refusal: unknown,
  ): Promise<Envelope> {
    const startTime = performance.now();
    const { signal } = controller;
    const { store, policy } = this.services;
    const recorder = this.#closing || call.stateless ? undefined : this.#recorder;
    const record = recorder && new CallRecord();
    const eventLog = new EventLog(executionId, this.#listenerFor(call, record));
    // A skill may pass a secret that it can read on to the one that it calls.
    eventLog.redactor.include(parent?.execution.eventLog.redactor);
    const policySecrets = createSecretRedactor([
      ...policy.secrets,
      ...(call.secretSources ? resolveSecrets(policy, call) : []),
      ...(call.grants?.secrets ?? []),
    ]);
    const meta = createMeta(executionId);
    const execution: Execution = {
      call,
      parent,
      purpose: call.purpose ?? 'call',
      meta,
      eventLog,
      signal,
      abort: (reason) => controller.abort(reason),
      idempotent: false,
      redactForStorage: (value) => eventLog.redact(policySecrets.redact(value)),
      credentials: new Redactor().include(parent?.execution.rootCredentials),
      rootCredentials: parent?.execution.rootCredentials ?? new Redactor(),
      onStart: () => recordStart(store, execution, () => recorder?.write(execution)),
    };
    Object.assign(this.#active.get(executionId) ?? {}, { execution });
    eventLog.emit({ type: 'call.started', target: call.target });

    let envelope: Envelope;
    try {
      if (record) recorder.open(execution, record);
      if (!parent) execution.rootCredentials.include(execution.credentials);
      const { inMemoryReason: whyInMemory } = store.database;
      if (whyInMemory)
        eventLog.warn(
          `History and approvals last only as long as this process. Apart from added and disabled skills, denials and canceled tasks, no stored state applies: ${whyInMemory}. Set SANDBOX_STATE.`,
        );
      if (refusal) throw refusal;
      // Nested calls are bounded by their first, and must not be turned away because it has filled the queue.
      using _admitted = parent ? undefined : this.#admission.admit(call);
      signal.throwIfAborted();
      envelope = await runCall(this.services, execution);
    } catch (error) {
      envelope = buildEnvelope(toErrorResult(refusal ?? error), execution);
    }

    // A whole queue can be canceled at once. Its calls are recorded one for each turn of the event loop.
    if (signal.aborted && meta.attempts === 0 && !parent) {
      this.#lastCanceled = this.#lastCanceled.then(() => setImmediate());
      await this.#lastCanceled;
    }
    const durationMs = Math.round((performance.now() - startTime) * 100) / 100;
    envelope.meta.durationMs = durationMs;
    writeOrDefer(this.services, envelope, 'The result of this call', () => {
      if (!record?.ending) record?.end(execution, envelope);
      recorder?.write(execution);
    });
    eventLog.emit({ type: 'call.ended', status: envelope.status, code: envelope.error?.code ?? null, durationMs });
    this.onEnded?.(execution, envelope);
    if (!this.#closing && !call.direct) store.afterCall(record?.seq);
    return envelope;
  }

  #listenerFor({ onEvent }: Call, record: CallRecord | undefined): SandboxOptions['onEvent'] {
    if (!record && !onEvent) return this.#onEvent;
    return (event: SandboxEvent) => {
      record?.addEvent(event);
      onEvent?.(event);
      return this.#onEvent?.(event);
    };
  }
}
