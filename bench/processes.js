import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** Every process below another one. */
export function descendants(ancestor = process.pid) {
  const processes = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss=,comm='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .map(([pid, parent, kb, command]) => ({ pid, parent, command, residentBytes: Number(kb) * 1024 }))
    .filter(({ command }) => command !== 'ps');
  /** @type {(pid: string | undefined) => typeof processes} */
  const below = (pid) => processes.filter(({ parent }) => parent === pid).flatMap((one) => [one, ...below(one.pid)]);
  return below(String(ancestor));
}

/**
 * The memory of a process and its descendants: page tables, and pages divided among the processes that share them.
 * @param {number} root
 */
export function memoryOfTree(root) {
  const pids = [root, ...descendants(root).map(({ pid }) => pid)];
  /** @type {(path: string, field: RegExp) => number} */
  const kilobytes = (path, field) => {
    try {
      return Number(field.exec(readFileSync(path, 'latin1'))?.[1] ?? 0);
    } catch {
      // The process has exited since it was listed.
      return 0;
    }
  };
  const sizes = pids.map(
    (pid) =>
      kilobytes(`/proc/${pid}/smaps_rollup`, /^Pss: +(\d+)/m) + kilobytes(`/proc/${pid}/status`, /^VmPTE:\s+(\d+)/m),
  );
  return { processes: pids.length, megabytes: sizes.reduce((sum, size) => sum + size, 0) / 1024 };
}
