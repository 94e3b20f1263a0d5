/** The queues in front of a pool of workers or containers. */
import { DEFAULT_CALLER, FairSemaphore, type FairSemaphoreOptions } from '../fair-semaphore.ts';

/**
 * Each lane has the pool's full size. Lane 0 is for what waits on no other call. A skill that may call others has the
 * lane of its depth, so it only ever waits for a slot in another lane, and a full pool cannot deadlock. Installs have
 * their own, because several callers may wait for one, and it must not stand behind the backlog of whoever began it.
 */
export type Lane = number | 'install';

export interface SlotRequest {
  caller?: string;
  lane?: Lane;
  /** Awaited once the slot is held, before a worker or a container is taken. */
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
