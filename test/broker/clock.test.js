import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CallClock } from '../../src/broker/clock.ts';

test('a deadline counts only the time in which neither the call nor a nested call is paused', (t) => {
  let time = 0;
  t.mock.method(performance, 'now', () => time);
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const pass = (ms) => {
    time += ms;
    t.mock.timers.tick(ms);
  };
  const [parent, due] = [new CallClock(), []];
  const [child, sibling] = [new CallClock(parent), new CallClock(parent)];
  for (const [name, clock] of Object.entries({ parent, child, sibling })) clock.setDeadline(100, () => due.push(name));
  child.setDeadline(10, () => due.push('disposed'))[Symbol.dispose]();

  pass(60);
  const [first, second] = [child.pause(), child.pause()];
  parent.setDeadline(20, () => due.push('set while paused'));
  pass(1000);
  first[Symbol.dispose]();
  first[Symbol.dispose]();
  pass(1000);
  assert.deepEqual([due, parent.now(), child.now()], [['sibling'], 60, 60]);

  second[Symbol.dispose]();
  pass(39);
  assert.deepEqual(due, ['sibling', 'set while paused']);
  pass(1);
  child.pause()[Symbol.dispose]();
  pass(1000);
  assert.deepEqual(due.slice(2).sort(), ['child', 'parent']);

  parent.setDeadline(5, () => due.push('despite many pauses'));
  for (let count = 0; count < 20; count++) {
    parent.pause()[Symbol.dispose]();
    time += 0.5;
  }
  using _pause = parent.pause();
  pass(1);
  assert.equal(due.at(-1), 'despite many pauses');
});
