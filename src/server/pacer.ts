/**
 * Shares the event loop among callers. Each caller gets one request handled per turn of the loop, so a burst from one
 * delays another's request by a single request's work. A refusal is answered so fast that a client which retries at once
 * would keep a core busy, so each refusal also delays that caller's next request. So does a large body.
 */
import { MB } from '../units.ts';

const PAUSE_PER_REFUSAL_MS = 10;
/** Longer after `OVERLOADED`, unless so many requests wait that the last would get no answer within `DRAIN_MS`. */
const PAUSE_PER_OVERLOAD_MS = 50;
const DRAIN_MS = 5000;
const MAX_REFUSAL_PAUSE_MS = 100;
/** About twice what it takes to parse a body, check it and record it. */
const PAUSE_PER_MB_MS = 25;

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

  noteRefusal(caller: string, isOverloaded = false): void {
    const [queue, now] = [this.#queues.get(caller) ?? this.#open(caller), performance.now()];
    const longer = isOverloaded ? Math.min(PAUSE_PER_OVERLOAD_MS, DRAIN_MS / queue.waiting.length) : 0;
    if (queue.pausedUntil < now + MAX_REFUSAL_PAUSE_MS)
      queue.pausedUntil = Math.max(queue.pausedUntil, now) + Math.max(PAUSE_PER_REFUSAL_MS, longer);
  }

  /** Bodies that have arrived side by side are parsed one at a time, with room for other callers in between. */
  async turnToParse(caller: string, bytes: number): Promise<void> {
    await this.turn(caller);
    const queue = this.#queues.get(caller) ?? this.#open(caller);
    queue.pausedUntil = Math.max(queue.pausedUntil, performance.now()) + (PAUSE_PER_MB_MS * bytes) / MB;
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
