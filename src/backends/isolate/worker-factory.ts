/**
 * Starts worker processes. A host that expects many calls forks them from a zygote, and keeps one spare. Where a zygote
 * does not work, and for a host's first few workers, a new Node is started in the same jail.
 */
import { closedError, getErrorMessage, tryOrUndefined } from '../../errors.ts';
import { JailSelector, type JailSetting } from './jail.ts';
import { type Jail, type JailedProcess, spawnJailed, workerProgram } from './spawn.ts';
import { Worker } from './worker.ts';
import { IS_FORKABLE_NODE, Zygote } from './zygote.ts';

export interface FactoryOptions {
  /** Whether more calls are expected. */
  isLongLived: boolean;
  /** A worker process that was spawned early, before the rest of the host had loaded. */
  prespawned?: JailedProcess;
  /** The operator's --no-jail. */
  noJail?: boolean;
}

export interface StartOptions {
  mayTakeSpare?: boolean;
  /** Runs while the worker starts. */
  whileStarting?(worker: Worker): Promise<void>;
}

/** Starting a zygote costs about as much as starting this many workers, and a host with few skills never needs more. */
export const WORKERS_BEFORE_ZYGOTE = 4;

export class WorkerFactory {
  readonly jails: JailSelector;

  readonly #isLongLived: boolean;
  readonly #workers = new Set<Worker>();
  /** Includes retired zygotes, which still have workers. */
  readonly #zygotes = new Set<Zygote>();
  #zygote: Zygote | undefined;
  /** Whether forking works on this machine, once that is known. */
  #canFork: boolean | undefined = IS_FORKABLE_NODE ? undefined : false;
  #startCount = 0;
  #spare: Worker | undefined;
  #isClosed = false;

  constructor({ isLongLived, prespawned, noJail }: FactoryOptions) {
    this.jails = new JailSelector(noJail);
    this.#isLongLived = isLongLived;
    this.#spare = prespawned && this.#adopt(prespawned);
  }

  /** Starts a spare worker if there is none. A failure is ignored here, and reported by the next call. */
  warm(setting: JailSetting): void {
    if (this.#isLongLived && !this.#isClosed && !this.#spare?.isUsable)
      this.#spare = tryOrUndefined(() => this.#create(this.jails.choose(setting), true));
  }

  /** Resolves with a worker that is ready for its first job. */
  async start(setting: JailSetting, { mayTakeSpare = true, whileStarting }: StartOptions = {}): Promise<Worker> {
    for (let mayFork = true; ; ) {
      const jail = this.jails.choose(setting);
      const spare = mayTakeSpare ? this.#takeSpare(jail) : undefined;
      const worker = spare ?? this.#create(jail, mayFork);
      const { zygote } = worker.spawned;
      try {
        await Promise.all([worker.ready(), whileStarting?.(worker)]);
        this.jails.recordSuccess(worker.spawned);
        if (zygote) this.#canFork = true;
        return worker;
      } catch (error) {
        worker.kill();
        if (this.#isClosed) throw closedError();
        if (zygote) {
          mayFork = false;
          this.#canFork ??= false;
          this.#retire(zygote);
        }
        // A spare may have been killed while it waited, which does not mean that the jail is broken.
        if (!zygote && !spare) this.jails.recordFailure(worker.spawned, getErrorMessage(error));
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const worker of this.#workers) worker.kill();
    for (const zygote of this.#zygotes) zygote.process.kill();
    await Promise.all(
      [...this.#workers, ...this.#zygotes.values().map(({ process }) => process)].map(({ exited }) => exited),
    );
  }

  #takeSpare(jail: Jail): Worker | undefined {
    const spare = this.#spare;
    if (!spare?.isUsable || spare.spawned.jail !== jail) return undefined;
    this.#spare = undefined;
    return spare;
  }

  #create(jail: Jail, mayFork: boolean): Worker {
    const isWorthIt = this.#isLongLived && this.#startCount >= WORKERS_BEFORE_ZYGOTE;
    // Without a jail, the library that forks may not be installed.
    const shouldFork = mayFork && isWorthIt && jail !== 'none' && this.#canFork !== false;
    const forked = shouldFork ? tryOrUndefined(() => this.#getZygote(jail).fork()) : undefined;
    return this.#adopt(forked ?? spawnJailed(workerProgram(), jail));
  }

  #getZygote(jail: Jail): Zygote {
    if (this.#zygote?.process.jail === jail && !this.#zygote.isRetired) return this.#zygote;
    this.#zygote?.retire();
    const zygote = new Zygote(workerProgram(), jail);
    this.#zygotes.add(zygote);
    zygote.process.exited.then(() => this.#zygotes.delete(zygote));
    this.#zygote = zygote;
    return zygote;
  }

  #retire(zygote: JailedProcess | undefined): void {
    if (!zygote || zygote !== this.#zygote?.process) return;
    this.#zygote.retire();
    if (this.#spare?.spawned.zygote === zygote) this.#spare.kill();
  }

  #adopt(spawned: JailedProcess): Worker {
    const worker = new Worker(spawned);
    this.#startCount++;
    this.#workers.add(worker);
    worker.exited.then(() => {
      this.#workers.delete(worker);
      // Copies share one memory layout. After a crash, an exploit that guesses addresses must start over.
      if (worker.hasCrashed) this.#retire(spawned.zygote);
      // No call waits for a spare. Without this, each call would start another zygote for the next spare.
      if (spawned.zygote) this.#canFork ??= worker.hasStarted;
    });
    return worker;
  }
}
