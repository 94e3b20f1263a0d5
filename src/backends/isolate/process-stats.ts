/** Reads a process's memory and CPU time from the kernel. The worker is untrusted, so it is never asked. */
import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { KB, MB } from '../../units.ts';

export interface MemoryUsage {
  residentBytes: number;
  /** The peak over the life of the process, or 0 if the system does not report it. */
  peakBytes: number;
  /** Resident memory that is not mapped from a file, and so excludes Node's code, which all workers share. */
  privateBytes: number;
}

/** `memory` and `cpuMs` throw once the process has exited. */
export interface ProcessStats {
  intervalMs: number;
  memory(): MemoryUsage;
  cpuMs(): number;
  /** The part of `privateBytes` that a forked process no longer shares with its parent. It is slow to measure. */
  unsharedBytes?(): number;
  close(): void;
}

/** `status` lists the user's groups before the memory, and a directory service can give a user thousands. */
const readBuffer = Buffer.allocUnsafeSlow(MB);
const readProcFile = (descriptor: number) =>
  readBuffer.toString('latin1', 0, readSync(descriptor, readBuffer, 0, readBuffer.length, 0));
/** The unit of CPU time in /proc, on every architecture that Node runs on. */
export const TICK_MS = 10;

/** The open files keep referring to this process, even if its pid is reused. */
function openProcStats(pid: number): ProcessStats {
  const stat = openSync(`/proc/${pid}/stat`, 'r');
  const status = openSync(`/proc/${pid}/status`, 'r');
  return {
    intervalMs: TICK_MS,
    memory() {
      // The kernel escapes line breaks in the process's name, so the name cannot imitate these lines.
      const found = /\nVmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+)(?: kB\nRssAnon:\s*(\d+))?/.exec(readProcFile(status));
      if (!found) throw new Error('the process holds no memory');
      const [, peak, resident, anonymous = resident] = found;
      const toBytes = (kilobytes?: string) => Number(kilobytes) * KB;
      return { peakBytes: toBytes(peak), residentBytes: toBytes(resident), privateBytes: toBytes(anonymous) };
    },
    cpuMs() {
      const line = readProcFile(stat);
      // A process can rename itself, so the fields are counted from the end of its name.
      const [user, system] = line
        .slice(line.lastIndexOf(')') + 2)
        .split(' ', 13)
        .slice(11);
      return (Number(user) + Number(system)) * TICK_MS;
    },
    unsharedBytes: () =>
      KB * Number(/\nPrivate_Dirty:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'latin1'))?.[1]),
    close() {
      closeSync(stat);
      closeSync(status);
    },
  };
}

/** For systems without /proc. It is slow, and misses a peak between two samples. */
export function openPsStats(pid: number): ProcessStats {
  const ps = (field: string) => execFileSync('/bin/ps', ['-o', `${field}=`, '-p', String(pid)], { encoding: 'utf8' });
  return {
    intervalMs: 100,
    memory() {
      const residentBytes = Number(ps('rss')) * KB;
      return { residentBytes, privateBytes: residentBytes, peakBytes: 0 };
    },
    cpuMs: () =>
      Math.round(
        1000 *
          ps('time')
            .split(':')
            .reduce((sum, part) => sum * 60 + Number(part), 0),
      ),
    close() {},
  };
}

export const openProcessStats = process.platform === 'linux' ? openProcStats : openPsStats;
