/** The workers that have been heard from of late. It only decides how long a call waits, and grants nothing. */

import { type FleetBackend, heartbeatSchema, openNotice } from '../notices.ts';
import type { RedisBus } from '../redis-bus.ts';

const HEARTBEAT_TIMEOUT_MS = 5000;

export class WorkerRegistry {
  readonly #workers = new Map<string, { backends: FleetBackend[]; slots: number; lastSeenAt: number }>();
  #hasWarned = false;

  constructor(bus: RedisBus, onHeartbeat: () => void) {
    const seal = bus.seal.derive('presence');
    bus.onMessage('workers', (message) => {
      const heartbeat = openNotice(seal, heartbeatSchema, String(message));
      if (typeof heartbeat === 'object') {
        this.#workers.delete(heartbeat.id);
        this.#workers.set(heartbeat.id, {
          backends: heartbeat.backends,
          slots: heartbeat.slots,
          lastSeenAt: performance.now(),
        });
        this.#removeExpired();
        onHeartbeat();
      } else if (heartbeat === 'expired' && !this.#hasWarned) {
        this.#hasWarned = true;
        bus.log('warn', "A worker's word has expired on its way. Check that the clocks agree.");
      }
    });
  }

  count(backend: FleetBackend, except?: Set<string>): number {
    this.#removeExpired();
    return [...this.#workers].filter(([id, { backends }]) => backends.includes(backend) && !except?.has(id)).length;
  }

  /** By id, the slots of the workers that take calls for this backend. */
  slots(backend: FleetBackend): Map<string, number> {
    this.#removeExpired();
    const matching = this.#workers.entries().filter(([, { backends }]) => backends.includes(backend));
    return new Map(matching.map(([id, { slots }]) => [id, slots]));
  }

  #removeExpired(): void {
    for (const [id, { lastSeenAt }] of this.#workers) {
      if (performance.now() - lastSeenAt < HEARTBEAT_TIMEOUT_MS) return;
      this.#workers.delete(id);
    }
  }
}
