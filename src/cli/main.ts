/** The CLI's entry point. It is a small bundle, so that a worker can start while the larger bundles load. */
import { findBubblewrap } from '../backends/bubblewrap.ts';
import { type JailedProcess, spawnJailed, workerProgram } from '../backends/isolate/spawn.ts';

/** Starts an isolate worker before the rest of the CLI loads. Both take about as long, so this overlaps them. */
function prestartWorker(): JailedProcess | undefined {
  try {
    const [, , command, ...rest] = process.argv;
    // This is only a guess at whether a worker will be needed. A wrong guess costs time and nothing else.
    const isForProcess = /\.(py|sh)$/.test(rest[0] ?? '') || rest.includes('--command');
    const runs = command === 'exec' || (command === 'review' && !rest.includes('--static'));
    if (!runs || isForProcess || rest.includes('--no-jail')) return undefined;
    return spawnJailed(workerProgram(), findBubblewrap() ? 'bubblewrap' : 'seccomp');
  } catch {
    // The call will hit the same error, and report it in its envelope.
    return undefined;
  }
}

// In `sandbox run NAME ls -la`, the options belong to the command.
if (process.argv[2] === 'run' && process.argv.slice(3, 5).filter((word) => !word.startsWith('-')).length === 2)
  process.argv.splice(4, 0, '--');

// Early releases of Node 24 call `node:sqlite` and `globSync` experimental, and would say so on every command.
const [printWarning] = process.listeners('warning');
process.removeAllListeners('warning').on('warning', (warning) => {
  if (warning.name !== 'ExperimentalWarning') printWarning?.(warning);
});

const prestarted = prestartWorker();
const command = /^[a-z]+$/.exec(process.argv[2] ?? '')?.[0] ?? '';
const bundle = ['exec', 'run', 'launch'].includes(command) ? './cli-exec.cjs' : './cli-all.cjs';
// This is the `require` of bin/code-cache.js.
const { main, usedBackends }: typeof import('./main-all.ts') = require(bundle);
main(prestarted);

/** Names the kind of this run in one word, for the code cache. */
export const describeRun = (): string => [command, ...usedBackends].join(':');
