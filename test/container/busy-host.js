/** A host for tests to kill. It calls the skill in its argument ten times at once, and prints a dot for each log. */
import { createSandbox } from '../../dist/index.js';

const onEvent = ({ type }) => type === 'log' && process.stdout.write('.');
const sandbox = await createSandbox({ policy: { limits: { processes: 73 } }, workers: 10, onEvent });
await Promise.all(Array.from({ length: 10 }, () => sandbox.exec(process.argv[2])));
