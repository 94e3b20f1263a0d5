/**
 * A semaphore that shares a limited resource, such as workers or connections, fairly among callers.
 *
 * A caller may hold three quarters of what the other callers leave free, so some is always left for a new caller. A
 * caller that holds nothing may take the last unit. Among waiting callers, the one that holds least goes first.
 */
import { addAbortListener } from 'node:events';

const MAX_SHARE = 3 / 4;

/** The caller of a call that names none. */
export const DEFAULT_CALLER = 'local';

export interface FairSemaphoreOptions {
  /**
   * Whether part of the capacity is kept free for other callers. By default, this begins when any caller other than
   * `DEFAULT_CALLER` first asks.
   */
  reserve?: boolean;
}

export class FairSemaphore {
  #capacity: number;
  #reserve: boolean | undefined;
  #used = 0;
  readonly #held = new Map<string, number>();
  /** Each caller's waiters, oldest first. Among callers that hold equally much, the first in this map goes first. */
  readonly #queues = new Map<string, Set<(permit: Disposable) => void>>();

  constructor(capacity: number, { reserve }: FairSemaphoreOptions = {}) {
    this.#capacity = capacity;
    this.#reserve = reserve;
  }

  /** Creates a semaphore in which a lone caller can hold exactly `amount`. The reserve for others is added on top. */
  static withPerCallerLimit(amount: number): FairSemaphore {
    return new FairSemaphore(Math.ceil(amount / MAX_SHARE), { reserve: true });
  }

  heldBy(caller: string): number {
    return this.#held.get(caller) ?? 0;
  }

  isWaiting(caller: string): boolean {
    return this.#queues.has(caller);
  }

  /** Permits that are held stay valid, even if they no longer fit. */
  resize(capacity: number): void {
    this.#capacity = capacity;
    this.#dispatch();
  }

  /** Returns a permit, or undefined if the caller's share has no room for `amount` now. */
  tryAcquire(caller: string, amount = 1): Disposable | undefined {
    if (caller !== DEFAULT_CALLER) this.#reserve ??= true;
    return !this.isWaiting(caller) && this.#fits(caller, amount) ? this.#grant(caller, amount) : undefined;
  }

  /** Waits for one unit. Rejects with the signal's reason if that fires first. */
  async acquire(caller: string, signal: AbortSignal): Promise<Disposable> {
    signal.throwIfAborted();
    const permit = this.tryAcquire(caller);
    if (permit) return permit;

    const { promise, resolve, reject } = Promise.withResolvers<Disposable>();
    const queue = this.#queues.get(caller) ?? new Set();
    this.#queues.set(caller, queue.add(resolve));
    using _abort = addAbortListener(signal, () => {
      if (queue.delete(resolve) && queue.size === 0) this.#queues.delete(caller);
      reject(signal.reason);
    });
    return await promise;
  }

  #fits(caller: string, amount: number): boolean {
    const [held, free] = [this.heldBy(caller), this.#capacity - this.#used];
    return amount <= free && (!this.#reserve || held === 0 || held + amount <= MAX_SHARE * (held + free));
  }

  #grant(caller: string, amount: number): Disposable {
    this.#adjustHeld(caller, amount);
    let isHeld = true;
    return {
      [Symbol.dispose]: () => {
        if (!isHeld) return;
        isHeld = false;
        this.#adjustHeld(caller, -amount);
        this.#dispatch();
      },
    };
  }

  /** Also moves the caller to the back of the queue, because it has had its turn. */
  #adjustHeld(caller: string, change: number): void {
    const [held, queue] = [this.heldBy(caller) + change, this.#queues.get(caller)];
    this.#used += change;
    if (held > 0) this.#held.set(caller, held);
    else this.#held.delete(caller);
    this.#queues.delete(caller);
    if (queue?.size) this.#queues.set(caller, queue);
  }

  #dispatch(): void {
    while (this.#queues.size > 0) {
      const [caller, queue] = this.#queues
        .entries()
        .reduce((best, next) => (this.heldBy(next[0]) < this.heldBy(best[0]) ? next : best));
      const [wake] = queue;
      // If the caller that holds least has no room, no other has.
      if (!wake || !this.#fits(caller, 1)) return;
      queue.delete(wake);
      wake(this.#grant(caller, 1));
    }
  }
}
