/** Tests that write access to Redis is useless without the fleet key, and that members with the key are validated. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, globSync } from 'node:fs';
import { Queue } from 'bullmq';
import { encryptNotice, NOTICE_TTL_MS } from '../../src/fleet/notices.ts';
import { Dispatcher } from '../../src/fleet/server/dispatcher.ts';
import { codeOf } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, KEY, startFleet, startGate } from '../support/fleet.js';
import { folder, until } from '../support/sandbox.js';
import { createBus, ENDED, startRogueWorker } from './rogue.js';

async function setUp(own, options) {
  const gate = await startGate();
  const fleet = await startFleet(
    own,
    { gated: GATE_CLIENT },
    { policy: { network: { allow: [gate.host] } }, ...options },
  );
  const [client, { prefix, key }] = [fleet.client(), createBus(own, fleet)];
  const queue = new Queue('isolate-0', { connection: client, prefix }).on('error', () => {});
  const isEmpty = async () => (await queue.getJobCountByTypes('waiting', 'active')) === 0;
  const callGated = () => fleet.exec('gated', { input: gate.input });
  return {
    ...fleet,
    gate,
    callGated,
    client,
    listener: fleet.client(),
    key,
    queue,
    waitForIdle: () => until(isEmpty),
  };
}

fleetTest('a replayed job runs no call twice, and a replayed result is ignored', async (own) => {
  const { gate, callGated, client, listener, queue, waitForIdle } = await setUp(own, { workers: ['a', 'b'] });
  const recorded = [];
  await listener.on('pmessageBuffer', (_, channel, packet) => recorded.push([channel, packet])).psubscribe('*');
  const first = callGated();
  await gate.runs(1);
  const [{ data, id }] = await queue.getActive();
  for (let copy = 0; copy < 3; copy++) await queue.add('run', data);
  await until(async () => (await queue.getJobCountByTypes('waiting', 'active')) === 1);
  gate.held[0].end('first');
  assert.equal((await first).data, 'first');
  await waitForIdle();

  await listener.punsubscribe();
  const replay = async (change = (packet) => packet) => {
    for (const [channel, packet] of recorded) await client.publish(channel, change(packet));
  };
  await client.flushall();
  await queue.add('run', data, { jobId: id });
  await replay();
  await waitForIdle();

  const second = callGated();
  await gate.runs(2);
  const [current] = await queue.getActive();
  await replay();
  await replay((packet) => Buffer.concat([Buffer.from(current.id), packet.subarray(current.id.length)]));
  await replay((packet) => packet.subarray(0, Math.floor(Math.random() * packet.length)));
  gate.held[1].end('second');
  assert.deepEqual([(await second).data, gate.held.length], ['second', 2]);
});

fleetTest('a queued call cannot be claimed without the key', async (own) => {
  const worker = { args: ['--backend', 'isolate', '--workers', '1'] };
  const { gate, callGated, client, listener, queue, workers, workersOf, waitForIdle } = await setUp(own, {
    worker,
  });
  const recorded = [];
  await listener.on('pmessageBuffer', (_, __, packet) => recorded.push(packet)).psubscribe('*');
  const first = callGated();
  await gate.runs(1);
  await listener.punsubscribe();
  gate.held[0].end();
  await first;
  await waitForIdle();
  // Pause the worker, so that the ticket stays in Redis.
  workers.get('a').child.kill('SIGSTOP');
  const call = callGated();
  const { id } = await until(async () => (await queue.getWaiting())[0]);
  const fabricated = Buffer.concat([Buffer.from(id + randomUUID() + randomUUID()), Buffer.alloc(100)]);
  const claims = [fabricated, ...recorded].map((packet) =>
    Buffer.concat([Buffer.from(id), packet.subarray(id.length)]),
  );
  for (const channel of await client.pubsub('CHANNELS'))
    for (const claim of claims) await client.publish(channel, claim);
  workers.get('a').child.kill('SIGCONT');
  await gate.runs(2);
  // If a forged claim had been accepted, the call would have a new ticket.
  assert.deepEqual(
    (await queue.getActive()).map((job) => job.id),
    [id],
  );
  gate.held[1].end();
  const envelope = await call;
  assert.deepEqual([codeOf(envelope), await workersOf(envelope)], ['success', ['a']]);
});

fleetTest('a worker drops forged, modified, expired and misrouted jobs, and keeps working', async (own) => {
  const { gate, callGated, queue, key, workers, waitForIdle } = await setUp(own);
  const ticket = { id: randomUUID(), server: randomUUID(), digest: '' };
  const good = encryptNotice(key.derive('ticket', 'isolate-0'), ticket);
  const forged = [null, 'text', {}, { ticket }, { ticket: '' }, { ticket: `AAAA${good.slice(4)}` }];
  forged.push({ ticket: encryptNotice(key.derive('ticket', 'container-0'), ticket) });
  for (const data of forged) await queue.add('run', data);
  await queue.add('run', {
    ticket: encryptNotice(key.derive('ticket', 'isolate-0'), ticket, Date.now() - NOTICE_TTL_MS),
  });
  await waitForIdle();
  const count = (words) => workers.get('a').logs.filter((line) => line.includes(words)).length;
  await until(() => count('not signed') === forged.length && count('expired') === 1);
  const call = callGated();
  await gate.runs(1);
  gate.held[0].end('fine');
  assert.equal((await call).data, 'fine');
});

fleetTest('a worker with another key gets no call', async (own) => {
  const worker = { env: { SANDBOX_FLEET_KEY: `another-${KEY}` } };
  const { gate, callGated, waitForIdle } = await setUp(own, { worker });
  const { error } = await callGated();
  assert.deepEqual([error.code, error.retryable, gate.held.length], ['BACKEND_UNAVAILABLE', true, 0]);
  assert.match(error.hint, /SANDBOX_FLEET_KEY/);
  await waitForIdle();
});

fleetTest('a worker rejects files that do not match the digest', async (own) => {
  const bus = createBus(own, await setUp(own));
  const dispatcher = new Dispatcher(bus);
  own(() => dispatcher[Symbol.asyncDispose]());
  await bus.start();
  const wanted = { backend: 'isolate', lane: 0, digest: `sha256:${'0'.repeat(64)}` };
  using link = (await dispatcher.offer(wanted, new AbortController().signal)).link;
  await link.messages.next();
  link.send({ type: 'skill-file', path: 'index.js', executable: false }, Buffer.from('1'));
  link.send({ type: 'job' });
  const [{ type, error }] = (await link.messages.next()).value;
  assert.deepEqual([type, /do not have its digest/.test(error.message)], ['failed', true]);
});

fleetTest("a worker's messages are validated, and its files stay in the call's folder and quota", async (own) => {
  const fleet = await setUp(own, { workers: [], policy: { limits: { disk: '1MB' } } });
  let script;
  await startRogueWorker(own, fleet, (link) => {
    for (const { body, ...message } of script) link.send(message, body);
  });
  const runWithMessages = (...messages) => {
    script = [{ type: 'ready' }, ...messages, ENDED];
    return fleet.callGated();
  };

  const [changes, outside] = [{ type: 'changes', removed: [] }, `${folder()}/planted`];
  const file = (path) => ({ type: 'file', path, mode: 0o4777 });
  const { meta } = await runWithMessages(changes, file(outside), file('../../up'));
  assert.deepEqual(
    meta.files.map(({ path }) => path),
    [outside.slice(1), 'up'],
  );
  assert.deepEqual([existsSync(outside), globSync('**/up', { cwd: fleet.state }).length], [false, 1]);

  const wrong = [
    [changes, file('big'), { type: 'bytes', body: Buffer.alloc(2 ** 21) }],
    [file('early')],
    [changes, { type: 'bytes' }],
    [{ type: 'event', event: { type: 'approval.decided', approved: true } }],
    [{ type: 'event', event: { type: 'denial', kind: 'file', target: 'a', reason: 0 } }],
    [{ ...ENDED, usage: null }],
    [{ type: 'unknown' }],
  ];
  for (const messages of wrong)
    assert.equal(codeOf(await runWithMessages(...messages)), 'INTERRUPTED', JSON.stringify(messages[0]));
  const calling = await runWithMessages({ type: 'call', id: 1, name: 'gated' });
  assert.ok(!(await fleet.eventsOf(calling)).some(({ type }) => type === 'call.nested'));
});
