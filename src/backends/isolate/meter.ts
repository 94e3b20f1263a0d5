/** Holds one job to its limits of time and memory. V8's own memory limit misses too much to be relied on. */
import { availableParallelism } from 'node:os';
import type { SandboxError } from '../../errors.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import type { Usage } from '../backend.ts';
import { type Gauge, type Memory, TICK_MS } from './gauge.ts';

/** `who` starts the message: "The skill". */
export const memoryError = (limits: Limits, who: string) =>
  limitError('memory', limits, `${who} needed more memory than`);

export type Reading = Memory & { cpuMs: number };

const CORES = availableParallelism();
const LONGEST_CPU_GAP_MS = 100;

export class Meter {
  readonly usage: Usage = { cpuMs: 0, peakMemoryBytes: 0 };
  last: Memory;
  readonly #gauge: Gauge;
  readonly #limits: Limits;
  readonly #who: string;
  readonly #first: Reading;
  readonly #startedAt: number;
  #cpuReadAt: number;

  constructor(gauge: Gauge, first: Reading, startedAt: number, limits: Limits, who: string) {
    this.#gauge = gauge;
    this.#startedAt = this.#cpuReadAt = startedAt;
    this.#limits = limits;
    this.#who = who;
    this.#first = this.last = first;
  }

  /** Takes a reading, and gives the error for a limit that has been passed. Throws if the process is gone. */
  measure(isLast: boolean): SandboxError | undefined {
    const [first, now, limits] = [this.#first, this.#gauge.memory(), this.#limits];
    this.last = now;
    // A new high-water mark can only be this job's, and shows a peak that fell between two readings.
    const highest = now.peakBytes > first.peakBytes ? now.peakBytes : now.residentBytes;
    this.usage.peakMemoryBytes = Math.max(this.usage.peakMemoryBytes, highest - first.residentBytes);
    if (this.#isCpuDue(isLast)) {
      this.#cpuReadAt = performance.now();
      this.usage.cpuMs = this.#gauge.cpuMs() - first.cpuMs;
    }
    if (this.usage.peakMemoryBytes > limits.memory) return memoryError(limits, this.#who);
    return this.usage.cpuMs > limits.cpu
      ? limitError('cpu', limits, `${this.#who} used more processor time than`)
      : undefined;
  }

  checkClock(): SandboxError | undefined {
    const isLate = performance.now() - this.#startedAt >= this.#limits.timeout;
    return isLate ? limitError('timeout', this.#limits, `${this.#who} ran for longer than`) : undefined;
  }

  #isCpuDue(isLast: boolean): boolean {
    // Over less than one of the kernel's steps, a reading would be only chance.
    if (isLast) return performance.now() - this.#startedAt >= TICK_MS;
    // Until all cores together could have used up what is left, it could not show the limit passed.
    const soonest = (this.#limits.cpu - this.usage.cpuMs) / CORES;
    return performance.now() - this.#cpuReadAt >= Math.min(soonest, LONGEST_CPU_GAP_MS);
  }
}
