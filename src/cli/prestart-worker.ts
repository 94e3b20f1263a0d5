/** A worker takes as long to start as all the rest takes to load, so a call starts one first. */
import { findBubblewrap, type JailedProcess, spawnJailed, workerProgram } from '../backends/isolate/spawn.ts';

export function prestartWorker(): JailedProcess | undefined {
  try {
    const [, , command, ...rest] = process.argv;
    // A guess, which costs only time where it is wrong.
    const isForContainer = /\.(py|sh)$/.test(rest[0] ?? '') || rest.includes('--command');
    const runs = command === 'exec' || (command === 'review' && !rest.includes('--static'));
    if (!runs || isForContainer || rest.includes('--no-jail')) return undefined;
    return spawnJailed(workerProgram(), findBubblewrap() ? 'bubblewrap' : 'seccomp');
  } catch {
    // The call will meet the same problem, and report it in its envelope.
    return undefined;
  }
}
