/** The clock that all of a call's deadlines are measured on. It stands still while the call waits for a person. */
export class CallClock {
  readonly #parent: CallClock | undefined;
  readonly #listeners = new Set<(isPaused: boolean) => void>();
  /** Moved forward by the length of each pause. */
  #origin = performance.now();
  #pausedAt: number | undefined;
  #pauses = 0;

  /** `parent` is the clock of the call that waits for this one. It is paused whenever this one is. */
  constructor(parent?: CallClock) {
    this.#parent = parent;
  }

  /** The milliseconds since the clock was created, without its pauses. */
  now(): number {
    return (this.#pausedAt ?? performance.now()) - this.#origin;
  }

  /** Pauses may overlap. The clock runs again once all of them are disposed. */
  pause(): Disposable {
    const pause = new DisposableStack();
    pause.use(this.#parent?.pause());
    if (++this.#pauses === 1) this.#setPausedAt(performance.now());
    pause.defer(() => {
      if (--this.#pauses > 0) return;
      this.#origin = performance.now() - this.now();
      this.#setPausedAt(undefined);
    });
    return pause;
  }

  /** Calls `listener` at once with the current state, and then whenever the clock is paused or runs again. */
  watch(listener: (isPaused: boolean) => void): Disposable {
    this.#listeners.add(listener);
    listener(this.#pauses > 0);
    return { [Symbol.dispose]: () => this.#listeners.delete(listener) };
  }

  /** Calls `onDue` once the clock has run for another `ms`, unless the result is disposed first. */
  setDeadline(ms: number, onDue: () => void): Disposable {
    const dueAt = this.now() + ms;
    const deadline = new DisposableStack();
    let timer: NodeJS.Timeout | undefined;
    const expire = () => {
      deadline.dispose();
      onDue();
    };
    deadline.defer(() => clearTimeout(timer));
    deadline.use(
      this.watch((isPaused) => {
        const remainingMs = Math.ceil(dueAt - this.now());
        // Otherwise a stream of short pauses could restart the timer for ever, each time just before it fires.
        if (timer && remainingMs <= 0) return;
        clearTimeout(timer);
        timer = isPaused ? undefined : setTimeout(expire, Math.max(0, remainingMs));
      }),
    );
    return deadline;
  }

  #setPausedAt(time: number | undefined): void {
    this.#pausedAt = time;
    for (const listener of this.#listeners) listener(time !== undefined);
  }
}
