/** Tracks live workers by their heartbeats. This only affects how long a call waits, and authorizes nothing. */
import type { SandboxBackendName } from '../../backend-names.ts';
import { decryptNotice, type Heartbeat, heartbeatSchema } from '../notices.ts';
import type { RedisBus } from '../redis-bus.ts';

const HEARTBEAT_TIMEOUT_MS = 5000;

export class WorkerRegistry {
  readonly #workers = new Map<string, Heartbeat & { lastSeenAt: number }>();
  #hasWarned = false;

  constructor(bus: RedisBus, onHeartbeat: () => void) {
    const key = bus.key.derive('presence');
    bus.onMessage('workers', (message) => {
      const heartbeat = decryptNotice(key, heartbeatSchema, String(message));
      if (typeof heartbeat === 'object') {
        this.#workers.delete(heartbeat.id);
        this.#workers.set(heartbeat.id, { ...heartbeat, lastSeenAt: performance.now() });
        this.#removeExpired();
        onHeartbeat();
      } else if (heartbeat === 'expired' && !this.#hasWarned) {
        this.#hasWarned = true;
        bus.log('warn', "A worker's heartbeat had expired when it arrived. Check that the clocks agree.");
      }
    });
  }

  count(backend: SandboxBackendName, excluded?: Set<string>): number {
    this.#removeExpired();
    return [...this.#workers].filter(([id, { backends }]) => backends.includes(backend) && !excluded?.has(id)).length;
  }

  /** Maps the id of each live worker that has this backend to its number of slots. */
  slots(backend: SandboxBackendName): Map<string, number> {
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
