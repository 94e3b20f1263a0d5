/** Runs every test, or with `npm test -- [--OPTION=VALUE]... [FILE]...` some of them. */
import { handOver } from '../bin/hand-over.js';

const args = process.argv.slice(2);
const files = args.every((arg) => arg.startsWith('-')) ? ['test/**/*.test.js'] : [];
await handOver(process.execPath, ['--test', '--test-reporter=spec', ...args, ...files]);
