/** The entry point of a bundle that has only the commands that run a skill, which start faster without the others. */
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { declareRun } from './declare-run.ts';
import { declareExec } from './exec.ts';
import { runProgram } from './run-program.ts';

export { usedBackends } from './exec.ts';

export const main = (prestarted: JailedProcess | undefined): Promise<void> =>
  runProgram((program) => {
    declareExec(program, prestarted);
    declareRun(program);
  }, prestarted);
