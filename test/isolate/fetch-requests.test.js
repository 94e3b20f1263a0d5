/** Tests that a response reaches the guest in few messages, and that the host buffers little of it. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { FetchRequests } from '../../src/backends/isolate/fetch-requests.ts';

/** Starts fetch 1, whose body is what `parts` yields. */
function fetching(parts) {
  const network = { send: async () => ({ status: 200, statusText: 'OK', headers: [], body: parts() }) };
  const fetches = new FetchRequests(network, () => new Error('too many'));
  fetches.start({ id: 1, url: 'http://a.test/', method: 'GET', headers: [] }, Buffer.alloc(0));
  const completion = () =>
    new Promise((resolve) =>
      fetches.wait(null, ({ value: { value, error } }, bytes) =>
        resolve(error?.message ?? [String(bytes), value.ended]),
      ),
    );
  return { pull: (id) => fetches.pull(id, 1), completion };
}

test('body bytes that have arrived are sent with the headers, and the end is sent with the last bytes', async () => {
  const more = Promise.withResolvers();
  const { pull, completion } = fetching(async function* () {
    yield* [Buffer.from('a'), Buffer.from('b')];
    yield await more.promise;
  });
  assert.deepEqual(await completion(), ['ab', false]);
  pull(2);
  more.resolve(Buffer.from('c'));
  assert.deepEqual(await completion(), ['c', true]);
});

test('the bytes before a failure are delivered, and then the failure', async () => {
  const { pull, completion } = fetching(async function* () {
    yield Buffer.from('a');
    throw new Error('cut');
  });
  assert.deepEqual(await completion(), ['a', false]);
  pull(2);
  assert.equal(await completion(), 'cut');
});

test('the host reads only a little ahead of a guest that does not pull', async () => {
  let read = 0;
  const { completion } = fetching(async function* () {
    for (; read < 1000; read++) yield Buffer.alloc(16_384);
  });
  await completion();
  assert.ok(read <= 4, `${read} chunks were read`);
});

test('concurrent pulls do not each get a copy of the same bytes', async () => {
  const more = Promise.withResolvers();
  const { pull, completion } = fetching(async function* () {
    yield await more.promise;
  });
  await completion();
  pull(2);
  pull(3);
  more.resolve(Buffer.from('a'));
  assert.deepEqual([await completion(), await completion()], ['the response is closed', ['a', true]]);
});

test('a guest that pulls and never collects does not make the host buffer more', async () => {
  let read = 0;
  const { pull, completion } = fetching(async function* () {
    for (; read < 1000; read++) yield Buffer.alloc(65_536);
  });
  await completion();
  for (let id = 2; id < 20; id++) {
    pull(id);
    await setImmediate();
  }
  assert.ok(read <= 2, `${read} chunks were read`);
});
