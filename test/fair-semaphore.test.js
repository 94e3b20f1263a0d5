/** Tests how FairSemaphore shares its capacity among callers. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { FairSemaphore } from '../src/fair-semaphore.ts';

const { signal } = new AbortController();

function takeAll(semaphore, caller, amount = 1) {
  const permits = [];
  const take = () => semaphore.tryAcquire(caller, amount);
  for (let permit = take(); permit; permit = take()) permits.push(permit);
  return permits;
}

test('each caller gets three quarters of what the others leave, and a newcomer gets the last unit', () => {
  const shares = (capacity) => {
    const semaphore = new FairSemaphore(capacity);
    return ['a', 'b', 'c', 'd'].map((caller) => takeAll(semaphore, caller).length);
  };
  assert.deepEqual(shares(100), [75, 18, 5, 1]);
  assert.deepEqual(shares(8), [6, 1, 1, 0]);
  assert.deepEqual(shares(2), [1, 1, 0, 0]);
  assert.deepEqual(shares(1), [1, 0, 0, 0]);
});

test('the default caller gets everything until another caller has asked', () => {
  const semaphore = new FairSemaphore(8);
  const all = takeAll(semaphore, 'local');
  assert.deepEqual([all.length, semaphore.tryAcquire('ada')], [8, undefined]);
  for (const permit of all) permit[Symbol.dispose]();
  assert.equal(takeAll(semaphore, 'local').length, 6);
  assert.equal(takeAll(new FairSemaphore(8, { reserve: false }), 'ada').length, 8);
});

test('withPerCallerLimit gives a lone caller exactly that much, and leaves room for another', () => {
  for (const amount of [1, 2, 3, 4, 5, 6, 7, 1008]) {
    const semaphore = FairSemaphore.withPerCallerLimit(amount);
    assert.equal(takeAll(semaphore, 'local').length, amount);
    assert.ok(semaphore.tryAcquire('ada'));
  }
});

test("callers take turns, and each caller's waiters keep their order", async () => {
  const [semaphore, order] = [new FairSemaphore(1), []];
  const use = async (name) => {
    using _permit = await semaphore.acquire(name[0], signal);
    order.push(name);
    await setImmediate();
  };
  await Promise.all(['a1', 'a2', 'a3', 'a4', 'b1', 'b2', 'c1'].map(use));
  assert.deepEqual(order, ['a1', 'b1', 'c1', 'a2', 'b2', 'a3', 'a4']);
});

test('a freed unit goes to the caller that holds least, until their shares are even', async () => {
  const semaphore = new FairSemaphore(8);
  const first = takeAll(semaphore, 'a');
  for (const caller of ['a', 'b']) for (let count = 0; count < 20; count++) semaphore.acquire(caller, signal);
  for (const permit of first) permit[Symbol.dispose]();
  assert.deepEqual([semaphore.heldBy('a'), semaphore.heldBy('b')], [3, 3]);
});

test('a waiter that is canceled takes nothing, and a permit is returned only once', async () => {
  const [semaphore, controller] = [new FairSemaphore(1), new AbortController()];
  const held = semaphore.tryAcquire('a');
  const waiting = semaphore.acquire('b', controller.signal);
  controller.abort(new Error('gone'));
  await assert.rejects(waiting, /gone/);
  held[Symbol.dispose]();
  held[Symbol.dispose]();
  assert.deepEqual([semaphore.isWaiting('b'), takeAll(semaphore, 'b').length], [false, 1]);
});

test('raising the capacity wakes waiting callers', async () => {
  const semaphore = new FairSemaphore(1);
  for (let count = 0; count < 10; count++) semaphore.acquire('a', signal);
  semaphore.resize(8);
  assert.equal(semaphore.heldBy('a'), 6);
});
