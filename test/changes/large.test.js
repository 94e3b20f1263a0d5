/** Tests that a large change set does not block the event loop for other calls. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findProtectedChanges, findReservedChanges } from '../../src/changes/permissions.ts';
import { planChanges } from '../../src/changes/plan.ts';
import { NOTHING_RESERVED } from '../../src/changes/reserved-paths.ts';
import { folder } from '../support/sandbox.js';

test('the event loop keeps running while many changes are planned and checked', async (t) => {
  const edits = Array.from({ length: 50 }, (_, index) => ({ path: `l${index}`, entry: { kind: 'link', target: 'a' } }));
  // By this clock, each change takes a second.
  let now = 0;
  t.mock.method(performance, 'now', () => 1000 * now++);
  async function takingTurns(work) {
    let [turns, next] = [0];
    const turn = () => {
      turns++;
      next = setImmediate(turn);
    };
    turn();
    const result = await work().finally(() => clearImmediate(next));
    assert.ok(turns >= edits.length, `${turns} turns in ${work}`);
    return result;
  }
  const { preview, changes } = await takingTurns(() =>
    planChanges(edits, new Map(), { folder: folder() }, () => 'overwrite'),
  );
  await takingTurns(() => findReservedChanges(preview, changes, NOTHING_RESERVED));
  await takingTurns(() => findProtectedChanges(preview, changes, [], []));
});
