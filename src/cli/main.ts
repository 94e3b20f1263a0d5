/** The command line. A worker takes as long to start as all the rest takes to load, so `exec` starts one first. */
import { findBubblewrap, type Spawned, spawnWorker } from '../backends/isolate/spawn.ts';

function startEarly(): Spawned | undefined {
  try {
    const bubblewrap = findBubblewrap();
    return process.argv[2] === 'exec' ? spawnWorker(bubblewrap) : undefined;
  } catch {
    // The call will meet the same problem, and report it in its envelope.
    return undefined;
  }
}

const head = startEarly();
const { runProgram } = await import('./program.ts');
await runProgram(head);
