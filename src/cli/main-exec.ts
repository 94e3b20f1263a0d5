/** The entry point of a bundle that has only `sandbox exec`, which starts faster without the other commands. */
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { declareExec } from './exec.ts';
import { runProgram } from './run-program.ts';

export const main = (prestarted: JailedProcess | undefined): Promise<void> => runProgram(declareExec, prestarted);
