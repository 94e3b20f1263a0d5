/** Hands out workers. One serves a single skill in its life, so an escape from an isolate meets no other skill's data. */
import { availableParallelism } from 'node:os';
import { messageOf, SandboxError } from '../../errors.ts';
import type { Settings } from '../../policy/settings.ts';
import { Slots } from '../slots.ts';
import { findBubblewrap, type Spawned, spawnWorker } from './spawn.ts';
import { Worker } from './worker.ts';

type Needs = Settings['isolate'];

export interface PoolOptions {
  /** The most workers that are busy at once, and that are kept. */
  size: number;
  /** Whether more calls will come. If so, one worker is always started ahead of need. */
  staysUp: boolean;
  /** A process that was started before the rest of the host had loaded. */
  head?: Spawned;
}

const IDLE_MS = 60_000;
/** With more calls under way, making the next isolates would take the cores from those that have yet to answer. */
const CROWD = Math.max(8, 2 * availableParallelism());
const LULL_MS = 50;
export const JAIL_ADVICE =
  'Install bubblewrap, and allow unprivileged user namespaces. `sandbox doctor` has the details.';

export class WorkerPool {
  /** Why workers cannot be jailed here, once that is known. */
  jailProblem: string | undefined;

  readonly #staysUp: boolean;
  readonly #size: number;
  readonly #slots: Slots;
  readonly #bubblewrap = findBubblewrap();
  readonly #all = new Set<Worker>();
  /** When each became idle, oldest first. */
  readonly #idle = new Map<Worker, number>();
  readonly #reaper = setInterval(() => this.#trim(), IDLE_MS / 4).unref();
  readonly #unprepared = new Set<Worker>();
  readonly #lull = setTimeout(() => this.#prepareIdle(), LULL_MS).unref();
  #busy = 0;
  #spare: Worker | undefined;
  #jailHasWorked = false;
  #isClosed = false;

  constructor({ size, staysUp, head }: PoolOptions) {
    this.#size = size;
    this.#staysUp = staysUp;
    this.#slots = new Slots(size);
    this.#spare = head && this.#adopt(head);
    if (!this.#bubblewrap)
      this.jailProblem =
        process.platform === 'linux' ? 'bubblewrap is not installed' : 'bubblewrap exists only on Linux';
  }

  /** Starts a spare worker if there is none. A failure is left for the call that needs one to report. */
  warm(needs: Needs): void {
    try {
      if (this.#staysUp && !this.#isClosed && !this.#spare?.isUsable) this.#spare = this.#spawn(this.#wantsJail(needs));
    } catch {}
  }

  async use<Value>(
    digest: string,
    needs: Needs,
    signal: AbortSignal,
    work: (worker: Worker) => Promise<Value>,
    lane = 0,
  ): Promise<Value> {
    using _slot = await this.#slots.take(signal, lane);
    const worker = this.#takeIdle(digest, needs) ?? (await this.#start(needs));
    worker.digest = digest;
    this.#busy++;
    try {
      return await work(worker);
    } finally {
      this.#busy--;
      if (this.#unprepared.size > 0) this.#lull.refresh();
      if (needs.reuse === 'never' && worker.hasRun) worker.kill();
      if (worker.isUsable) this.#idle.set(worker, performance.now());
      this.#trim();
      this.warm(needs);
    }
  }

  /** Whether a worker is to make its next isolate right after its run. In a crowd, it is told once calls stop ending. */
  mayPrepareNow(worker: Worker): boolean {
    const isCrowded = this.#busy > CROWD;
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

  #wantsJail({ jail }: Needs): boolean {
    if (jail === 'required' && this.jailProblem) {
      const message = `The policy requires workers to be jailed, and they cannot be: ${this.jailProblem}. Nothing was run.`;
      throw new SandboxError('BACKEND_UNAVAILABLE', message, JAIL_ADVICE);
    }
    return jail !== 'off' && !this.jailProblem;
  }

  #takeIdle(digest: string, needs: Needs): Worker | undefined {
    const jailed = this.#wantsJail(needs);
    const fits = (worker: Worker) =>
      worker.digest === digest && worker.jailed === jailed && !(needs.reuse === 'never' && worker.hasRun);
    const worker = [...this.#idle.keys()].findLast((worker) => fits(worker) && worker.tare());
    if (worker) this.#idle.delete(worker);
    return worker;
  }

  async #start(needs: Needs): Promise<Worker> {
    const jailed = this.#wantsJail(needs);
    const spare = this.#spare?.isUsable && this.#spare.jailed === jailed ? this.#spare : undefined;
    if (spare) this.#spare = undefined;
    const worker = spare ?? this.#spawn(jailed);
    try {
      await worker.ready();
      this.#jailHasWorked ||= jailed;
      return worker;
    } catch (error) {
      worker.kill();
      // A spare may have been killed while it waited, which says nothing about the jail.
      if (spare) return this.#start(needs);
      // Where the jail has worked once, one failure is no reason to go on without it.
      if (!jailed || this.#jailHasWorked) {
        throw new SandboxError(
          'BACKEND_UNAVAILABLE',
          `A worker process could not start: ${messageOf(error)}`,
          'Run `sandbox doctor`.',
        );
      }
      this.jailProblem = `bubblewrap does not work here (${messageOf(error)})`;
      return this.#start(needs);
    }
  }

  #spawn(jailed: boolean): Worker {
    return this.#adopt(spawnWorker(jailed ? this.#bubblewrap : undefined));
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

  #trim(): void {
    for (const [worker, since] of this.#idle) {
      if (this.#idle.size <= this.#size && performance.now() - since < IDLE_MS) return;
      this.#idle.delete(worker);
      worker.kill();
    }
  }
}
