/** A host for tests to kill. It calls the skill in its argument ten times at once. */
import { createSandbox } from '../../dist/index.js';

const sandbox = await createSandbox({ policy: { limits: { processes: 73 } }, workers: 10 });
await Promise.all(Array.from({ length: 10 }, () => sandbox.exec(process.argv[2])));
