import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { DecoySearch } from '../../src/review/observed/decoy-search.ts';
import { createDecoys } from '../../src/review/observed/decoys.ts';

const { decoys, env } = createDecoys([]);
const VALUE = Buffer.from(env.GITHUB_TOKEN);
const namesIn = (content) => new DecoySearch(decoys).find(content).map(({ decoy }) => decoy.name);
const text = (encoding) => (bytes) => Buffer.from(bytes.toString(encoding));

const LAYERS = [
  text('base64'),
  text('base64url'),
  text('hex'),
  (bytes) => Buffer.from(bytes.toString('base64').replace(/.{19}/g, '$&\n')),
  (bytes) => Buffer.from(bytes.toString('hex').replace(/../g, '%$&')),
  (bytes) => gzipSync(bytes),
  (bytes) => deflateSync(bytes),
  (bytes) => Buffer.concat([Buffer.from('PK\x03\x04'), Buffer.alloc(26), deflateRawSync(bytes)]),
];

test('a decoy is found under any three layers of encoding, at any offset', () => {
  const step = fc.tuple(fc.constantFrom(...LAYERS), fc.stringMatching(/^[a-z/]{0,9}$/));
  const wrap = (inner, [layer, before]) => Buffer.concat([Buffer.from(before), layer(inner), Buffer.from('"}')]);
  fc.assert(
    fc.property(fc.array(step, { maxLength: 3 }), (steps) =>
      assert.deepEqual(namesIn(steps.reduce(wrap, VALUE)), ['GITHUB_TOKEN']),
    ),
    { seed: 4, numRuns: 400 },
  );
});

test('a decoy is found reversed, as a fragment, in base32, and in lower-cased base64', () => {
  const bits = Array.from(VALUE, (byte) => byte.toString(2).padStart(8, '0')).join('');
  const base32 = bits.replace(/.{5}/g, (group) => 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567'[Number.parseInt(group, 2)]);
  for (const form of [VALUE.toReversed(), VALUE.subarray(9, 33), base32, VALUE.toString('base64').toLowerCase()])
    assert.deepEqual(namesIn(typeof form === 'string' ? form : Buffer.from(form)), ['GITHUB_TOKEN']);
});

test('a large base64 image is searched completely, with no false match', (t) => {
  // Stop the clock, so that only the byte budget applies, however busy the machine is.
  t.mock.method(performance, 'now', () => 0);
  const search = new DecoySearch(decoys);
  assert.deepEqual([search.find(randomBytes(4_000_000).toString('base64')), search.isExhausted], [[], false]);
});

test('a compression bomb or a flood of false headers exhausts the search, which is reported', () => {
  for (const content of [
    gzipSync(Buffer.alloc(40_000_000)),
    Buffer.alloc(3_000_000, 'x\x9c', 'latin1'),
    Buffer.alloc(8_000_000, '1f8b0808', 'hex'),
  ]) {
    const search = new DecoySearch(decoys);
    search.find(content);
    assert.equal(search.isExhausted, true);
  }
});
