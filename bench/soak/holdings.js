/** What this process and its descendants hold, once all garbage is gone. */
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** @typedef {{ heap: number, resident: number, descriptors: number, workers: number }} Holdings */

function residentBytesOfWorkers() {
  const processes = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss=,comm='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , , command]) => command !== 'ps');
  /** @type {(parent: string | undefined) => number} */
  const below = (parent) =>
    processes.filter(([, ppid]) => ppid === parent).reduce((sum, [pid, , kb]) => sum + Number(kb) + below(pid), 0);
  return below(String(process.pid)) * 1024;
}

/** @returns {Promise<Holdings>} */
export async function holdings() {
  if (!globalThis.gc) throw new Error('Node has to be started with --expose-gc.');
  // Finalizers and the removal of working directories run after a collection, and leave garbage of their own.
  for (let pass = 0; pass < 3; pass++) {
    globalThis.gc();
    await sleep(100);
  }
  const { heapUsed, external, rss } = process.memoryUsage();
  const descriptors = readdirSync('/dev/fd').length;
  return { heap: heapUsed + external, resident: rss, descriptors, workers: residentBytesOfWorkers() };
}
