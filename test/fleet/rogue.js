/** Members of a fleet that have its key, and say what a test wants. */

import { LinkMultiplexer } from '../../src/fleet/link-multiplexer.ts';
import { RedisBus } from '../../src/fleet/redis-bus.ts';
import { readFleetSettings } from '../../src/fleet/settings.ts';
import { QueueConsumer } from '../../src/fleet/worker/queue-consumer.ts';
import { KEY } from '../support/fleet.js';

const usage = { cpuMs: 0, peakMemoryBytes: 0, requests: 0 };
const lists = { cut: [], warnings: [], denials: [] };
export const ENDED = { type: 'ended', result: { data: 1 }, isStopped: false, usage, exitCode: null, ...lists };

/** A connection, which is not started yet. */
export function member(own, { redis }) {
  const bus = new RedisBus(readFleetSettings(redis.url, { SANDBOX_FLEET_KEY: KEY }, () => {}));
  own(() => bus[Symbol.dispose]());
  return bus;
}

/** It claims each call, and at `go` calls `onGo` with the link. */
export async function startRogueWorker(own, fleet, onGo) {
  const bus = member(own, fleet);
  const multiplexer = new LinkMultiplexer(bus);
  own(() => multiplexer[Symbol.dispose]());
  await bus.start();
  const intake = new QueueConsumer(bus, 'isolate', 1, async (ticket) => {
    const link = multiplexer.connect(ticket);
    link.send({ type: 'claim', worker: 'rogue', hasSkill: true });
    for await (const [{ type }] of link.messages) if (type === 'go') onGo(link);
  });
  own(() => intake.close(true));
}
