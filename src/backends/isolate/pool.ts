/**
 * The pool of worker processes. A worker serves only one skill for one caller, so neither an escape from an isolate nor
 * a worker's caches can expose another skill's or another caller's data.
 */
import { availableParallelism } from 'node:os';
import { DEFAULT_CALLER, FairSemaphore, type FairSemaphoreOptions } from '../../fair-semaphore.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { Lanes, type SlotRequest } from '../lanes.ts';
import { type IdleBudget, IdleWorkers } from './idle-workers.ts';
import type { JailSelector } from './jail.ts';
import { lowerPriority } from './priority.ts';
import type { Worker } from './worker.ts';
import { type FactoryOptions, type StartOptions, WorkerFactory } from './worker-factory.ts';

type IsolateSettings = PolicySettings['isolate'];

export interface PoolOptions extends FairSemaphoreOptions, FactoryOptions {
  /** The maximum number of busy workers. */
  size: number;
  /** Limits the idle workers, whatever `size` is. */
  idleBudget?: IdleBudget;
}

const IDLE_TIMEOUT_MS = 60_000;
/** Above this many jobs, preparing the next isolates would take CPU time from calls that are still running. */
const HIGH_LOAD_JOBS = Math.max(8, 2 * availableParallelism());
const QUIET_PERIOD_MS = 50;
/** A caller with more concurrent jobs could occupy most cores, so it is throttled while the pool serves others. */
const MAX_UNTHROTTLED_JOBS = Math.max(1, availableParallelism() / 2);
/**
 * Spawning blocks the event loop, so after a throttled caller's spawn, the next waits `factor` times as long as it
 * took. A caller with a backlog may spawn indefinitely, so its larger factor keeps it out of other callers' 95th
 * percentile. A fork hardly blocks, but runs at full priority, so it counts as `minStartMs`.
 */
const SPAWN_PAUSE = { factor: 4, backlogFactor: 40, minStartMs: 1, maxMs: 500 };

export class WorkerPool {
  readonly jails: JailSelector;

  readonly #isLongLived: boolean;
  readonly #factory: WorkerFactory;
  readonly #lanes: Lanes;
  readonly #idle: IdleWorkers;
  /** Maps each busy worker to its caller. */
  readonly #busy = new Map<Worker, string>();
  readonly #trimTimer = setInterval(() => this.#idle.evictUnusedFor(IDLE_TIMEOUT_MS), IDLE_TIMEOUT_MS / 4).unref();
  readonly #spawnLock = new FairSemaphore(1);
  readonly #deprioritized = new WeakSet<Worker>();
  readonly #unprepared = new Set<Worker>();
  readonly #quietTimer = setTimeout(() => this.#prepareIdle(), QUIET_PERIOD_MS).unref();

  constructor(options: PoolOptions) {
    this.#factory = new WorkerFactory(options);
    this.jails = this.#factory.jails;
    this.#isLongLived = options.isLongLived;
    this.#lanes = new Lanes(options);
    this.#idle = new IdleWorkers(options.idleBudget);
  }

  warm(settings: IsolateSettings): void {
    this.#factory.warm(settings.jail);
  }

  /** Waits for a worker. Disposing of the result returns the worker to the pool. */
  async acquire(
    digest: string,
    settings: IsolateSettings,
    signal: AbortSignal,
    { caller = DEFAULT_CALLER, lane, onScheduled }: SlotRequest = {},
  ): Promise<Disposable & { worker: Worker }> {
    using resources = new DisposableStack();
    resources.use(await this.#lanes.acquire({ caller, lane, onScheduled }, signal));
    const slots = this.#lanes.getSemaphore(lane);
    const isThrottled = slots.heldBy(caller) > MAX_UNTHROTTLED_JOBS && this.#servesOthersThan(caller);
    const worker =
      this.#takeIdle(digest, settings, caller, isThrottled) ??
      (await (isThrottled ? this.#startThrottled(settings, caller, slots, signal) : this.#start(settings)));
    if (isThrottled) await this.#deprioritize(worker);
    worker.digest = digest;
    this.#busy.set(worker, caller);
    resources.defer(() => {
      this.#busy.delete(worker);
      if (this.#unprepared.size > 0) this.#quietTimer.refresh();
      if (settings.reuse === 'never' && worker.hasRun) worker.kill();
      if (worker.isUsable) this.#idle.add(worker, caller);
      this.warm(settings);
    });
    return Object.assign(resources.move(), { worker });
  }

  /**
   * Returns whether a worker should create its next isolate right after its run. Under high load, it is instead told to
   * once calls stop finishing. A caller's only job is exempt, so that this caller is not slowed down by the others.
   */
  mayPrepareNow(worker: Worker): boolean {
    const caller = this.#busy.get(worker);
    const isUnderLoad =
      this.#busy.size > HIGH_LOAD_JOBS &&
      this.#busy.entries().some(([other, owner]) => other !== worker && owner === caller);
    if (isUnderLoad && this.#isLongLived) this.#unprepared.add(worker);
    return this.#isLongLived && !isUnderLoad;
  }

  close(): Promise<void> {
    clearInterval(this.#trimTimer);
    clearTimeout(this.#quietTimer);
    return this.#factory.close();
  }

  /** A throttled caller prefers a worker with lowered priority. Any other caller takes one only as a last resort. */
  #takeIdle(digest: string, settings: IsolateSettings, caller: string, isThrottled: boolean): Worker | undefined {
    const jail = this.jails.choose(settings.jail);
    const fits = (worker: Worker) => worker.spawned.jail === jail && !(settings.reuse === 'never' && worker.hasRun);
    const own = this.#idle.find(caller, digest).filter(fits);
    const worker =
      own.findLast((idle) => this.#deprioritized.has(idle) === isThrottled && idle.resetBaseline()) ??
      own.findLast((idle) => idle.resetBaseline());
    if (worker) this.#idle.delete(worker);
    return worker;
  }

  #servesOthersThan(caller: string): boolean {
    return this.#idle.hasCallerOtherThan(caller) || this.#busy.values().some((other) => other !== caller);
  }

  async #deprioritize(worker: Worker): Promise<void> {
    const pid = await worker.spawned.pid;
    if (pid && worker.isUsable && !this.#deprioritized.has(worker) && lowerPriority(pid))
      this.#deprioritized.add(worker);
  }

  /**
   * Starts a worker for a throttled caller, and leaves the spare for other callers. Starting Node takes more CPU time
   * than most calls do, so if the caller has a backlog, the new process's priority is lowered first.
   */
  async #startThrottled(
    settings: IsolateSettings,
    caller: string,
    slots: FairSemaphore,
    signal: AbortSignal,
  ): Promise<Worker> {
    const lock = await this.#spawnLock.acquire(caller, signal);
    const startedAt = performance.now();
    const hasBacklog = slots.isWaiting(caller);
    const starting = this.#start(settings, {
      mayTakeSpare: false,
      whileStarting: hasBacklog ? (worker) => this.#deprioritize(worker) : undefined,
    });
    const startMs = Math.max(SPAWN_PAUSE.minStartMs, performance.now() - startedAt);
    const pauseMs = (hasBacklog ? SPAWN_PAUSE.backlogFactor : SPAWN_PAUSE.factor) * startMs;
    setTimeout(() => lock[Symbol.dispose](), Math.min(pauseMs, SPAWN_PAUSE.maxMs));
    return starting;
  }

  async #start(settings: IsolateSettings, options?: StartOptions): Promise<Worker> {
    const worker = await this.#factory.start(settings.jail, options);
    worker.exited.then(() => {
      this.#unprepared.delete(worker);
      this.#idle.delete(worker);
    });
    return worker;
  }

  #prepareIdle(): void {
    for (const worker of this.#unprepared)
      if (this.#idle.has(worker) && this.#unprepared.delete(worker)) worker.prepare();
  }
}
