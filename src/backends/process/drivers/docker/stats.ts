/** Reads a container's CPU time and memory from the engine's stream of statistics. */
import { createInterface } from 'node:readline';
import { parseJson } from '../../../../json.ts';
import type { UsageSample } from '../../driver.ts';

interface Stats {
  cpu_stats?: { cpu_usage?: { total_usage?: number } };
  /** `anon` is cgroup v2's name, and `total_rss` v1's. */
  memory_stats?: { stats?: { anon?: number; total_rss?: number } };
}

const NO_MEMORY_STATS_WARNING =
  "The Docker engine does not say how much memory the container's processes use, so limits.memory was enforced only by the kernel's cap, which is higher.";

export async function* parseStats(
  input: NodeJS.ReadableStream,
  warn: (message: string) => void,
): AsyncGenerator<UsageSample> {
  for await (const line of createInterface({ input })) {
    const { cpu_stats: cpu, memory_stats: memory }: Stats = parseJson(line);
    // A running container has used some of each, so zero means that the value is missing.
    const cpuNs = cpu?.cpu_usage?.total_usage ?? 0;
    // Shared memory is left to the kernel's cap, because these statistics cannot tell it from files in a tmpfs.
    const memoryBytes = memory?.stats?.anon ?? memory?.stats?.total_rss ?? 0;
    // Nothing else limits CPU time from outside, so a line without it is not a sample.
    if (!cpuNs) continue;
    if (!memoryBytes) warn(NO_MEMORY_STATS_WARNING);
    yield { cpuMs: cpuNs / 1e6, memoryBytes };
  }
}
