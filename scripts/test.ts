/** Runs every test, or with `npm test -- [--OPTION=VALUE]... [FILE]...` some of them. */
import { availableParallelism } from 'node:os';
import { handOver } from '../bin/hand-over.js';

const args = process.argv.slice(2);
const files = args.every((arg) => arg.startsWith('-')) ? ['test/**/*.test.js'] : [];
// Node's default would run one file at a time on two cores, and most tests spend their time waiting for a process.
const concurrency = `--test-concurrency=${Math.max(2, availableParallelism() - 1)}`;
await handOver(process.execPath, ['--test', '--test-reporter=spec', concurrency, ...args, ...files]);
