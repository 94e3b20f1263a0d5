/** Tests that common operations load only the library modules that they need. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dataOf, skillOf } from '../guest/skills.js';
import { serve } from '../support/server.js';

/** Runs in the guest. Its table of loaded modules is the first map in which a module's name is looked up. */
function listLoadedModules() {
  const { get } = Map.prototype;
  let names;
  Map.prototype.get = function (key) {
    if (key === 'tty') names ??= [...this.keys()];
    return get.call(this, key);
  };
  globalThis.__loader.load('node:tty');
  return names.filter((name) => name !== 'core').sort();
}

const FS = "import { readFileSync } from 'node:fs';";

for (const [name, imports, work, modules] of [
  ['a trivial function', '', '', []],
  ['console.log', '', "console.log('a', 1)", ['console']],
  ['reading a file', FS, "readFileSync(import.meta.filename, 'utf8')", ['fs', 'stdin']],
  ['fetching JSON', '', 'await (await fetch(url)).json()', ['fetch']],
]) {
  test(`${name} loads ${modules.join(', ') || 'no library module'}`, async () => {
    const { url, host } = await serve((_, response) => response.end('{"a":1}'));
    const exec = skillOf({
      'main.mjs': `${imports} export default async (url) => { ${work}; return (${listLoadedModules})(); }`,
    });
    assert.deepEqual(await dataOf(exec('main.mjs', { input: url, allowHosts: [host] })), modules);
  });
}
