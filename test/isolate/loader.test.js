/** Tests that the worker's module caches reveal nothing about an earlier call to a later one. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Resolver } from '../../sandboxes/isolate/worker/resolver.ts';
import { dataOf, skillOf } from '../guest/skills.js';

test('a specifier that one call crafted does not affect resolution in the next call', async () => {
  const exec = skillOf({
    'a.js': '',
    'main.cjs': `module.exports = ({ from, specifier }) => {
      try { return require('module').createRequire(from).resolve(specifier); } catch (error) { return error.code; }
    };`,
  });
  const resolve = (from, specifier) => dataOf(exec('main.cjs', { input: { from, specifier } }));
  assert.equal(await resolve('/skill/main.cjs\0word', './a.js'), '/skill/a.js');
  assert.equal(await resolve('/skill/main.cjs', 'word\0./a.js'), 'MODULE_NOT_FOUND');
});

test("the resolver's cache has a maximum size", (t) => {
  const resolver = new Resolver(['a.js'], () => '');
  const set = t.mock.method(Map.prototype, 'set');
  for (let n = 0; n < 100; n++) resolver.resolve(`./${n}${'x'.repeat(100_000)}/../a.js`, '/skill/b.js', 'require');
  const kept = set.mock.calls.filter(({ arguments: [, found] }) => found === '/skill/a.js');
  assert.ok(kept.length > 0 && kept.length < 50, `${kept.length} were kept`);
});

test('files that re-export each other have the same names whichever was imported first', async () => {
  const passingOn = (own, other) => `exports.${own} = 1; if (false) module.exports = require('./${other}.cjs');`;
  const exec = skillOf({
    'a.cjs': passingOn('a', 'b'),
    'b.cjs': passingOn('b', 'a'),
    'main.mjs': 'export default async (name) => Object.keys(await import(name));',
  });
  for (const input of ['./a.cjs', './b.cjs'])
    assert.deepEqual(await dataOf(exec('main.mjs', { input })), ['a', 'b', 'default', 'module.exports']);
});
