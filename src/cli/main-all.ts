/** The entry point of the bundle that has every command. */
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { declareAll } from './program.ts';
import { runProgram } from './run-program.ts';

export { usedBackends } from './used-backends.ts';

export const main = (prestarted: JailedProcess | undefined): Promise<void> => runProgram(declareAll, prestarted);
