/**
 * Shares the event loop among callers. Each caller gets one request handled per turn of the loop, so a burst from one
 * delays another's request by a single request's work. A refusal is answered so fast that a client which retries at once
 * would keep a core busy, so each refusal also delays that caller's next request. So does a large body.
 */
import { MB } from '../units.ts';

const DELAY_PER_REJECTION_MS = 10;
/** Longer after `OVERLOADED`, unless so many requests wait that the last would get no answer within `DRAIN_MS`. */
const DELAY_PER_OVERLOAD_MS = 50;
const MAX_QUEUE_WAIT_MS = 5000;
const MAX_REJECTION_DELAY_MS = 100;
/** About twice what it takes to parse a body, check it and record it. */
const DELAY_PER_MB_MS = 25;

interface Queue {
  waiting: (() => void)[];
  /** By `performance.now()`. */
  pausedUntil: number;
}

export class CallerThrottle {
  /** Only callers that have had a turn in this round of the event loop, or are paused. */
  readonly #queues = new Map<string, Queue>();

  /** Undefined if the caller may go on at once. */
  waitForTurn(caller: string): Promise<void> | undefined {
    const queue = this.#queues.get(caller);
    if (queue) return new Promise((resolve) => queue.waiting.push(resolve));
    this.#createQueue(caller);
    return undefined;
  }

  recordRejection(caller: string, isOverloaded = false): void {
    const [queue, now] = [this.#queues.get(caller) ?? this.#createQueue(caller), performance.now()];
    const longer = isOverloaded ? Math.min(DELAY_PER_OVERLOAD_MS, MAX_QUEUE_WAIT_MS / queue.waiting.length) : 0;
    if (queue.pausedUntil < now + MAX_REJECTION_DELAY_MS)
      queue.pausedUntil = Math.max(queue.pausedUntil, now) + Math.max(DELAY_PER_REJECTION_MS, longer);
  }

  /** Bodies that have arrived side by side are parsed one at a time, with room for other callers in between. */
  async waitToParse(caller: string, bytes: number): Promise<void> {
    await this.waitForTurn(caller);
    const queue = this.#queues.get(caller) ?? this.#createQueue(caller);
    queue.pausedUntil = Math.max(queue.pausedUntil, performance.now()) + (DELAY_PER_MB_MS * bytes) / MB;
  }

  #createQueue(caller: string): Queue {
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
