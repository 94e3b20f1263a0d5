/** The command line. */
import { startEarly } from './head-start.ts';

const head = startEarly();
const [{ runProgram }, { declareAll }] = await Promise.all([import('./run-program.ts'), import('./program.ts')]);
await runProgram(declareAll, head);
