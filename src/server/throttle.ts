/**
 * Shares the event loop fairly among callers. Each caller gets one request handled per loop iteration, so a burst from
 * one caller barely delays another. A rejection or a large body also delays the caller's next request, because a client
 * that retried immediately would otherwise keep a core busy.
 */
import { MB } from '../units.ts';

const DELAY_PER_REJECTION_MS = 10;
/** The delay after `OVERLOADED`. It shrinks if the caller's last queued request would wait beyond MAX_QUEUE_WAIT_MS. */
const DELAY_PER_OVERLOAD_MS = 50;
const MAX_QUEUE_WAIT_MS = 5000;
const MAX_REJECTION_DELAY_MS = 100;
/** About twice the time needed to parse, validate and record a body. */
const DELAY_PER_MB_MS = 25;

interface Queue {
  waiting: (() => void)[];
  /** A `performance.now()` time. */
  pausedUntil: number;
}

export class CallerThrottle {
  /** Holds only the callers that had a turn in this loop iteration, or that are being delayed. */
  readonly #queues = new Map<string, Queue>();

  /** Returns undefined if the caller can proceed immediately. */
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

  /** Makes a caller's large bodies parse one at a time, with a pause in between for other callers. */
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
