/** The CLI's entry point. It is a small bundle, so that a worker can start while the larger bundles load. */
import { createRequire } from 'node:module';
import { prestartWorker } from './prestart-worker.ts';

const prestarted = prestartWorker();
const { main }: typeof import('./main-all.ts') = createRequire(import.meta.filename)(
  process.argv[2] === 'exec' ? './cli-exec.cjs' : './cli-all.cjs',
);
main(prestarted);
