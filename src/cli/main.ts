/** The command line. */
import { startEarly } from './head-start.ts';

const head = startEarly();
Promise.all([import('./run-program.ts'), import('./program.ts')]).then(([{ runProgram }, { declareAll }]) =>
  runProgram(declareAll, head),
);
