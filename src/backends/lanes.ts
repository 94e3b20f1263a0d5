/** The queues in which calls wait for a free worker or sandbox. */
import { DEFAULT_CALLER, FairSemaphore, type FairSemaphoreOptions } from '../fair-semaphore.ts';

/**
 * A lane is a queue with as many slots as the whole pool. Lane 0 is for calls that wait for no other call. A skill that
 * may call other skills uses the lane of its nesting depth, so it only waits for slots in other lanes, and a full pool
 * cannot deadlock. Installs have their own lane, because several callers may wait for one install, which must not queue
 * behind the backlog of the caller that started it.
 */
export type Lane = number | 'install';

export interface SlotRequest {
  caller?: string;
  lane?: Lane;
  /** Awaited once the slot is held, before a worker or a sandbox is taken. */
  onScheduled?(): Promise<void>;
}

export class Lanes {
  readonly #options: { size: number } & FairSemaphoreOptions;
  readonly #semaphores = new Map<Lane, FairSemaphore>();

  constructor(options: { size: number } & FairSemaphoreOptions) {
    this.#options = options;
  }

  getSemaphore(lane: Lane = 0): FairSemaphore {
    const semaphore = this.#semaphores.get(lane) ?? new FairSemaphore(this.#options.size, this.#options);
    this.#semaphores.set(lane, semaphore);
    return semaphore;
  }

  /** Rejects with the signal's reason if that fires first. */
  async acquire({ caller = DEFAULT_CALLER, lane, onScheduled }: SlotRequest, signal: AbortSignal): Promise<Disposable> {
    const slot = await this.getSemaphore(lane).acquire(caller, signal);
    try {
      await onScheduled?.();
      return slot;
    } catch (error) {
      slot[Symbol.dispose]();
      throw error;
    }
  }
}
