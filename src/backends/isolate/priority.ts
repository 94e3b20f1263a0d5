/** Lowers a worker's share of the processor, so that a caller with many workers does not slow a caller with one. */
import { writeFileSync } from 'node:fs';
import { setPriority } from 'node:os';
import { getErrorCode } from '../../errors.ts';

/** About a tenth of the usual weight. It matters only while processes compete for a core. */
const NICE = 10;

/** It cannot be undone without privilege. Returns false if it is worth trying again. */
export function lowerPriority(pid: number): boolean {
  try {
    setPriority(pid, NICE);
    // Where Linux groups processes by session, as on most desktops, only the group's value counts between sessions.
    if (process.platform === 'linux') writeFileSync(`/proc/${pid}/autogroup`, String(NICE), { flag: 'r+' });
    return true;
  } catch (error) {
    // Linux takes ten such writes a second from an ordinary user.
    return getErrorCode(error) !== 'EAGAIN';
  }
}
