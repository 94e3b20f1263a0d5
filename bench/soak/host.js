/** Makes the calls back to back, checks each answer, and prints what it holds as a line of JSON now and then. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createSandbox, dataOf } from '../product.js';
import { measureResources } from './resources.js';

const SKILL = join(import.meta.dirname, '../skills/mixed.js');
/** Every other call only returns a value. */
const ACTIONS = ['fetch', 'write', 'log', 'throw'].flatMap((action) => [action, 'return']);

/** @type {{ warmUps: number, calls: number, every: number }} */
const { warmUps, calls, every } = JSON.parse(String(process.argv[2]));

await using server = createServer((request, response) => response.end(request.url?.slice(1)));
await once(server.listen(0, '127.0.0.1'), 'listening');
const host = `127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
await using sandbox = await createSandbox({ policy: 'strict' });

for (let n = 1; n <= warmUps + calls; n++) {
  const action = ACTIONS[n % ACTIONS.length];
  const envelope = await sandbox.exec(SKILL, { input: { action, n, url: `http://${host}` }, allowHosts: [host] });
  if (action === 'throw') assert.equal(envelope.error?.message, `failure ${n}`);
  else assert.equal(dataOf(envelope), String(n));

  const done = n - warmUps;
  if (done >= 0 && done % every === 0) console.log(JSON.stringify({ calls: done, ...(await measureResources()) }));
}
