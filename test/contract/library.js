/** Lists the members that the library has at run time, independently of its type declarations. */

import * as exported from '../../dist/index.js';
import manifest from '../../package.json' with { type: 'json' };
import { openSandbox, script } from '../support/sandbox.js';

const membersOf = (owner, value) =>
  Reflect.ownKeys(value).map((key) => [owner, typeof key === 'symbol' ? `[${key.description}]` : key]);

export async function library() {
  const sandbox = await openSandbox();
  const parts = Object.entries(sandbox).filter(([, part]) => typeof part === 'object');
  const envelope = await sandbox.exec(script('export default (_, ctx) => Object.keys(ctx)'));
  return [
    ...membersOf('package exports', manifest.exports),
    ...membersOf('package bin', manifest.bin),
    ...membersOf('exports', { ...exported }),
    ...membersOf('sandbox', sandbox),
    ...parts.flatMap(([name, part]) => membersOf(`sandbox.${name}`, part)),
    ...membersOf('sandbox.tools()', sandbox.tools()),
    ...membersOf('envelope', envelope),
    ...membersOf('envelope.meta', envelope.meta),
    ...membersOf('envelope.error', (await sandbox.exec(script('throw 1'))).error),
    ...envelope.data.map((name) => ["a skill's ctx", name]),
  ];
}
