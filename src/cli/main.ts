/** The command line. This is a small bundle of its own, so that a worker is starting while the rest is read. */
import { createRequire } from 'node:module';
import { prestartWorker } from './prestart-worker.ts';

const prestarted = prestartWorker();
const { main }: typeof import('./main-all.ts') = createRequire(import.meta.filename)(
  process.argv[2] === 'exec' ? './cli-exec.cjs' : './cli-all.cjs',
);
main(prestarted);
