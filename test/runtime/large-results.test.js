/** Tests how much of the event loop a large result takes, by counting the passes over it. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openSandbox, script } from '../support/sandbox.js';

const sandbox = await openSandbox();
const returning = (row) => script(`export default () => Array.from({ length: 5000 }, (_, id) => (${row}))`);

test('a large result is parsed once and written as text once, in different turns of the event loop', async (t) => {
  const passes = [];
  let [turn, next] = [0];
  const countTurn = () => {
    turn++;
    next = setImmediate(countTurn);
  };
  const [{ stringify }, { values }] = [JSON, Object];
  t.mock.method(JSON, 'stringify', (...args) => {
    const text = stringify(...args);
    if (text?.length > 100_000) passes.push(['text', turn]);
    return text;
  });
  // The parser counts the keys of what it has read.
  t.mock.method(Object, 'values', (value) => {
    if (value.id === 4999) passes.push(['parse', turn]);
    return values(value);
  });
  countTurn();
  const { data } = await sandbox
    .exec(returning("{ id, to: id + '@example.test' }"))
    .finally(() => clearImmediate(next));
  assert.equal(data.length, 5000);
  assert.deepEqual(
    passes.map(([name]) => name),
    ['parse', 'text'],
  );
  assert.ok(passes[0][1] < passes[1][1]);
});
