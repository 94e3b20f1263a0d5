/** The choice of a backend, as a pure decision over the backends' answers. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chooseBackend, findRequestedBackend } from '../src/backends/choice.ts';

const choose = (answers, requested) => chooseBackend(new Map(Object.entries(answers)), requested);
const declines = (reason, hint) => ({ isSupported: false, reason, hint });

test('the first backend that supports a call is chosen, and a fallback gives the reasons of those that declined', () => {
  const [host, container] = [declines('no function'), { isSupported: true }];
  const isolate = { isSupported: true, reason: 'it is JavaScript' };
  assert.deepEqual(choose({ host, isolate, container }), { backend: 'isolate', reason: 'it is JavaScript' });
  const fallback = choose({ host, isolate: declines('it imports net', 'Remove it.'), container });
  assert.deepEqual(fallback, { backend: 'container', reason: 'it imports net', alternativeFix: 'Remove it.' });
  const native = choose({
    host,
    isolate: declines('a.py is Python'),
    container: declines('no engine'),
    native: container,
  });
  assert.deepEqual([native.backend, native.reason], ['native', 'a.py is Python, and no engine']);
});

test('a requested backend that does not support the call is an error that gives its reason', () => {
  const requested = findRequestedBackend('auto', 'isolate');
  const error = { code: 'BACKEND_UNAVAILABLE', message: /isolate backend cannot .* a\.py is Python/ };
  assert.throws(() => choose({ isolate: declines('a.py is Python') }, requested), error);
});

test('a caller cannot override the backend that the policy names', () => {
  assert.equal(findRequestedBackend('auto', 'auto'), undefined);
  assert.equal(findRequestedBackend('container', 'container').reason, 'the policy asks for it');
  assert.throws(() => findRequestedBackend('container', 'isolate'), { code: 'PERMISSION_DENIED' });
});
