/** Helpers that inspect processes through /proc. */
import { readdirSync, readFileSync } from 'node:fs';

/** Empty if the process is gone. */
export function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

export const isRunning = (pid) => /^State:\s+[^Z\s]/m.test(procFile(pid, 'status'));

export function descendants(ancestor = process.pid) {
  const isChild = (pid) => procFile(pid, 'status').includes(`\nPPid:\t${ancestor}\n`);
  const children = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && isChild(name));
  return children.map(Number).flatMap((pid) => [pid, ...descendants(pid)]);
}

/** The Node processes of the workers below `host`, without the bubblewrap around each. */
export const workersOf = (host) =>
  descendants(host).filter((pid) => procFile(pid, 'cmdline').split('\0')[1] === '--no-node-snapshot');
