/** Owns what outlives a call, admits calls, and sees to it that each ends in exactly one envelope. */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Backends } from '../backends/backends.ts';
import type { PoolOptions } from '../backends/isolate/pool.ts';
import { blankMeta, type Envelope } from '../broker/envelope.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { sweepAbandoned } from '../broker/files/store.ts';
import { Journal } from '../broker/journal.ts';
import { redactorForAll, redactWith } from '../broker/secrets.ts';
import { Catalog } from '../catalog/catalog.ts';
import { ChangeSets } from '../changes/change-sets.ts';
import { SandboxError } from '../errors.ts';
import { resolvePolicy } from '../policy/effective.ts';
import { loadPolicy } from '../policy/load.ts';
import { SkillLoader } from '../skill/loader.ts';
import { Store } from '../store/store.ts';
import { Admission } from './admission.ts';
import { afterwards, asResult, type Execution, type Host, type Job, type Parent, seal } from './execution.ts';
import { findSkill, secretsFor } from './find.ts';
import { throughLayers } from './layers.ts';
import { type Call, type DoorOptions, type ExecOptions, parseCall, refusedCall } from './options.ts';
import { CallRecord } from './record.ts';
import { Recorder, recordStart } from './recorder.ts';
import { Masker } from './redaction.ts';
import { Revocations } from './revocations.ts';
import { type Runner, runnerOn } from './runner.ts';
import { parseSetup, type SandboxOptions } from './setup.ts';

const canceled = (why: string) =>
  new SandboxError('CANCELED', `The call was canceled: ${why}.`, 'The skill may have done part of its work.');
const closed = () =>
  new SandboxError('BACKEND_UNAVAILABLE', 'This sandbox has been closed.', 'Make another with createSandbox().');

interface Hosting extends Omit<PoolOptions, 'size'> {
  /** The catalog has no other skill. */
  only?: string[];
  /** The most bytes that the inputs of one caller's calls under way may take. */
  inputRoom?: number;
  /** Default: skills run on this machine. */
  runner?: Runner;
}

export class Runtime {
  readonly host: Host;
  /** For a server's metrics and logs. It must not throw. */
  onEnded: ((execution: Execution, envelope: Envelope) => void) | undefined;
  readonly #recorder: Recorder | undefined;
  readonly #onEvent: SandboxOptions['onEvent'];
  readonly #admission: Admission;
  readonly #active = new Map<string, { controller: AbortController; ended: Promise<unknown>; execution?: Execution }>();
  readonly #tidied: Promise<void>;
  readonly #swept = sweepAbandoned();
  #closing: Promise<void> | undefined;
  #lastCanceled: Promise<void> = Promise.resolve();

  constructor(options: SandboxOptions, { only, inputRoom = Infinity, runner, ...pooling }: Hosting) {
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
    } = parseSetup(options);
    const [policy, loader, store] = [loadPolicy(source), new SkillLoader(), new Store(state)];
    // A command that makes its calls and exits has one caller, whatever that is named.
    const reserve = pooling.staysUp ? pooling.reserve : false;
    const changes = new ChangeSets(store);
    this.#tidied = changes.tidy();
    const backends = new Backends({ ...pooling, noJail: options.noJail, reserve, size: workers, state: store.folder });
    this.host = {
      policy,
      loader,
      store,
      changes,
      skillFolders: guarded,
      catalog: new Catalog(skills, store, loader, only),
      backends,
      runner: runner ?? runnerOn(backends),
      approver: onApproval,
      revocations: new Revocations(store),
      start: (call, signal, parent) => this.#start(call, signal, parent),
    };
    // Imports and schemas are examined here, wherever the skill runs.
    backends.warm(runner ? { ...policy.settings, backend: 'isolate' } : policy.settings);
    this.#recorder = history ? new Recorder(store, (id, by) => this.#cancel(id, `${by} asked for that`)) : undefined;
    this.#onEvent = onEvent;
    this.#admission = new Admission({ calls: workers + queue, bytes: inputRoom });
  }

  /** Never rejects. */
  exec(target: string, options: ExecOptions = {}, door: DoorOptions = {}): Promise<Envelope> {
    return this.begin(target, options, door).envelope;
  }

  /** As `exec`. By the time that it returns, the call is on record, or its envelope will say why not. */
  begin(target: string, options: ExecOptions, door: DoorOptions): ReturnType<Host['start']> {
    try {
      return this.#start(parseCall(target, options, door), options.signal);
    } catch (error) {
      return this.#start(refusedCall(target, options, door), undefined, undefined, error);
    }
  }

  /** The skill and the policy that a call would have. Nothing runs. */
  async inspect(target: string, options: ExecOptions): Promise<Omit<Job, 'execution'>> {
    const call = parseCall(target, options, {});
    const { skill, origin } = await findSkill(this.host, call);
    return { skill, origin, policy: resolvePolicy(this.host.policy, skill, call.grants) };
  }

  /** Calls that are running or waiting. */
  get load(): number {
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
  async cancelUnrecorded(fits: (execution: Execution) => boolean, by: string): Promise<string[]> {
    const calls = this.#recorder ? [] : [...this.#active].filter(([, { execution }]) => execution && fits(execution));
    for (const [id] of calls) this.#cancel(id, `${by} asked for that`);
    await Promise.all(calls.map(([, { ended }]) => ended));
    return calls.map(([id]) => id);
  }

  /** Cancels the calls that are under way, and returns once no process or folder is left. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.cancelAll('the sandbox was closed');
      this.sync();
      this.#recorder?.stop();
      await this.#tidied;
      const { backends, catalog, changes, store } = this.host;
      await Promise.all([backends.close(), catalog.close(), changes.records.close(), store.close(), this.#swept]);
    })();
    return this.#closing;
  }

  /** Each poll of the store repeats a request until its call has ended, and an error's stack is costly to capture. */
  #cancel(executionId: string, why: string): void {
    const controller = this.#active.get(executionId)?.controller;
    if (controller?.signal.aborted === false) controller.abort(canceled(why));
  }

  /** With a `refusal`, the call is recorded and goes no further. */
  #start(call: Call, signal: AbortSignal | undefined, parent?: Parent, refusal?: unknown) {
    const executionId = randomUUID();
    const [controller, { promise: ended, resolve }] = [new AbortController(), Promise.withResolvers<void>()];
    // One that was made by the product itself already has its reason.
    const cancel = () => controller.abort(parent ? signal?.reason : canceled('its caller asked for that'));
    if (signal?.aborted) cancel();
    const listener = signal && addAbortListener(signal, cancel);
    const turnedAway = refusal ?? (this.#closing && closed());
    this.#active.set(executionId, { controller, ended });
    const envelope = this.#execute(executionId, call, controller, parent, turnedAway).finally(() => {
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
    parent: Parent | undefined,
    refusal: unknown,
  ): Promise<Envelope> {
    const begunAt = performance.now();
    const { signal } = controller;
    const { store, policy } = this.host;
    const recorder = this.#closing || call.study?.simulation ? undefined : this.#recorder;
    const record = recorder && new CallRecord();
    const journal = new Journal(executionId, this.#listenerFor(call, record));
    // A skill may pass a secret that it can read on to the one that it calls.
    if (parent) journal.redactAlso(parent.execution.journal.redact);
    const known = redactorForAll([
      ...policy.secrets,
      ...(call.secretSources ? secretsFor(policy, call) : []),
      ...(call.grants?.secrets ?? []),
    ]);
    const meta = blankMeta(executionId);
    const execution: Execution = {
      call,
      parent,
      purpose: call.purpose ?? 'call',
      meta,
      journal,
      signal,
      abort: (reason) => controller.abort(reason),
      idempotent: false,
      conceal: (value) => journal.redact(known ? redactWith(known, value) : value),
      masker: new Masker(parent?.execution.masker),
      onStart: () => recordStart(store, execution, () => recorder?.write(execution)),
    };
    Object.assign(this.#active.get(executionId) ?? {}, { execution });
    journal.emit({ type: 'call.started', target: call.target });

    let envelope: Envelope;
    try {
      if (record) recorder.open(execution, record);
      if (!parent) execution.masker.shareWithNestedCalls();
      const { whyInMemory } = store.database;
      if (whyInMemory)
        journal.warn(
          `History and approvals last only as long as this process. Apart from added and disabled skills, denials and canceled tasks, no stored state applies: ${whyInMemory}. Set SANDBOX_STATE.`,
        );
      if (refusal) throw refusal;
      // Nested calls are bounded by their first, and must not be turned away because it has filled the queue.
      using _place = parent ? undefined : this.#admission.admit(call);
      signal.throwIfAborted();
      envelope = await throughLayers(this.host, execution);
    } catch (error) {
      envelope = seal(asResult(refusal ?? error), execution);
    }

    // A whole queue can be canceled at once. Its calls are recorded one for each turn of the event loop.
    if (signal.aborted && meta.attempts === 0 && !parent) {
      this.#lastCanceled = this.#lastCanceled.then(() => setImmediate());
      await this.#lastCanceled;
    }
    const durationMs = Math.round((performance.now() - begunAt) * 100) / 100;
    envelope.meta.durationMs = durationMs;
    afterwards(this.host, envelope, 'The result of this call', () => {
      if (!record?.ending) record?.end(execution, envelope);
      recorder?.write(execution);
    });
    journal.emit({ type: 'call.ended', status: envelope.status, code: envelope.error?.code ?? null, durationMs });
    this.onEnded?.(execution, envelope);
    if (!this.#closing && !call.study) store.afterCall(record?.seq);
    return envelope;
  }

  #listenerFor({ study, onEvent }: Call, record: CallRecord | undefined): SandboxOptions['onEvent'] {
    if (!study && !record && !onEvent) return this.#onEvent;
    return (event: SandboxEvent) => {
      record?.note(event);
      study?.onEvent(event);
      onEvent?.(event);
      return this.#onEvent?.(event);
    };
  }
}
