/** Tracks live workers by their heartbeats. This affects how long a call waits and what `auto` chooses, and authorizes nothing. */
import { setTimeout } from 'node:timers/promises';
import type { SandboxBackendName } from '../../backend-names.ts';
import type { RemoteWorkers } from '../../backends/backend.ts';
import { decryptNotice, type Heartbeat, heartbeatSchema } from '../notices.ts';
import type { RedisBus } from '../redis-bus.ts';

const HEARTBEAT_TIMEOUT_MS = 5000;
/** Within this time of one worker's heartbeat, every other live worker has sent one too. */
const HEARTBEAT_ROUND_MS = 2500;

export class WorkerRegistry implements RemoteWorkers {
  readonly #workers = new Map<string, Heartbeat & { lastSeenAt: number }>();
  /** Never shrinks, so that an outage of the workers with one backend does not move their calls to another. */
  readonly #offered = new Set<SandboxBackendName>();
  #firstHeartbeatAt: number | undefined;
  #hasWarned = false;

  constructor(bus: RedisBus, onHeartbeat: () => void) {
    const key = bus.key.derive('presence');
    bus.onMessage('workers', (message) => {
      const heartbeat = decryptNotice(key, heartbeatSchema, String(message));
      if (typeof heartbeat === 'object') {
        this.#workers.delete(heartbeat.id);
        this.#workers.set(heartbeat.id, { ...heartbeat, lastSeenAt: performance.now() });
        this.#firstHeartbeatAt ??= performance.now();
        for (const backend of heartbeat.backends) this.#offered.add(backend);
        this.#removeExpired();
        onHeartbeat();
      } else if (heartbeat === 'expired' && !this.#hasWarned) {
        this.#hasWarned = true;
        bus.log('warn', "A worker's heartbeat had expired when it arrived. Check that the clocks agree.");
      }
    });
  }

  /** A server that has just started waits to hear from every worker before it answers no. */
  async haveOffered(backend: SandboxBackendName): Promise<boolean> {
    const askedAt = performance.now();
    const hasHeardAll = () => performance.now() > (this.#firstHeartbeatAt ?? askedAt) + HEARTBEAT_ROUND_MS;
    while (!this.#offered.has(backend) && !hasHeardAll()) await setTimeout(50);
    return this.#offered.has(backend);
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
