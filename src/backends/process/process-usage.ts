/**
 * Measures a sandbox that has no cgroup, by adding up its processes in its own `/proc`. The agent does this from the
 * inside, and the host from the outside.
 */
import { readdirSync, readFileSync, statfsSync } from 'node:fs';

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
/** The kernel's memory for one file in a tmpfs, and for the full buffer of one socket. */
const [INODE_BYTES, SOCKET_BYTES] = [1024, 256 * 1024];
/** Enough for the proxy's connections. Ordinary programs have few sockets, and their buffers are nearly empty. */
const FREE_SOCKETS = 512;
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

  /** Throws once the sandbox is gone. */
  read(): ProcessUsage {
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
      memory: this.#sumMemory(counted.filter((stat) => !sharesParentMemory(stat))),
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

  #sumMemory(processes: ProcessStat[]): number {
    // A process whose first thread has exited shows its memory only through its other threads.
    const dirs = processes.map(({ pid, virtualBytes, threads }) =>
      virtualBytes === 0 && threads > 1 ? `${pid}/task/${this.#listThreads(pid).at(-1)}` : String(pid),
    );
    const sumField = (file: string, field: RegExp) =>
      1024 * sum(dirs, (dir) => findNumber(this.#readFile(`${dir}/${file}`), field));
    const unowned = this.#sumSharedMappings(dirs) + this.#sumUnmapped();
    const estimate = unowned + sumField('status', /^RssAnon:\s*(\d+)/m);
    // Forked processes share pages, which the estimate counts once for each. The exact figure is slow to compute.
    if (estimate <= this.#memoryLimit || dirs.length < 2) return estimate;
    return unowned + sumField('smaps_rollup', /^Pss_Anon:\s*(\d+)/m);
  }

  /** Counts each mapping whole, because its pages stay allocated even when no process has them resident. */
  #sumSharedMappings(dirs: string[]): number {
    const sizeByInode = new Map<string | undefined, number>();
    for (const dir of dirs) {
      for (const [, start, end, offset, inode] of this.#readFile(`${dir}/maps`).matchAll(SHARED_MAPPING)) {
        const size = parseHex(offset) + parseHex(end) - parseHex(start);
        sizeByInode.set(inode, Math.max(size, sizeByInode.get(inode) ?? 0));
      }
    }
    return sum([...sizeByInode.values()], (size) => size);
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
