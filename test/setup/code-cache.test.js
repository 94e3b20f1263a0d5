import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT, tempFolder } from './folders.js';

const LOAD = `const { loadBundle, saveCodeCachesLater } = require(process.argv[1]);
  process.stdout.write(loadBundle(process.argv[2])());
  saveCodeCachesLater(() => process.argv[3]);`;

/** A bundle that prints a word, which has been run once. */
function cachedBundle(t) {
  const home = tempFolder(t);
  const bundle = join(home, 'bundle.cjs');
  const write = (word) => {
    writeFileSync(bundle, `module.exports = () => '${word}' + /é/.source;`);
    utimesSync(bundle, 0, 0);
  };
  const run = (kind = 'first') =>
    execFileSync(process.execPath, ['--eval', LOAD, join(ROOT, 'bin/code-cache.js'), bundle, kind], {
      env: { XDG_CACHE_HOME: home },
      encoding: 'utf8',
    });
  write('original');
  assert.equal(run(), 'originalé');
  const dir = join(home, 'skill-sandbox/code');
  const cache = join(dir, process.execPath, 'plain', bundle);
  return { dir, cache, write, run };
}

test('a cache is written once for each kind of run', (t) => {
  const { cache, run } = cachedBundle(t);
  const isRewrittenBy = (kind) => {
    const before = statSync(cache).ino;
    run(kind);
    return statSync(cache).ino !== before;
  };
  assert.deepEqual(['first', 'second', 'second', 'first'].map(isRewrittenBy), [false, true, false, false]);
});

test('a changed bundle of the same size and time does not get the old code', (t) => {
  const { write, run } = cachedBundle(t);
  write('replaced');
  assert.equal(run(), 'replacedé');
});

test('a cache that was cut short is replaced', (t) => {
  const { cache, run } = cachedBundle(t);
  truncateSync(cache, 200);
  assert.equal(run(), 'originalé');
  assert.ok(statSync(cache).size > 200);
});

test('cached code that another user could have written is not run', (t) => {
  const exposures = [({ cache }) => chmodSync(cache, 0o620), ({ dir }) => chmodSync(dir, 0o777)];
  if (process.getuid() === 0) exposures.push(({ cache }) => chownSync(cache, 65534, 0));
  for (const expose of exposures) {
    const bundle = cachedBundle(t);
    writeFileSync(bundle.cache, readFileSync(bundle.cache, 'latin1').replace('original', 'modified'), 'latin1');
    assert.equal(bundle.run(), 'modifiedé');
    expose(bundle);
    assert.equal(bundle.run(), 'originalé');
  }
});
