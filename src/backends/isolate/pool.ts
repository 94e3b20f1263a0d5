/**
 * Hands out workers. Each serves one skill for one caller in its life, so neither an escape from an isolate nor what a
 * worker keeps between calls can reach another skill's or another caller's data.
 */
import { availableParallelism, totalmem } from 'node:os';
import { messageOf } from '../../errors.ts';
import { DEFAULT_CALLER, FairSemaphore, type Sharing } from '../../fair-semaphore.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { GB } from '../../units.ts';
import { Lanes, type SlotRequest } from '../lanes.ts';
import { Jails } from './jail.ts';
import { lowerPriority } from './priority.ts';
import { type Jail, type Spawned, spawnJailed, workerProgram } from './spawn.ts';
import { Worker } from './worker.ts';

type Needs = PolicySettings['isolate'];

export interface PoolOptions extends Sharing {
  /** The most workers that are busy at once, and the most that stay idle for one caller. */
  size: number;
  /** More than `size` workers stay idle only while all idle workers together hold at most this much memory. */
  maxIdleBytes?: number;
  /** Whether more calls will come. If so, one worker is always started ahead of need. */
  staysUp: boolean;
  /** A process that was started before the rest of the host had loaded. */
  head?: Spawned;
  /** The operator's --no-jail. */
  noJail?: boolean;
}

const IDLE_MS = 60_000;
const MAX_IDLE_BYTES = Math.min(GB, totalmem() / 8, (process.constrainedMemory() || Infinity) / 8);
/** With more calls under way, making the next isolates would take the cores from those that have yet to answer. */
const CROWD = Math.max(8, 2 * availableParallelism());
const LULL_MS = 50;
/** A caller with more jobs than this at once could take most of the cores, so it yields while the pool serves others. */
const MAX_LIGHT_JOBS = Math.max(1, availableParallelism() / 2);
/**
 * Spawning blocks the event loop. For callers that yield, the next spawn waits this many times as long. A backlog can
 * go on spawning for good, so it gets a share of the loop that is too small to reach other callers' 95th percentile.
 */
const SPAWN_PAUSE = { factor: 4, backlogFactor: 40, maxMs: 500 };

export class WorkerPool {
  readonly jails: Jails;

  readonly #staysUp: boolean;
  readonly #size: number;
  readonly #maxIdleBytes: number;
  readonly #lanes: Lanes;
  readonly #all = new Set<Worker>();
  /** When each became idle, oldest first, and whose it is. */
  readonly #idle = new Map<Worker, { since: number; caller: string }>();
  /** Whose job each has. */
  readonly #busy = new Map<Worker, string>();
  readonly #reaper = setInterval(() => this.#trim(), IDLE_MS / 4).unref();
  readonly #spawnTurns = new FairSemaphore(1);
  readonly #lowered = new WeakSet<Worker>();
  readonly #unprepared = new Set<Worker>();
  readonly #lull = setTimeout(() => this.#prepareIdle(), LULL_MS).unref();
  #spare: Worker | undefined;
  #isClosed = false;

  constructor({ size, maxIdleBytes = MAX_IDLE_BYTES, staysUp, head, reserve, noJail }: PoolOptions) {
    this.jails = new Jails(noJail);
    this.#size = size;
    this.#maxIdleBytes = maxIdleBytes;
    this.#staysUp = staysUp;
    this.#lanes = new Lanes({ size, reserve });
    this.#spare = head && this.#adopt(head);
  }

  /** Starts a spare worker if there is none. A failure is left for the call that needs one to report. */
  warm(needs: Needs): void {
    try {
      if (this.#staysUp && !this.#isClosed && !this.#spare?.isUsable)
        this.#spare = this.#spawn(this.jails.choose(needs.jail));
    } catch {}
  }

  async use<Value>(
    digest: string,
    needs: Needs,
    signal: AbortSignal,
    work: (worker: Worker) => Promise<Value>,
    lane = 0,
    { caller = DEFAULT_CALLER, onScheduled }: Omit<SlotRequest, 'lane'> = {},
  ): Promise<Value> {
    using _slot = await this.#lanes.acquire({ caller, lane, onScheduled }, signal);
    const slots = this.#lanes.getSemaphore(lane);
    const mustYield = slots.heldBy(caller) > MAX_LIGHT_JOBS && this.#servesOthersThan(caller);
    const worker =
      this.#takeIdle(digest, needs, caller, mustYield) ??
      (await (mustYield ? this.#startInTurn(needs, caller, slots, signal) : this.#start(needs)));
    if (mustYield) await this.#lower(worker);
    worker.digest = digest;
    this.#busy.set(worker, caller);
    try {
      return await work(worker);
    } finally {
      this.#busy.delete(worker);
      if (this.#unprepared.size > 0) this.#lull.refresh();
      if (needs.reuse === 'never' && worker.hasRun) worker.kill();
      if (worker.isUsable) this.#idle.set(worker, { since: performance.now(), caller });
      this.#trim();
      this.warm(needs);
    }
  }

  /**
   * Whether a worker is to make its next isolate right after its run. In a crowd, it is told once calls stop ending,
   * unless it has its caller's only job: that caller should not wait because of the others.
   */
  mayPrepareNow(worker: Worker): boolean {
    const caller = this.#busy.get(worker);
    const isCrowded =
      this.#busy.size > CROWD && this.#busy.entries().some(([other, whose]) => other !== worker && whose === caller);
    if (isCrowded && this.#staysUp) this.#unprepared.add(worker);
    return this.#staysUp && !isCrowded;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#reaper);
    clearTimeout(this.#lull);
    for (const worker of this.#all) worker.kill();
    await Promise.all([...this.#all].map(({ exited }) => exited));
  }

  /** A worker whose priority was lowered is the first choice of a caller that must yield, and otherwise the last. */
  #takeIdle(digest: string, needs: Needs, caller: string, mustYield: boolean): Worker | undefined {
    const jail = this.jails.choose(needs.jail);
    const fits = (worker: Worker) =>
      worker.digest === digest && worker.spawned.jail === jail && !(needs.reuse === 'never' && worker.hasRun);
    const own = [...this.#idle].flatMap(([idle, last]) => (last.caller === caller && fits(idle) ? idle : []));
    const worker =
      own.findLast((idle) => this.#lowered.has(idle) === mustYield && idle.tare()) ??
      own.findLast((idle) => idle.tare());
    if (worker) this.#idle.delete(worker);
    return worker;
  }

  #servesOthersThan(caller: string): boolean {
    const callers = [...this.#busy.values(), ...this.#idle.values().map((last) => last.caller)];
    return callers.some((other) => other !== caller);
  }

  async #lower(worker: Worker): Promise<void> {
    const pid = await worker.spawned.pid;
    if (pid && worker.isUsable && !this.#lowered.has(worker) && lowerPriority(pid)) this.#lowered.add(worker);
  }

  /**
   * Leaves the spare to the callers that do not have to yield. Starting Node takes more processor time than most calls
   * do, so for a caller with a backlog the priority is lowered first.
   */
  async #startInTurn(needs: Needs, caller: string, slots: FairSemaphore, signal: AbortSignal): Promise<Worker> {
    const turn = await this.#spawnTurns.acquire(caller, signal);
    const begunAt = performance.now();
    const hasBacklog = slots.isWaiting(caller);
    const starting = this.#start(needs, { mayTakeSpare: false, lowerFirst: hasBacklog });
    const pauseMs = (hasBacklog ? SPAWN_PAUSE.backlogFactor : SPAWN_PAUSE.factor) * (performance.now() - begunAt);
    setTimeout(() => turn[Symbol.dispose](), Math.min(pauseMs, SPAWN_PAUSE.maxMs));
    return starting;
  }

  async #start(needs: Needs, { mayTakeSpare = true, lowerFirst = false } = {}): Promise<Worker> {
    const jail = this.jails.choose(needs.jail);
    const spare = mayTakeSpare && this.#spare?.isUsable && this.#spare.spawned.jail === jail ? this.#spare : undefined;
    if (spare) this.#spare = undefined;
    const worker = spare ?? this.#spawn(jail);
    try {
      await Promise.all([worker.ready(), lowerFirst && this.#lower(worker)]);
      this.jails.noteStarted(worker.spawned);
      return worker;
    } catch (error) {
      worker.kill();
      // A spare may have been killed while it waited, which says nothing about the jail.
      if (!spare) this.jails.noteFailed(worker.spawned, messageOf(error));
      return this.#start(needs, { mayTakeSpare, lowerFirst });
    }
  }

  #spawn(jail: Jail): Worker {
    return this.#adopt(spawnJailed(workerProgram(), jail));
  }

  #adopt(spawned: Spawned): Worker {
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

  /** While too many workers are idle, the caller that has the most loses its oldest. */
  #trim(): void {
    const evict = (worker: Worker) => this.#idle.delete(worker) && worker.kill();
    for (const [worker, { since }] of this.#idle) {
      if (performance.now() - since < IDLE_MS) break;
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
