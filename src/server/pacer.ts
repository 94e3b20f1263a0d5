/**
 * Shares the event loop among callers. Each caller gets one request handled per turn of the loop, so a burst from one
 * delays another's request by a single request's work. A refusal is answered so fast that a client which retries at once
 * would keep a core busy, so each refusal also delays that caller's next request.
 */

const PAUSE_PER_REFUSAL_MS = 10;
const MAX_PAUSE_MS = 100;

interface Queue {
  waiting: (() => void)[];
  /** By `performance.now()`. */
  pausedUntil: number;
}

export class Pacer {
  /** Only callers that have had a turn in this round of the event loop, or are paused. */
  readonly #queues = new Map<string, Queue>();

  /** Undefined if the caller may go on at once. */
  turn(caller: string): Promise<void> | undefined {
    const queue = this.#queues.get(caller);
    if (queue) return new Promise((resolve) => queue.waiting.push(resolve));
    this.#open(caller);
    return undefined;
  }

  noteRefusal(caller: string): void {
    const [queue, now] = [this.#queues.get(caller) ?? this.#open(caller), performance.now()];
    queue.pausedUntil = Math.min(Math.max(queue.pausedUntil, now) + PAUSE_PER_REFUSAL_MS, now + MAX_PAUSE_MS);
  }

  #open(caller: string): Queue {
    const queue: Queue = { waiting: [], pausedUntil: 0 };
    const advance = () => {
      const pause = queue.pausedUntil - performance.now();
      if (pause > 0) return void setTimeout(advance, pause);
      const next = queue.waiting.shift();
      if (!next) return void this.#queues.delete(caller);
      next();
      setImmediate(advance);
    };
    this.#queues.set(caller, queue);
    setImmediate(advance);
    return queue;
  }
}
