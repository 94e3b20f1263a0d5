/**
 * The pool of worker processes. A worker serves only one skill for one caller, so neither an escape from an isolate nor
 * a worker's caches can expose another skill's or another caller's data.
 */
import { availableParallelism, totalmem } from 'node:os';
import { getErrorMessage } from '../../errors.ts';
import { DEFAULT_CALLER, FairSemaphore, type FairSemaphoreOptions } from '../../fair-semaphore.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { GB } from '../../units.ts';
import { Lanes, type SlotRequest } from '../lanes.ts';
import { JailSelector } from './jail.ts';
import { lowerPriority } from './priority.ts';
import { type Jail, type JailedProcess, spawnJailed, workerProgram } from './spawn.ts';
import { Worker } from './worker.ts';

type IsolateSettings = PolicySettings['isolate'];

export interface PoolOptions extends FairSemaphoreOptions {
  /** The maximum number of busy workers, and of idle workers for each caller. */
  size: number;
  /** More than `size` workers may stay idle only while their total memory is within this limit. */
  maxIdleBytes?: number;
  /** Whether more calls are expected. If so, a spare worker is always started in advance. */
  isLongLived: boolean;
  /** A worker process that was spawned early, before the rest of the host had loaded. */
  prespawned?: JailedProcess;
  /** The operator's --no-jail. */
  noJail?: boolean;
}

const IDLE_TIMEOUT_MS = 60_000;
const MAX_IDLE_BYTES = Math.min(GB, totalmem() / 8, (process.constrainedMemory() || Infinity) / 8);
/** Above this many jobs, preparing the next isolates would take CPU time from calls that are still running. */
const HIGH_LOAD_JOBS = Math.max(8, 2 * availableParallelism());
const QUIET_PERIOD_MS = 50;
/** A caller with more concurrent jobs could occupy most cores, so it is throttled while the pool serves others. */
const MAX_UNTHROTTLED_JOBS = Math.max(1, availableParallelism() / 2);
/**
 * Spawning blocks the event loop, so after a throttled caller's spawn, the next waits `factor` times as long as it
 * took. A caller with a backlog may spawn indefinitely, so its larger factor keeps it out of other callers' 95th
 * percentile.
 */
const SPAWN_PAUSE = { factor: 4, backlogFactor: 40, maxMs: 500 };

export class WorkerPool {
  readonly jails: JailSelector;

  readonly #isLongLived: boolean;
  readonly #size: number;
  readonly #maxIdleBytes: number;
  readonly #lanes: Lanes;
  readonly #all = new Set<Worker>();
  /** The idle workers, oldest first. */
  readonly #idle = new Map<Worker, { since: number; caller: string }>();
  /** Maps each busy worker to its caller. */
  readonly #busy = new Map<Worker, string>();
  readonly #trimTimer = setInterval(() => this.#trim(), IDLE_TIMEOUT_MS / 4).unref();
  readonly #spawnLock = new FairSemaphore(1);
  readonly #deprioritized = new WeakSet<Worker>();
  readonly #unprepared = new Set<Worker>();
  readonly #quietTimer = setTimeout(() => this.#prepareIdle(), QUIET_PERIOD_MS).unref();
  #spare: Worker | undefined;
  #isClosed = false;

  constructor({ size, maxIdleBytes = MAX_IDLE_BYTES, isLongLived, prespawned, reserve, noJail }: PoolOptions) {
    this.jails = new JailSelector(noJail);
    this.#size = size;
    this.#maxIdleBytes = maxIdleBytes;
    this.#isLongLived = isLongLived;
    this.#lanes = new Lanes({ size, reserve });
    this.#spare = prespawned && this.#adopt(prespawned);
  }

  /** Starts a spare worker if there is none. A failure is ignored here, and reported by the next call. */
  warm(settings: IsolateSettings): void {
    try {
      if (this.#isLongLived && !this.#isClosed && !this.#spare?.isUsable)
        this.#spare = this.#spawn(this.jails.choose(settings.jail));
    } catch {}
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
      if (worker.isUsable) this.#idle.set(worker, { since: performance.now(), caller });
      this.#trim();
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

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#trimTimer);
    clearTimeout(this.#quietTimer);
    for (const worker of this.#all) worker.kill();
    await Promise.all([...this.#all].map(({ exited }) => exited));
  }

  /** A throttled caller prefers a worker with lowered priority. Any other caller takes one only as a last resort. */
  #takeIdle(digest: string, settings: IsolateSettings, caller: string, isThrottled: boolean): Worker | undefined {
    const jail = this.jails.choose(settings.jail);
    const fits = (worker: Worker) =>
      worker.digest === digest && worker.spawned.jail === jail && !(settings.reuse === 'never' && worker.hasRun);
    const own = [...this.#idle].flatMap(([idle, last]) => (last.caller === caller && fits(idle) ? idle : []));
    const worker =
      own.findLast((idle) => this.#deprioritized.has(idle) === isThrottled && idle.resetBaseline()) ??
      own.findLast((idle) => idle.resetBaseline());
    if (worker) this.#idle.delete(worker);
    return worker;
  }

  #servesOthersThan(caller: string): boolean {
    const callers = [...this.#busy.values(), ...this.#idle.values().map((last) => last.caller)];
    return callers.some((other) => other !== caller);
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
    const starting = this.#start(settings, { mayTakeSpare: false, lowerFirst: hasBacklog });
    const pauseMs = (hasBacklog ? SPAWN_PAUSE.backlogFactor : SPAWN_PAUSE.factor) * (performance.now() - startedAt);
    setTimeout(() => lock[Symbol.dispose](), Math.min(pauseMs, SPAWN_PAUSE.maxMs));
    return starting;
  }

  async #start(settings: IsolateSettings, { mayTakeSpare = true, lowerFirst = false } = {}): Promise<Worker> {
    const jail = this.jails.choose(settings.jail);
    const spare = mayTakeSpare && this.#spare?.isUsable && this.#spare.spawned.jail === jail ? this.#spare : undefined;
    if (spare) this.#spare = undefined;
    const worker = spare ?? this.#spawn(jail);
    try {
      await Promise.all([worker.ready(), lowerFirst && this.#deprioritize(worker)]);
      this.jails.recordSuccess(worker.spawned);
      return worker;
    } catch (error) {
      worker.kill();
      // A spare may have been killed while it waited, which does not mean that the jail is broken.
      if (!spare) this.jails.recordFailure(worker.spawned, getErrorMessage(error));
      return this.#start(settings, { mayTakeSpare, lowerFirst });
    }
  }

  #spawn(jail: Jail): Worker {
    return this.#adopt(spawnJailed(workerProgram(), jail));
  }

  #adopt(spawned: JailedProcess): Worker {
    const worker = new Worker(spawned);
    this.#all.add(worker);
    worker.exited.then(() => {
      this.#all.delete(worker);
      this.#unprepared.delete(worker);
      this.#idle.delete(worker);
    });
    return worker;
  }

  #prepareIdle(): void {
    for (const worker of this.#idle.keys()) if (this.#unprepared.delete(worker)) worker.prepare();
  }

  /** Kills expired idle workers. Then, while too many remain, kills the oldest of the caller that has the most. */
  #trim(): void {
    const evict = (worker: Worker) => this.#idle.delete(worker) && worker.kill();
    for (const [worker, { since }] of this.#idle) {
      if (performance.now() - since < IDLE_TIMEOUT_MS) break;
      evict(worker);
    }
    while (this.#idle.size > this.#size) {
      const byCaller = Map.groupBy(this.#idle.keys(), (worker) => this.#idle.get(worker)?.caller);
      const largest = byCaller.values().reduce((most, next) => (next.length > most.length ? next : most));
      const bytes = this.#idle.keys().reduce((sum, worker) => sum + worker.privateBytes, 0);
      if (!largest[0] || (largest.length <= this.#size && bytes <= this.#maxIdleBytes)) return;
      evict(largest[0]);
    }
  }
}
