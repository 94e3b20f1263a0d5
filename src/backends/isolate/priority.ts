/** Lowers a worker's CPU priority, so that a caller with many workers does not slow down a caller with one. */
import { writeFileSync } from 'node:fs';
import { setPriority } from 'node:os';
import { getErrorCode } from '../../errors.ts';

/** About a tenth of the normal scheduling weight. It has an effect only while processes compete for a core. */
const NICE = 10;

/** Cannot be undone without privilege. Returns false if it failed temporarily and should be retried. */
export function lowerPriority(pid: number): boolean {
  try {
    setPriority(pid, NICE);
    // With autogroups, as on most desktops, Linux shares the CPU between sessions by the group's nice value alone.
    if (process.platform === 'linux') writeFileSync(`/proc/${pid}/autogroup`, String(NICE), { flag: 'r+' });
    return true;
  } catch (error) {
    // Linux allows an unprivileged user only ten such writes per second.
    return getErrorCode(error) !== 'EAGAIN';
  }
}
