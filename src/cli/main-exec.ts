/** `sandbox exec` alone. It is bundled apart, so that it need not read the other commands. */
import type { Spawned } from '../backends/isolate/spawn.ts';
import { declareExec } from './exec.ts';
import { runProgram } from './run-program.ts';

export const main = (prestarted: Spawned | undefined): Promise<void> => runProgram(declareExec, prestarted);
