/** Finds the processes that a skill has left running. */
import { readdirSync, readFileSync } from 'node:fs';

const MAX_COMMAND_LENGTH = 1024;

/** Returns an empty string for a zombie, a process that has just exited, or another user's process. */
function readCommandLine(pid: number): string {
  try {
    process.kill(pid, 0);
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim().slice(0, MAX_COMMAND_LENGTH);
  } catch {
    return '';
  }
}

/** Returns the command line of every process of this user except init and the agent, oldest first. */
export function listOtherProcesses(): string[] {
  const pids = readdirSync('/proc').map(Number);
  return pids
    .filter((pid) => pid > 1 && pid !== process.pid)
    .sort((a, b) => a - b)
    .map(readCommandLine)
    .filter(Boolean);
}
