/** A process's memory and processor time, as the kernel reports them. The worker is never asked. */
import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readSync } from 'node:fs';
import { KB } from '../../units.ts';

export interface Reading {
  cpuMs: number;
  residentBytes: number;
  /** The most that it has held in its whole life, where the kernel keeps that. */
  peakBytes: number;
}

export interface Gauge {
  intervalMs: number;
  /** Throws once the process is gone. */
  read(): Reading;
  close(): void;
}

const page = Buffer.allocUnsafe(4096);
const contentOf = (descriptor: number) => page.toString('latin1', 0, readSync(descriptor, page, 0, page.length, 0));
/** Linux counts in hundredths of a second here, on every architecture that Node runs on. */
const TICK_MS = 10;

/** The open files stay bound to this very process, even if its id is given to another. */
function procGauge(pid: number): Gauge {
  const stat = openSync(`/proc/${pid}/stat`, 'r');
  const status = openSync(`/proc/${pid}/status`, 'r');
  return {
    intervalMs: 10,
    read() {
      const line = contentOf(stat);
      // A process can rename itself, so the fields are counted from the end of its name.
      const [user, system] = line
        .slice(line.lastIndexOf(')') + 2)
        .split(' ', 13)
        .slice(11);
      const lines = contentOf(status);
      const [resident, peak] = [/^VmRSS:\s*(\d+)/m, /^VmHWM:\s*(\d+)/m].map(
        (field) => Number(field.exec(lines)?.[1] ?? 0) * KB,
      );
      if (!resident) throw new Error('the process holds no memory');
      return { cpuMs: (Number(user) + Number(system)) * TICK_MS, residentBytes: resident, peakBytes: peak ?? 0 };
    },
    close() {
      closeSync(stat);
      closeSync(status);
    },
  };
}

/** For systems with no /proc. It is slow, and blind to a peak between two readings. */
export function psGauge(pid: number): Gauge {
  return {
    intervalMs: 100,
    read() {
      const [resident, time = ''] = execFileSync('/bin/ps', ['-o', 'rss=,time=', '-p', String(pid)], {
        encoding: 'utf8',
      })
        .trim()
        .split(/\s+/);
      const seconds = time.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);
      return { cpuMs: Math.round(seconds * 1000), residentBytes: Number(resident) * KB, peakBytes: 0 };
    },
    close() {},
  };
}

export const openGauge = process.platform === 'linux' ? procGauge : psGauge;
