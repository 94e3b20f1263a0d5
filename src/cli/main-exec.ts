/** The entry point of a bundle that has only the commands that run a skill, which start faster without the others. */
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { prestartGuessedSandbox } from './prestart-sandbox.ts';

export { usedBackends } from './used-backends.ts';

export async function main(prestarted: JailedProcess | undefined): Promise<void> {
  // The sandbox starts while the commands' modules load.
  const prestartedDriver = await prestartGuessedSandbox(process.argv.slice(2));
  const [{ runProgram }, { declareExec }, { declareRun }] = await Promise.all([
    import('./run-program.ts'),
    import('./exec.ts'),
    import('./declare-run.ts'),
  ]);
  await runProgram((program) => {
    declareExec(program, prestarted, prestartedDriver);
    declareRun(program);
  }, prestarted);
  // After a mistake on the command line no runtime has taken the driver over.
  prestartedDriver?.spares.close();
  await prestartedDriver?.driver.close();
}
