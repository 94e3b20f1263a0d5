/** The queues in front of a pool of workers or containers. */
import { DEFAULT_CALLER, type FairSemaphore, FairSemaphores, type Sharing } from '../fair-semaphore.ts';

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
  readonly #size: number;
  readonly #semaphores: FairSemaphores<Lane>;

  constructor({ size, reserve }: { size: number } & Sharing) {
    this.#size = size;
    this.#semaphores = new FairSemaphores({ reserve });
  }

  of(lane: Lane = 0): FairSemaphore {
    return this.#semaphores.get(lane, this.#size);
  }

  /** Rejects with the signal's reason if that fires first. */
  async acquire({ caller = DEFAULT_CALLER, lane, onScheduled }: SlotRequest, signal: AbortSignal): Promise<Disposable> {
    const slot = await this.of(lane).acquire(caller, signal);
    try {
      await onScheduled?.();
      return slot;
    } catch (error) {
      slot[Symbol.dispose]();
      throw error;
    }
  }
}
