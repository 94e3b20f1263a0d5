/** A fixed number of places, given out in the order in which they were asked for. */
class Lane {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(count: number) {
    this.#free = count;
  }

  /** Rejects with the signal's reason if that fires first. */
  async take(signal: AbortSignal): Promise<Disposable> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await this.#turn(signal);
    return { [Symbol.dispose]: () => this.#giveBack() };
  }

  #turn(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = () => {
        this.#waiting.delete(wake);
        reject(signal.reason);
      };
      const wake = () => {
        this.#waiting.delete(wake);
        signal.removeEventListener('abort', leave);
        resolve();
      };
      signal.addEventListener('abort', leave, { once: true });
      this.#waiting.add(wake);
    });
  }

  #giveBack(): void {
    const [next] = this.#waiting;
    if (next) next();
    else this.#free++;
  }
}

/**
 * Lane 0 is for what waits on no other call. A skill that may call others has the lane of its depth, so it only ever
 * waits for a place in another lane, and a full pool cannot deadlock.
 */
export class Slots {
  readonly #count: number;
  readonly #lanes: Lane[] = [];

  constructor(countOfEachLane: number) {
    this.#count = countOfEachLane;
  }

  take(signal: AbortSignal, lane = 0): Promise<Disposable> {
    this.#lanes[lane] ??= new Lane(this.#count);
    return this.#lanes[lane].take(signal);
  }
}
