import { execFileSync } from 'node:child_process';

/** Every process below this one. */
export function descendants() {
  const processes = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss=,comm='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .map(([pid, parent, kb, command]) => ({ pid, parent, command, residentBytes: Number(kb) * 1024 }))
    .filter(({ command }) => command !== 'ps');
  /** @type {(pid: string | undefined) => typeof processes} */
  const below = (pid) => processes.filter(({ parent }) => parent === pid).flatMap((one) => [one, ...below(one.pid)]);
  return below(String(process.pid));
}
