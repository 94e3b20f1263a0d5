/** A larger runtime costs nothing until it is used: common work loads these units, and no others. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dataOf, skillOf } from '../guest/skills.js';
import { serve } from '../support/server.js';

/** Runs in the guest, whose table of units is the first map in which a unit is looked up. */
function loadedUnits() {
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

for (const [name, imports, work, units] of [
  ['a trivial function', '', '', []],
  ['console.log', '', "console.log('a', 1)", ['console']],
  ['reading a file', FS, "readFileSync(import.meta.filename, 'utf8')", ['fs', 'stdin']],
  ['fetching JSON', '', 'await (await fetch(url)).json()', ['fetch']],
]) {
  test(`${name} loads ${units.join(', ') || 'no unit'}`, async () => {
    const { url, host } = await serve((_, response) => response.end('{"a":1}'));
    const exec = skillOf({
      'main.mjs': `${imports} export default async (url) => { ${work}; return (${loadedUnits})(); }`,
    });
    assert.deepEqual(await dataOf(exec('main.mjs', { input: url, allowHosts: [host] })), units);
  });
}
