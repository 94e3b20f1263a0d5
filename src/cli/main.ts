/** The command line. This is a small bundle of its own, so that a worker is starting while the rest is read. */
import { createRequire } from 'node:module';
import { startEarly } from './head-start.ts';

const head = startEarly();
const { main }: typeof import('./main-all.ts') = createRequire(import.meta.filename)(
  process.argv[2] === 'exec' ? './cli-exec.cjs' : './cli-all.cjs',
);
main(head);
