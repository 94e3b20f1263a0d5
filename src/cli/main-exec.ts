/** `sandbox exec` alone. It is bundled apart, as what it shares with the other commands would be cut into many files. */
import { startEarly } from './head-start.ts';

const head = startEarly();
const [{ runProgram }, { declareExec }] = await Promise.all([import('./run-program.ts'), import('./exec.ts')]);
await runProgram(declareExec, head);
