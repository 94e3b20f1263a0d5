/** `sandbox exec` alone. It is bundled apart, so that it need not read the other commands. */
import { startEarly } from './head-start.ts';

const head = startEarly();
Promise.all([import('./run-program.ts'), import('./exec.ts')]).then(([{ runProgram }, { declareExec }]) =>
  runProgram(declareExec, head),
);
