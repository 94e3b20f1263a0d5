/** Makes an isolate and compiles the skill in it before the input comes. As in the product, no skill code runs early. */
import { readFileSync, readSync, writeSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import ivm from 'isolated-vm';

const source = readFileSync(String(process.argv[2]), 'utf8');
const chunk = Buffer.alloc(4096);

for (;;) {
  const isolate = new ivm.Isolate({ memoryLimit: 256 });
  const context = isolate.createContextSync();
  const skill = isolate.compileModuleSync(source);
  skill.instantiateSync(context, (name) => {
    throw new Error(`The floor has no module ${name}.`);
  });
  const call = context.evalSync('(skill, json) => JSON.stringify(skill.default(JSON.parse(json)))', {
    reference: true,
  });

  const length = readSync(0, chunk);
  if (length === 0) break;
  skill.evaluateSync();
  writeSync(1, String(call.applySync(undefined, [skill.namespace.derefInto(), chunk.toString('utf8', 0, length)])));

  isolate.dispose();
  // isolated-vm frees what a disposed isolate held from Node's event loop.
  await setImmediate();
}
