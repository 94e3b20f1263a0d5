/** Enforces one job's CPU and memory limits from outside the worker. V8's own memory limit misses many allocations. */
import { availableParallelism } from 'node:os';
import type { SandboxError } from '../../errors.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Usage } from '../backend.ts';
import { type MemoryUsage, type ProcessStats, TICK_MS } from './process-stats.ts';

/** `label` is the subject of the message, such as "The skill". */
export const memoryError = (limits: Limits, label: string) =>
  limitError('memory', limits, `${label} needed more memory than`);

/** The limits for a schema check or an import scan. These load a library, which very low limits must not make fail. */
export function withMinimumLimits(limits: Limits): Limits {
  const { timeout, cpu, memory } = limits;
  return { ...limits, timeout: Math.max(timeout, 2000), cpu: Math.max(cpu, 1000), memory: Math.max(memory, 64 * MB) };
}

export type Sample = MemoryUsage & { cpuMs: number };

const CORES = availableParallelism();
const MAX_CPU_SAMPLE_INTERVAL_MS = 100;

export class LimitMonitor {
  readonly usage: Usage = { cpuMs: 0, peakMemoryBytes: 0 };
  last: MemoryUsage;
  readonly #stats: ProcessStats;
  readonly #limits: Limits;
  readonly #label: string;
  readonly #baseline: Sample;
  readonly #startedAt: number;
  #cpuReadAt: number;

  constructor(stats: ProcessStats, baseline: Sample, startedAt: number, limits: Limits, label: string) {
    this.#stats = stats;
    this.#startedAt = this.#cpuReadAt = startedAt;
    this.#limits = limits;
    this.#label = label;
    this.#baseline = this.last = baseline;
  }

  /** Takes a sample, and returns an error if a limit is exceeded. Throws if the process has exited. */
  measure(isFinal: boolean): SandboxError | undefined {
    const [baseline, now, limits] = [this.#baseline, this.#stats.memory(), this.#limits];
    this.last = now;
    // A new high-water mark must come from this job, and reveals a peak that occurred between two samples.
    const highest = now.peakBytes > baseline.peakBytes ? now.peakBytes : now.residentBytes;
    this.usage.peakMemoryBytes = Math.max(this.usage.peakMemoryBytes, highest - baseline.residentBytes);
    if (this.#isCpuDue(isFinal)) {
      this.#cpuReadAt = performance.now();
      this.usage.cpuMs = this.#stats.cpuMs() - baseline.cpuMs;
    }
    if (this.usage.peakMemoryBytes > limits.memory) return memoryError(limits, this.#label);
    return this.usage.cpuMs > limits.cpu
      ? limitError('cpu', limits, `${this.#label} used more processor time than`)
      : undefined;
  }

  #isCpuDue(isFinal: boolean): boolean {
    // For a job shorter than one clock tick, the sample would be noise.
    if (isFinal) return performance.now() - this.#startedAt >= TICK_MS;
    // The limit cannot be exceeded before all cores together could have used up the remaining CPU time.
    const earliestOverrunMs = (this.#limits.cpu - this.usage.cpuMs) / CORES;
    return performance.now() - this.#cpuReadAt >= Math.min(earliestOverrunMs, MAX_CPU_SAMPLE_INTERVAL_MS);
  }
}
