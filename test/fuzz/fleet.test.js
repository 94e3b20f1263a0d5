/** Fuzzes what a fleet member receives through Redis, both from an outsider and from a worker that has the key. */
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { encodeFrame } from '../../src/backends/isolate/frames.ts';
import { EncryptionKey } from '../../src/encryption.ts';
import { Link } from '../../src/fleet/link.ts';
import { ENDED, startRogueWorker } from '../fleet/rogue.js';
import { ECHO } from '../support/catalog.js';
import { fleetTest, KEY, startFleet } from '../support/fleet.js';
import { among, bytes, corrupted, listOf, oddJson, oddPath, oddText, reshaped, weighted, words } from './generators.js';
import { fuzz, fuzzChannel } from './support.js';

const CIPHER_KEY = new EncryptionKey(Buffer.from(KEY));

fuzz(
  "a fleet's encryption",
  'it decrypts only unmodified bytes that were encrypted for the same purpose',
  1500,
  fc.tuple(bytes(40), corrupted(among(Buffer.alloc(68))), oddText),
  ([plain, damage, purpose]) => {
    const encrypted = CIPHER_KEY.derive('a').encrypt(plain);
    const changed = encrypted.subarray(0, damage.length).map((byte, at) => byte ^ damage[at]);
    const isSame = encrypted.equals(changed);
    assert.deepEqual(CIPHER_KEY.derive('a').decrypt(changed), isSame ? plain : undefined);
    assert.equal(CIPHER_KEY.derive('a', purpose).decrypt(encrypted), undefined);
    return isSame;
  },
);

const field = (value) => Buffer.from(value.toString(16).padStart(12, '0'), 'hex').reverse();
/** How far a packet's sequence numbers are from the expected ones. */
const skew = weighted(
  [8, among((due) => due)],
  [1, among(0, 1, 9, 2 ** 48 - 2, 2 ** 48 - 1).map((value) => () => value)],
);
const frame = fc.tuple(oddJson(), bytes(9)).map((parts) => encodeFrame(...parts));
const packets = listOf(
  fc.record({
    skews: listOf(skew, 4, 4),
    piece: weighted([6, frame], [1, corrupted(frame)]),
    length: weighted([12, among(undefined)], [1, fc.nat(24)]),
  }),
  5,
  1,
);

fuzz("a fleet's link", 'no authentic packet causes an exception or a flood of replies', 500, packets, async (all) => {
  let answers = 0;
  const link = new Link('server', CIPHER_KEY, () => answers++);
  link.send({ type: 'prepare' });
  for (const [index, { skews, piece, length }] of all.entries()) {
    const head = [index + 1, 0, index + 1, 0].map((due, at) => field(skews[at](due)));
    assert.ok(link.receive(CIPHER_KEY.derive('worker').encrypt(Buffer.concat([...head, piece]).subarray(0, length))));
  }
  link[Symbol.dispose]();
  const messages = await Array.fromAsync(link.messages);
  assert.ok(messages.length <= all.length && answers <= 2 + all.length);
  return messages.length > 0;
});

const error = {
  code: 'SKILL_ERROR',
  message: 'a',
  hints: { cli: 'b', library: 'b', remote: 'b', inputOnly: 'b' },
  details: {},
};
const EVENTS = [
  { type: 'denial', kind: 'network', target: 'a', reason: 'b' },
  { type: 'network.request', method: 'GET', url: 'a', rule: 'b', secrets: [] },
  { type: 'network.response', method: 'GET', url: 'a', status: 200 },
  { type: 'file.write', path: '/scratch/a' },
  { type: 'install.started', packages: ['a'] },
];
const WORDS = words(
  'type code details retryAfterMs reason kind path TIMEOUT RATE_LIMITED APPROVAL_REQUIRED NO_SUCH_CODE',
);
const mostly = (valid) => weighted([12, valid], [1, reshaped(valid, WORDS)]);
const during = fc.oneof(
  among(...EVENTS).chain(({ type, ...rest }) =>
    reshaped([rest], WORDS).map((fields) => ({ type: 'event', event: { ...fields, type } })),
  ),
  mostly(among({ type: 'output', stream: 'stdout' }, { type: 'call', id: 1, name: 'echo' })),
);
const path = weighted([3, among('a', 'b', 'c', 'd', 'e', 'a/b')], [1, oddPath]);
const returned = mostly(
  fc.oneof(
    fc.record({ type: among('file', 'folder'), path, mode: among(0, 0o644, 0o4777, -1) }),
    among({ type: 'bytes' }),
  ),
);
const errors = reshaped([error, { ...error, code: 'RATE_LIMITED', details: { retryAfterMs: 1 } }], WORDS);
const endings = fc.oneof(
  reshaped([ENDED], WORDS),
  oddJson().map((data) => ({ ...ENDED, result: { data } })),
  errors.map((error) => ({ ...ENDED, result: { data: null, error } })),
  errors.map((error) => ({ type: 'failed', error, warnings: ['a'], denials: [] })),
);

fleetTest("a rogue worker of a fleet: the server's answer is an envelope, and the call is on record", async (own) => {
  const fleet = await startFleet(own, { echo: ECHO }, { workers: [], policy: { breaker: 'off' } });
  let script;
  await startRogueWorker(own, fleet, (link) => {
    for (const said of script) link.send(said, Buffer.from('1'));
  });

  const scripts = fc.tuple(among([{ type: 'ready' }], []), listOf(during, 4), listOf(returned, 3), endings);
  await fuzzChannel('a rogue worker of a fleet', 50, scripts, async ([start, messages, files, ending]) => {
    const file = { type: 'file', path: 'first', mode: 0o644 };
    script = [...start, ...messages, { type: 'changes', removed: [] }, file, ...files, ending, ENDED];
    const { json, text } = await fleet.call('echo', { input: 1 });
    assert.equal(json.status, json.error ? 'error' : 'success', text);
    assert.notEqual(json.error?.code, 'INTERNAL', text);
    for (const { path } of json.meta.files) assert.doesNotMatch(path, /^\/|(^|\/)\.\.(\/|$)/);
    for (const denial of json.meta.denials)
      assert.ok(
        Object.values(denial).every((value) => typeof value === 'string'),
        text,
      );
    assert.equal((await fleet.eventsOf(json)).at(-1).type, 'call.ended');
    return json.error?.code !== 'INTERRUPTED';
  });
});
