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

test('a decoy is found below any three layers, wherever it lies in each', () => {
  const step = fc.tuple(fc.constantFrom(...LAYERS), fc.stringMatching(/^[a-z/]{0,9}$/));
  const wrap = (inner, [layer, before]) => Buffer.concat([Buffer.from(before), layer(inner), Buffer.from('"}')]);
  fc.assert(
    fc.property(fc.array(step, { maxLength: 3 }), (steps) =>
      assert.deepEqual(namesIn(steps.reduce(wrap, VALUE)), ['GITHUB_TOKEN']),
    ),
    { seed: 4, numRuns: 400 },
  );
});

test('it is found reversed, in a piece, in base32, and in base64 that has lost its letter case', () => {
  const bits = Array.from(VALUE, (byte) => byte.toString(2).padStart(8, '0')).join('');
  const base32 = bits.replace(/.{5}/g, (group) => 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567'[Number.parseInt(group, 2)]);
  for (const form of [VALUE.toReversed(), VALUE.subarray(9, 33), base32, VALUE.toString('base64').toLowerCase()])
    assert.deepEqual(namesIn(typeof form === 'string' ? form : Buffer.from(form)), ['GITHUB_TOKEN']);
});

test('an image in base64 holds no decoy, and is searched to its end', () => {
  const search = new DecoySearch(decoys);
  assert.deepEqual([search.find(randomBytes(4_000_000).toString('base64')), search.isExhausted], [[], false]);
});

test('a bomb or a flood of false starts ends the search, and does not pass for clean', () => {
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
