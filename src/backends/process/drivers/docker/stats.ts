/** Reads the CPU time of a container under gVisor from the engine's stream of statistics. */
import { createInterface } from 'node:readline';
import { parseJson } from '../../../../json.ts';
import type { UsageSample } from '../../driver.ts';

interface Stats {
  cpu_stats?: { cpu_usage?: { total_usage?: number } };
}

export async function* parseStats(input: NodeJS.ReadableStream): AsyncGenerator<UsageSample> {
  for await (const line of createInterface({ input })) {
    const { cpu_stats: cpu }: Stats = parseJson(line);
    const cpuNs = cpu?.cpu_usage?.total_usage;
    // Nothing else limits CPU time from outside, so a line without it is not a sample. Memory is left to the kernel's
    // cap: gVisor keeps its processes' memory and its files in one shared mapping.
    if (cpuNs) yield { cpuMs: cpuNs / 1e6, memoryBytes: 0 };
  }
}
