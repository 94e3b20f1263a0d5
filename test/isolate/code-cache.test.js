/** Tests the code cache and precompiling: they save work, respect limits, and leak nothing between calls. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Script } from 'node:vm';
import { relabelAsScript } from '../../sandboxes/isolate/worker/code-cache.ts';
import { dataOf, errorOf, skillOf } from '../guest/skills.js';

/** More than enough for a file to be compiled, cached, and read from the cache. */
const CALLS = [1, 2, 3, 4];
const PADDING = `/* ${'long enough to be cached '.repeat(50)} */`;

async function probe(kind, ...more) {
  const args = ['--no-node-snapshot', `${import.meta.dirname}/code-cache-probe.js`, kind, ...more];
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
}

for (const kind of ['script', 'module']) {
  test(`a large ${kind} is compiled eagerly once, and then loaded from the cache`, async () => {
    const [first, ...later] = await probe(kind);
    assert.deepEqual(
      [first, ...later].map(({ bytes }) => bytes),
      ['none', 'made', 'used', 'used'],
    );
    for (const { sum, grown } of later) {
      assert.equal(sum, first.sum);
      assert.ok(grown < first.grown / 2, `${first.grown}, then ${grown}`);
    }
  });
}

test('on an unverified V8 version, a module is compiled without the cache', async () => {
  const loads = await probe('module', '13.60.0');
  assert.deepEqual(
    loads.map(({ bytes, sum }) => [bytes, sum]),
    CALLS.map(() => ['none', loads[0].sum]),
  );
});

test('cached data with an unexpected header is rejected, not rewritten', () => {
  const ofScript = new Uint8Array(new Script(PADDING).createCachedData());
  assert.throws(() => relabelAsScript(ofScript.buffer, { text: PADDING }), /does not have the expected header/);
});

test('the files that the last call loaded are precompiled for the next call, but not run', async () => {
  const functions = Array.from({ length: 5000 }, (_, n) => `(a) => a + ${n}`);
  const exec = skillOf({
    'main.mjs': `export default async (name) => {
      const before = process.memoryUsage().heapUsed;
      const ran = globalThis.ran ?? [];
      if (name) await import(name);
      return { ran: [...ran], before };
    };`,
    'large.mjs': `globalThis.ran = ['module']; export default [${functions}];`,
    // This file closes its wrapper function, so running the wrapper would run its code.
    'large.cjs': `}); globalThis.ran = ['script']; (function () { return [${functions}];`,
  });
  const { before: bare } = await dataOf(exec('main.mjs', { input: '' }));
  for (const name of ['./large.mjs', './large.cjs']) {
    await dataOf(exec('main.mjs', { input: name }));
    const { ran, before } = await dataOf(exec('main.mjs', { input: '' }));
    assert.deepEqual(ran, []);
    assert.ok(before > bare + 500_000, `${name}: ${bare}, then ${before}`);
  }
});

for (const [name, start] of [
  ['costly.cjs', 'module.exports ='],
  ['costly.mjs', 'export default'],
]) {
  test(`a file that is too costly to precompile is compiled during the call: ${name}`, async () => {
    const exec = skillOf({
      'main.mjs': `export default async (name) => {
        const before = process.memoryUsage().heapUsed;
        return { before, length: name && (await import(name)).default().length };
      };`,
      [name]: `${start} () => [${'() => 1,'.repeat(25_000)}];`,
    });
    const call = () => dataOf(exec('main.mjs', { input: `./${name}` }));
    const [first, second] = [await call(), await call()];
    assert.ok(second.before < first.before + 500_000, `${first.before}, then ${second.before}`);
    for (const _ of CALLS) assert.equal((await call()).length, 25_000);
  });
}

test('caching does not push a skill over its memory limit in its second call', async () => {
  const one = 'function (a, b) { for (const c of a) if (c > b) return { c, b, d: [c, b] }; return a.length + b * 2 },';
  const code = `function unused() { return [${one.repeat(15_000)}] } module.exports = () => 1;`;
  const exec = skillOf({ 'main.cjs': code });
  const { meta } = await skillOf({ 'main.cjs': `${code}\n` })('main.cjs');
  const memory = `${Math.ceil((1.2 * meta.usage.peakMemoryBytes) / 2 ** 20)}MB`;
  for (const _ of CALLS) assert.equal(await dataOf(exec('main.cjs', { limits: { memory } })), 1);
});

test('less is precompiled under a lower memory limit', async () => {
  const exec = skillOf({
    'main.cjs': "module.exports = () => [process.memoryUsage().heapUsed, require('./a.cjs')][0];",
    'a.cjs': `module.exports = () => [${'() => 1,'.repeat(8000)}];`,
  });
  const call = () => dataOf(exec('main.cjs', { input: 1, limits: { memory: '64MB' } }));
  const [first, second] = [await call(), await call()];
  assert.ok(second < first + 500_000, `${first}, then ${second}`);
});

test('code that a call generates is not precompiled into the next isolate', async () => {
  const exec = skillOf({
    'main.mjs': `export default async (count) => {
      const before = process.memoryUsage().heapUsed;
      await import('data:text/javascript,export default [' + '_=>1,'.repeat(count) + ']');
      return before;
    };`,
  });
  // Once everything else is cached, the budget would have room for the generated code.
  for (const _ of CALLS) await dataOf(exec('main.mjs', { input: 0 }));
  const bare = await dataOf(exec('main.mjs', { input: 10_000 }));
  assert.ok((await dataOf(exec('main.mjs', { input: 0 }))) < bare + 500_000);
});

test("a skill's files are never loaded as V8 cached data", async () => {
  const source = (word) => `${PADDING} module.exports = '${word}';`;
  const bytes = new Script(source('fake')).createCachedData();
  const exec = skillOf({
    'main.js': "module.exports = () => require('./a.js');",
    'a.js': source('real'),
    ...Object.fromEntries(['a.js.cache', 'a.jsc', 'a.cache', 'bytes.js', 'bytes.mjs'].map((name) => [name, bytes])),
  });
  for (const _ of CALLS) {
    assert.equal(await dataOf(exec('main.js')), 'real');
    for (const name of ['bytes.js', 'bytes.mjs']) await errorOf(exec(name), 'INVALID_SKILL', /cannot be loaded/);
  }
});

test("files of equal length never get each other's cached code", async () => {
  const exec = skillOf({
    'main.mjs': `export default () => Promise.all(['./a.mjs', './b.mjs', './a.mjs?1', './a.mjs?2', './a.cjs', './b.cjs']
      .map(async (name) => (await import(name)).default));`,
    'a.mjs': `${PADDING} export default 'a' + new URL(import.meta.url).search;`,
    'b.mjs': `${PADDING} export default 'b' + new URL(import.meta.url).search;`,
    'a.cjs': `${PADDING} module.exports = 'c';`,
    'b.cjs': `${PADDING} module.exports = 'd';`,
  });
  for (const _ of CALLS) assert.deepEqual(await dataOf(exec('main.mjs')), ['a', 'b', 'a?1', 'a?2', 'c', 'd']);
});

test('cached code starts each call with no state from the previous call', async () => {
  const counts = `${PADDING} let n = 0; const count = () => [++n, count.n = (count.n ?? 0) + 1];`;
  const exec = skillOf({
    'main.mjs': "import a from './a.mjs'; import b from './b.cjs'; export default () => [a(), b()];",
    'a.mjs': `${counts} export default count;`,
    'b.cjs': `${counts} module.exports = count;`,
  });
  for (const _ of CALLS) assert.deepEqual((await dataOf(exec('main.mjs'))).flat(), [1, 1, 1, 1]);
});

test("importing one of Node's modules reads only the exports that the file names", async () => {
  const exec = skillOf({
    'main.cjs': `module.exports = async (name) => {
      let read = false;
      Object.defineProperty(require('os'), 'homedir', { get: () => (read = true) });
      await import(name);
      return read;
    };`,
    'named.mjs': "import os, { EOL } from 'node:os';",
    'whole.mjs': "import * as os from 'node:os';",
  });
  assert.equal(await dataOf(exec('main.cjs', { input: './named.mjs' })), false);
  assert.equal(await dataOf(exec('main.cjs', { input: './whole.mjs' })), true);
});
