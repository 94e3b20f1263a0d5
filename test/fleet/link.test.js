/** Tests the link protocol over a simulated unreliable channel. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { EncryptionKey } from '../../src/encryption.ts';
import { Link } from '../../src/fleet/link.ts';

const CIPHER_KEY = new EncryptionKey(Buffer.from('key'));

function pair() {
  const wire = { server: [], worker: [] };
  const heard = { server: [], worker: [] };
  const links = {
    server: new Link('server', CIPHER_KEY, (packet) => wire.worker.push(packet)),
    worker: new Link('worker', CIPHER_KEY, (packet) => wire.server.push(packet)),
  };
  for (const side of ['server', 'worker'])
    (async () => {
      for await (const message of links[side].messages) heard[side].push(message);
    })();
  return { wire, heard, ...links, links };
}

test('messages arrive whole, once and in order when packets are lost, replayed, corrupted or reflected', async () => {
  const sizes = fc.array(fc.oneof(fc.nat(100), fc.nat(400_000)), { maxLength: 6 });
  const fates = fc.array(fc.constantFrom('pass', 'drop', 'twice', 'flip', 'late', 'reflect'), { maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(sizes, sizes, fates, async (ofServer, ofWorker, [...plan]) => {
      const { wire, heard, links } = pair();
      const [toWorker, toServer] = [ofServer, ofWorker].map((all) => all.map((size, n) => [{ n }, randomBytes(size)]));
      for (const message of toWorker) links.server.send(...message);
      for (const message of toServer) links.worker.send(...message);
      for (let round = 0; round < 30; round++) {
        await setImmediate();
        for (const [side, other] of [
          ['server', 'worker'],
          ['worker', 'server'],
        ]) {
          for (const packet of wire[side].splice(0)) {
            const fate = plan.shift() ?? 'pass';
            if (fate === 'pass' || fate === 'twice') links[side].receive(packet);
            if (fate === 'twice' || fate === 'late') wire[side].push(packet);
            if (fate === 'reflect') assert.equal(links[other].receive(packet), false);
            if (fate === 'flip') assert.equal(links[side].receive(packet.with(20, packet[20] ^ 1)), false);
          }
          links[side].tick();
        }
      }
      assert.deepEqual(heard, { server: toServer, worker: toWorker });
    }),
    { seed: 1, numRuns: 150 },
  );
});

test('replayed packets do not keep a link alive, and a worker times out before its server', () => {
  const { wire, server, worker } = pair();
  for (const link of [server, worker]) link.tick();
  const [toServer, toWorker] = [wire.server[0], wire.worker[0]];
  const order = [];
  for (const [name, link] of Object.entries({ server, worker })) link.closed.onabort = () => order.push(name);
  for (let tick = 0; tick < 20; tick++) {
    server.receive(toServer);
    worker.receive(toWorker);
    for (const link of [server, worker]) link.tick();
  }
  assert.deepEqual(order, ['worker', 'server']);
});

test('at most one window of data is sent to a peer that does not acknowledge', async () => {
  const { wire, server } = pair();
  server.send({}, Buffer.alloc(2 ** 23));
  const drained = server.drained();
  for (let tick = 0; tick < 10; tick++) server.tick();
  assert.equal(wire.worker.filter(({ length }) => length > 100).length, 2);
  server[Symbol.dispose]();
  await drained;
});

test('decryption fails with another purpose, another key or truncated data', () => {
  const encrypted = CIPHER_KEY.derive('a', 'b').encrypt(Buffer.from('text'));
  assert.equal(String(CIPHER_KEY.derive('a', 'b').decrypt(encrypted)), 'text');
  for (const other of [
    CIPHER_KEY,
    CIPHER_KEY.derive('ab'),
    CIPHER_KEY.derive('a'),
    new EncryptionKey(Buffer.from('kez')).derive('a', 'b'),
  ])
    assert.equal(other.decrypt(encrypted), undefined);
  for (let length = 0; length < encrypted.length; length++)
    assert.equal(CIPHER_KEY.derive('a', 'b').decrypt(encrypted.subarray(0, length)), undefined);
});
