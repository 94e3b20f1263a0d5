/** Runs every program in `programs/` in both Node and the isolate, and compares the results. */
import { readdirSync } from 'node:fs';
import { serve } from '../support/server.js';
import { compareWithNode } from './oracle.js';
import { handle } from './routes.js';

const [a, b] = [await serve(handle), await serve(handle)];
const files = readdirSync(`${import.meta.dirname}/programs`);
const areas = await Promise.all(files.map((file) => import(`./programs/${file}`)));
for (const [index, file] of files.entries()) {
  const options = { env: { A: a.url, B: b.url }, allowHosts: [a.host, b.host] };
  compareWithNode(file.replace('.js', ''), areas[index].default, options);
}
