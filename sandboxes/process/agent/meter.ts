/**
 * Measures the skill's use of resources from inside the sandbox, frequently and without the agent's own share. This can
 * only make a limit stricter: the kernel and the host also enforce each limit, with some margin.
 */
import { existsSync, readdirSync, readFileSync, statfsSync } from 'node:fs';
import { LOADED_DIRS, WRITABLE_DIRS } from '../../../src/backends/process/layout.ts';
import { type ProcessUsage, ProcessUsageReader } from '../../../src/backends/process/process-usage.ts';
import type { AgentJob, MeteredLimit, Usage } from '../../../src/backends/process/protocol.ts';
import type { Overlay } from './overlay/overlay.ts';

type Counter = [file: string, field: RegExp, scale?: number];

const CGROUP = '/sys/fs/cgroup';
const COUNTERS = existsSync(`${CGROUP}/cgroup.controllers`)
  ? ({
      cpuMs: ['cpu.stat', /^usage_usec (\d+)/m, 1e-3],
      memory: ['memory.stat', /^anon (\d+)/m],
      shared: ['memory.stat', /^shmem (\d+)/m],
      kills: ['memory.events', /^oom_kill (\d+)/m],
      tasks: ['pids.current', /(\d+)/],
      refusals: ['pids.events', /^max (\d+)/m],
    } satisfies Record<string, Counter>)
  : ({
      cpuMs: ['cpuacct/cpuacct.usage', /(\d+)/, 1e-6],
      memory: ['memory/memory.stat', /^total_rss (\d+)/m],
      shared: ['memory/memory.stat', /^total_shmem (\d+)/m],
      kills: ['memory/memory.oom_control', /^oom_kill (\d+)/m],
      tasks: ['pids/pids.current', /(\d+)/],
      refusals: ['pids/pids.events', /^max (\d+)/m],
    } satisfies Record<string, Counter>);

/** Returns 0 if the runtime does not show the sandbox its cgroup. */
function readCounter(name: keyof typeof COUNTERS): number {
  const [file, field, scale = 1]: Counter = COUNTERS[name];
  const path = `${CGROUP}/${file}`;
  return existsSync(path) ? Number(field.exec(readFileSync(path, 'latin1'))?.[1] ?? 0) * scale : 0;
}

const sumMountedBytes = (mounts: string[]): number =>
  mounts.map((path) => statfsSync(path)).reduce((sum, { blocks, bfree, bsize }) => sum + (blocks - bfree) * bsize, 0);

/** Counts shared mappings, memfds and `/dev/shm`. The kernel's counter also has tmpfs files, which count as disk. */
function readSharedMemory(mounts: string[]): number {
  // The mounts are measured twice, so that a file written or removed meanwhile is in one of the two sums.
  const [before, shared, after] = [sumMountedBytes(mounts), readCounter('shared'), sumMountedBytes(mounts)];
  return Math.max(0, shared - Math.max(before, after));
}

function readCgroupWithoutAgent(writableDirs: string[]): ProcessUsage {
  const status = readFileSync('/proc/self/status', 'latin1');
  const own = (field: RegExp) => Number(field.exec(status)?.[1] ?? 0);
  const { user, system } = process.cpuUsage();
  return {
    cpuMs: readCounter('cpuMs') - (user + system) / 1000,
    memory:
      readCounter('memory') + readSharedMemory([...writableDirs, ...LOADED_DIRS]) - own(/^RssAnon:\s*(\d+)/m) * 1024,
    tasks: readCounter('tasks') - own(/^Threads:\s*(\d+)/m),
  };
}

/**
 * A container shows the agent its cgroup. A native sandbox has none, and gVisor imitates only parts of one, so there
 * the processes are measured one by one.
 */
const HAS_CGROUP = existsSync(`${CGROUP}/${COUNTERS.memory[0]}`);
/** gVisor does not tell a process's own memory from the files that it has mapped, and counts no inodes. */
export const IS_GVISOR = !HAS_CGROUP && !readFileSync('/proc/self/status', 'latin1').includes('RssAnon:');

/** gVisor's figure for the whole sandbox includes the files in a tmpfs, which count as disk. */
function readGvisorMemory(writableDirs: string[]): number {
  const mounts = [...writableDirs, ...LOADED_DIRS];
  const [before, text, after] = [
    sumMountedBytes(mounts),
    readFileSync('/proc/meminfo', 'latin1'),
    sumMountedBytes(mounts),
  ];
  return Number(/^AnonPages:\s*(\d+)/m.exec(text)?.[1] ?? 0) * 1024 - Math.max(before, after);
}

/** Leaves out a folder that cannot be listed, and the mounts below `dir`, which are counted on their own. */
function countEntries(dir: string, mounts: string[]): number {
  try {
    const entries = readdirSync(dir, { withFileTypes: true });
    const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => `${dir}/${name}`);
    const unmounted = folders.filter((path) => !mounts.includes(path));
    return unmounted.reduce((sum, path) => sum + countEntries(path, mounts), entries.length);
  } catch {
    return 0;
  }
}

export const readTotalCpuMs = async (): Promise<number> =>
  HAS_CGROUP ? readCounter('cpuMs') : (await new ProcessUsageReader('', Infinity).read()).cpuMs;

function readDisk(path: string, _index: number, mounts: string[]) {
  const { bsize, blocks, bfree, files, ffree } = statfsSync(path);
  const exhausted = files > 0 && ffree === 0 ? 'files' : bfree === 0 ? 'disk' : undefined;
  const entries = IS_GVISOR ? countEntries(path, mounts) : Math.max(0, files - ffree - 1);
  return { blockSize: bsize, blocks: blocks - bfree, entries, exhausted } as const;
}

export class Meter {
  readonly usage: Usage = { cpuMs: 0, peakMemoryBytes: 0 };
  /** A limit that has been reached, so that writes fail. The skill may be able to handle that. */
  exhausted: 'disk' | 'files' | undefined;
  readonly #limits: AgentJob['limits'];
  readonly #processes: ProcessUsageReader | undefined;
  /** In a native sandbox, this is the init process. */
  readonly #baseline: ProcessUsage;
  readonly #writableDirs: string[];
  readonly #overlay: Overlay | undefined;
  /** What each of those holds at the start, if the call has a workspace. The project does not count. */
  readonly #diskBaselines: ReturnType<typeof readDisk>[];

  constructor(limits: AgentJob['limits'], workspaceRoots: string[] = [], overlay?: Overlay) {
    this.#overlay = overlay;
    this.#limits = limits;
    this.#writableDirs = [...WRITABLE_DIRS, ...workspaceRoots];
    this.#diskBaselines = workspaceRoots.length > 0 ? this.#writableDirs.map(readDisk) : [];
    this.#baseline = HAS_CGROUP ? readCgroupWithoutAgent(this.#writableDirs) : { cpuMs: 0, memory: 0, tasks: 1 };
    // A container's init is two processes.
    if (IS_GVISOR) this.#baseline = { cpuMs: 0, memory: readGvisorMemory(this.#writableDirs), tasks: 2 };
    if (!HAS_CGROUP) this.#processes = new ProcessUsageReader('', limits.memory, process.pid);
  }

  /** Returns the limit that has been exceeded, if any. */
  async measure(): Promise<MeteredLimit | undefined> {
    const memory = IS_GVISOR ? readGvisorMemory(this.#writableDirs) : undefined;
    const now = (await this.#processes?.read(memory)) ?? readCgroupWithoutAgent(this.#writableDirs);
    const [baseline, limits, usage] = [this.#baseline, this.#limits, this.usage];
    usage.cpuMs = Math.max(usage.cpuMs, Math.round(now.cpuMs - baseline.cpuMs));
    usage.peakMemoryBytes = Math.max(usage.peakMemoryBytes, now.memory - baseline.memory);
    if (usage.peakMemoryBytes > limits.memory || readCounter('kills') > 0) return 'memory';
    if (now.tasks - baseline.tasks > limits.processes || readCounter('refusals') > 0) return 'processes';
    // gVisor counts the time in which a process waits for a core of the host, so there the host's figure decides.
    return usage.cpuMs > limits.cpu && !IS_GVISOR ? 'cpu' : this.#measureDisks();
  }

  /** Each writable mount is as large as the whole quota, so their sum is checked here. */
  #measureDisks(): 'disk' | 'files' | undefined {
    let [blocks, entries, overlayEntries] = [0, 0, 0];
    let blockSize = 1;
    for (const [index, disk] of this.#writableDirs.map(readDisk).entries()) {
      const baseline = this.#diskBaselines[index];
      blockSize = disk.blockSize;
      blocks += Math.max(0, disk.blocks - (baseline?.blocks ?? 0));
      const added = Math.max(0, disk.entries - (baseline?.entries ?? 0));
      if (this.#overlay && index >= WRITABLE_DIRS.length) overlayEntries += added;
      else entries += added;
      this.exhausted = disk.exhausted ?? this.exhausted;
    }
    if (blocks > Math.ceil(this.#limits.disk / blockSize)) return 'disk';
    if (entries + overlayEntries <= this.#limits.files) return undefined;
    // An overlay's figure includes a whiteout for each deletion. Counting without them is slower.
    return entries + (this.#overlay?.countWritten() ?? 0) > this.#limits.files ? 'files' : undefined;
  }
}
