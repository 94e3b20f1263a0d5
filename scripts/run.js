/** `node scripts/run.js FILE [ARG]...` runs one of the project's scripts on Node 24, whichever Node npm is on. */
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { prepareHost } from '../bin/launch.js';

await prepareHost();
const [file = ''] = process.argv.splice(2, 1);
process.argv[1] = resolve(file);
await import(pathToFileURL(file).href);
