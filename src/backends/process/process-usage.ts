/**
 * Measures a sandbox that has no cgroup, by adding up its processes in its own `/proc`. The agent does this from the
 * inside, and the host from the outside.
 */
import { readdirSync, readFileSync, statfsSync } from 'node:fs';
import { timeSliced } from '../../concurrency.ts';

export interface ProcessUsage {
  /** The total since the sandbox started. */
  cpuMs: number;
  /** In bytes. Files in the writable directories count as disk, and are left out. */
  memory: number;
  /** Processes and threads. */
  tasks: number;
}

interface ProcessStat {
  pid: number;
  parentPid: number;
  /** Unlike a pid, this is never reused. */
  id: string;
  isSleeping: boolean;
  ownCpuMs: number;
  /** The CPU time of the children that the process has waited for. */
  childrenCpuMs: number;
  threads: number;
  virtualBytes: number;
}

const TICK_MS = 10;
/** Estimates of the kernel's memory for a file in a tmpfs, a full pipe, and a full socket. */
const [INODE_BYTES, PIPE_BYTES, SOCKET_BYTES] = [1024, 8 * 1024, 256 * 1024];
/** Ordinary programs stay below these numbers, and their buffers are nearly empty. The proxy's sockets fit too. */
const [FREE_DESCRIPTORS, FREE_SOCKETS] = [256, 512];
/** A shared mapping keeps all of its pages even if most of it is unmapped, so a small one may be what is left of more. */
const MIN_MAPPING_BYTES = 4 * 1024 * 1024;
/** A line of `maps` for memory from `mmap` that is shared, and belongs to no file. */
const SHARED_MAPPING = /^(\w+)-(\w+) \S+ (\w+) \S+ (\d+) +(?:\/dev\/zero \(deleted\)|\[anon_shmem:.*)$/gm;

const parseHex = (text = '') => Number.parseInt(text, 16);
const findNumber = (text: string, field: RegExp) => Number(field.exec(text)?.[1] ?? 0);

export class ProcessUsageReader {
  readonly #root: string;
  readonly #memoryLimit: number;
  readonly #ignoredPid: number | undefined;
  /** Each process of the previous reading, with its own CPU time. */
  #seenCpuMs = new Map<string, number>();
  #exitedCpuMs = 0;

  /** `root` is the sandbox's root directory, without a final slash. Memory is exact only above `memoryLimit`. */
  constructor(root: string, memoryLimit: number, ignoredPid?: number) {
    this.#root = root;
    this.#memoryLimit = memoryLimit;
    this.#ignoredPid = ignoredPid;
  }

  /** Throws once the sandbox is gone. A caller that knows the `memory` already saves most of the work. */
  async read(memory?: number): Promise<ProcessUsage> {
    // Parents are read first, so that a child that is reaped meanwhile is not counted twice.
    const pids = readdirSync(`${this.#root}/proc`).map(Number).filter(Boolean);
    const all = pids.sort((a, b) => a - b).flatMap((pid) => this.#readStat(pid) ?? []);
    const counted = all.filter(({ pid }) => pid !== this.#ignoredPid);
    const sizes = new Map(all.map(({ pid, virtualBytes }) => [pid, virtualBytes]));
    // Between `vfork` and `exec`, a child reports all of its parent's memory as its own.
    const sharesParentMemory = (child: ProcessStat) =>
      !child.isSleeping && child.ownCpuMs === 0 && child.virtualBytes === sizes.get(child.parentPid);
    return {
      cpuMs: this.#sumCpu(all, counted),
      memory: memory ?? (await this.#sumMemory(counted.filter((stat) => !sharesParentMemory(stat)))),
      tasks: sum(counted, ({ threads }) => threads),
    };
  }

  /** A parent can choose not to inherit its children's CPU time, so what was seen of each child is a lower bound. */
  #sumCpu(all: ProcessStat[], counted: ProcessStat[]): number {
    const running = new Map(counted.map(({ id, ownCpuMs }) => [id, ownCpuMs]));
    for (const [id, cpuMs] of this.#seenCpuMs) if (!running.has(id)) this.#exitedCpuMs += cpuMs;
    this.#seenCpuMs = running;
    const inheritedCpuMs = sum(all, ({ childrenCpuMs }) => childrenCpuMs);
    return sum(counted, ({ ownCpuMs }) => ownCpuMs) + Math.max(inheritedCpuMs, this.#exitedCpuMs);
  }

  async #sumMemory(processes: ProcessStat[]): Promise<number> {
    // A process whose first thread has exited shows its memory only through its other threads.
    const dirs = processes.map(({ pid, virtualBytes, threads }) =>
      virtualBytes === 0 && threads > 1 ? `${pid}/task/${this.#listThreads(pid).at(-1)}` : String(pid),
    );
    const sumFiles = async (name: string, toBytes: (text: string) => number) => {
      let total = 0;
      for await (const dir of timeSliced(dirs)) total += toBytes(this.#readFile(`${dir}/${name}`));
      return total;
    };
    const seenInodes = new Map<string | undefined, number>();
    let overhead = this.#sumUnmapped() + (await sumFiles('maps', (maps) => sumNewSharedMappings(maps, seenInodes)));
    let resident = 0;
    for await (const dir of timeSliced(dirs)) {
      const status = this.#readFile(`${dir}/status`);
      overhead += estimateKernelBytes(status);
      resident += sumKilobytes(status, 'RssAnon', 'VmSwap');
    }
    const estimate = overhead + resident;
    if (estimate <= this.#memoryLimit || dirs.length < 2) return estimate;
    // Forked processes share pages, which the estimate counts once for each. Dividing those pages among them is slow,
    // and counts some twice if a process exits meanwhile.
    const measure = () => sumFiles('smaps_rollup', (text) => sumKilobytes(text, 'Pss_Anon', 'SwapPss'));
    const first = overhead + (await measure());
    return first <= this.#memoryLimit ? first : Math.min(first, overhead + (await measure()));
  }

  #sumUnmapped(): number {
    const { blocks, bfree, bsize, files, ffree } = statfsSync(`${this.#root}/dev/shm`);
    const sockets = findNumber(this.#readFile('1/net/sockstat'), /^sockets: used (\d+)/);
    return (
      (blocks - bfree) * bsize + (files - ffree) * INODE_BYTES + Math.max(0, sockets - FREE_SOCKETS) * SOCKET_BYTES
    );
  }

  #readStat(pid: number): ProcessStat | undefined {
    const text = this.#readFile(`${pid}/stat`);
    if (!text) return undefined;
    // The second field is the process's name, in parentheses. It may hold spaces and parentheses itself.
    const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
    /** `position` counts from 1, as proc(5) does. */
    const field = (position: number) => Number(fields[position - 3]);
    return {
      pid,
      parentPid: field(4),
      id: `${pid} ${field(22)}`,
      isSleeping: fields[0] !== 'R' && fields[0] !== 'D',
      ownCpuMs: (field(14) + field(15)) * TICK_MS,
      childrenCpuMs: (field(16) + field(17)) * TICK_MS,
      threads: field(20),
      virtualBytes: field(23),
    };
  }

  #listThreads(pid: number): string[] {
    return unlessExited(() => readdirSync(`${this.#root}/proc/${pid}/task`)) ?? [];
  }

  #readFile(path: string): string {
    return unlessExited(() => readFileSync(`${this.#root}/proc/${path}`, 'latin1')) ?? '';
  }
}

const sumKilobytes = (text: string, ...names: string[]): number =>
  1024 * sum(names, (name) => findNumber(text, new RegExp(`^${name}:\\s*(\\d+)`, 'm')));

const estimateKernelBytes = (status: string): number =>
  sumKilobytes(status, 'VmPTE') + Math.max(0, findNumber(status, /^FDSize:\s*(\d+)/m) - FREE_DESCRIPTORS) * PIPE_BYTES;

/** Counts each mapping whole, because its pages stay allocated even when no process has them resident. */
function sumNewSharedMappings(maps: string, sizeByInode: Map<string | undefined, number>): number {
  let total = 0;
  for (const [, start, end, offset, inode] of maps.matchAll(SHARED_MAPPING)) {
    const counted = sizeByInode.get(inode) ?? 0;
    const size = Math.max(parseHex(offset) + parseHex(end) - parseHex(start), MIN_MAPPING_BYTES, counted);
    sizeByInode.set(inode, size);
    total += size - counted;
  }
  return total;
}

function sum<Item>(items: Item[], toNumber: (item: Item) => number): number {
  return items.reduce((total, item) => total + toNumber(item), 0);
}

/** Returns undefined if the process has exited. A process can also hide from the agent, but not from the host. */
function unlessExited<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes(Object(error).code)) return undefined;
    throw error;
  }
}
