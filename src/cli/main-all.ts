/** Every command. */
import type { Spawned } from '../backends/isolate/spawn.ts';
import { declareAll } from './program.ts';
import { runProgram } from './run-program.ts';

export const main = (prestarted: Spawned | undefined): Promise<void> => runProgram(declareAll, prestarted);
