/** Holds one job to its limits of time and memory. V8's own memory limit misses too much to be relied on. */
import type { SandboxError } from '../../errors.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import type { Usage } from '../backend.ts';
import { type Gauge, type Memory, TICK_MS } from './gauge.ts';

/** `who` starts the message: "The skill". */
export const memoryError = (limits: Limits, who: string) =>
  limitError('memory', limits, `${who} needed more memory than`);

export type Reading = Memory & { cpuMs: number };

export class Meter {
  readonly usage: Usage = { cpuMs: 0, peakMemoryBytes: 0 };
  last: Memory;
  readonly #gauge: Gauge;
  readonly #limits: Limits;
  readonly #who: string;
  readonly #first: Reading;
  readonly #startedAt: number;

  constructor(gauge: Gauge, first: Reading, startedAt: number, limits: Limits, who: string) {
    this.#gauge = gauge;
    this.#startedAt = startedAt;
    this.#limits = limits;
    this.#who = who;
    this.#first = this.last = first;
  }

  /** Takes a reading, and gives the error for a limit that has been passed. Throws if the process is gone. */
  measure(): SandboxError | undefined {
    const [first, now, limits] = [this.#first, this.#gauge.memory(), this.#limits];
    this.last = now;
    // A new high-water mark can only be this job's, and shows a peak that fell between two readings.
    const highest = now.peakBytes > first.peakBytes ? now.peakBytes : now.residentBytes;
    this.usage.peakMemoryBytes = Math.max(this.usage.peakMemoryBytes, highest - first.residentBytes);
    // Over less than one of the kernel's steps, a reading would be only chance.
    if (performance.now() - this.#startedAt >= TICK_MS) this.usage.cpuMs = this.#gauge.cpuMs() - first.cpuMs;
    if (this.usage.peakMemoryBytes > limits.memory) return memoryError(limits, this.#who);
    return this.usage.cpuMs > limits.cpu
      ? limitError('cpu', limits, `${this.#who} used more processor time than`)
      : undefined;
  }

  checkClock(): SandboxError | undefined {
    const isLate = performance.now() - this.#startedAt >= this.#limits.timeout;
    return isLate ? limitError('timeout', this.#limits, `${this.#who} ran for longer than`) : undefined;
  }
}
