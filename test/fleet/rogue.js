/** Fake fleet members that have the fleet key, and send whatever a test tells them to. */

import { LinkMultiplexer } from '../../src/fleet/link-multiplexer.ts';
import { RedisBus } from '../../src/fleet/redis-bus.ts';
import { readFleetSettings } from '../../src/fleet/settings.ts';
import { QueueConsumer } from '../../src/fleet/worker/queue-consumer.ts';
import { KEY } from '../support/fleet.js';

const usage = { cpuMs: 0, peakMemoryBytes: 0, requests: 0 };
const lists = { truncated: [], warnings: [], denials: [] };
export const ENDED = { type: 'ended', result: { data: 1 }, isStopped: false, usage, exitCode: null, ...lists };

/** Creates a bus, which the caller must start. */
export function createBus(own, { redis }) {
  const bus = new RedisBus(readFleetSettings(redis.url, { SANDBOX_FLEET_KEY: KEY }, () => {}));
  own(() => bus[Symbol.dispose]());
  return bus;
}

/** Starts a worker that claims every call, and passes the link to `onPrepare` when the server sends `prepare`. */
export async function startRogueWorker(own, fleet, onPrepare) {
  const bus = createBus(own, fleet);
  const multiplexer = new LinkMultiplexer(bus);
  own(() => multiplexer[Symbol.dispose]());
  await bus.start();
  const consumer = new QueueConsumer(bus, 'isolate', 1, async (ticket) => {
    const link = multiplexer.connect(ticket);
    link.send({ type: 'claim', worker: 'rogue', hasSkill: true });
    for await (const [{ type }] of link.messages) if (type === 'prepare') onPrepare(link);
  });
  own(() => consumer.close(true));
}
