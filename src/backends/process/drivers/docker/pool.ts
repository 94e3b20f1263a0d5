/** Starts containers, keeps spares ready for later calls, and removes them. No container is reused. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { Container } from './container.ts';
import type { ContainerConfig } from './container-options.ts';
import { getEngineAddress } from './engine.ts';
import { spawnReaper } from './reaper.ts';

const SPARES_PER_CONFIG = 2;
const MAX_SPARES = 6;
/** Starting a container takes more CPU time than a short call does, so such a call gets to finish first. */
const REFILL_DELAY_MS = 500;
const IDLE_TIMEOUT_MS = 15 * 60_000;
const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 60_000;

export class ContainerPool {
  readonly #docker: Docker;
  readonly #isLongLived: boolean;
  readonly #owner = randomUUID();
  readonly #all = new Set<Container>();
  /** Oldest first. */
  readonly #spares = new Map<Container, { key: string; since: number }>();
  readonly #trimTimer = setInterval(() => this.#trim(), IDLE_TIMEOUT_MS / 15).unref();
  #reaper: ReturnType<typeof spawnReaper> | undefined;
  /** Set when a create request got no answer, so that the engine may hold a container whose id is unknown here. */
  #mayHaveOrphans = false;
  #isClosed = false;

  /** Spare containers are started only if the host `isLongLived`. */
  constructor(docker: Docker, isLongLived: boolean) {
    this.#docker = docker;
    this.#isLongLived = isLongLived;
  }

  /** The container may still be starting. With `willRecur`, spares like it are started for later calls. */
  take(config: ContainerConfig, willRecur: boolean): Container {
    const container = this.#findSpares(config)[0] ?? this.#start(config);
    this.#spares.delete(container);
    if (willRecur) {
      const refill = setTimeout(() => this.warm(config), REFILL_DELAY_MS);
      container.lost.then(() => {
        clearTimeout(refill);
        setImmediate(() => this.warm(config));
      });
    }
    return container;
  }

  /** Starts spares. A failure is ignored here, and reported by the first call that meets it. */
  warm(config: ContainerConfig): void {
    if (!this.#isLongLived || this.#isClosed) return;
    for (let count = this.#findSpares(config).length; count < SPARES_PER_CONFIG; count++)
      this.#spares.set(this.#start(config), { key: JSON.stringify(config), since: performance.now() });
    this.#trim();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#trimTimer);
    const removals = await Promise.all(Array.from(this.#all, (container) => container.remove()));
    if (this.#mayHaveOrphans || removals.some((removal) => removal !== 'done')) this.#reaper?.reap();
    else await this.#reaper?.cancel();
  }

  #findSpares(config: ContainerConfig): Container[] {
    const wanted = JSON.stringify(config);
    return [...this.#spares].flatMap(([container, { key }]) =>
      key === wanted && container.isUsable ? [container] : [],
    );
  }

  #start(config: ContainerConfig): Container {
    this.#reaper ??= spawnReaper(this.#owner, getEngineAddress(this.#docker));
    const container = new Container(this.#docker, config, this.#owner);
    this.#all.add(container);
    container.lost.then(() => this.#discard(container));
    return container;
  }

  /** Retries until the engine answers, because a container that was never started is not removed automatically. */
  async #discard(container: Container): Promise<void> {
    this.#spares.delete(container);
    for (let delayMs = MIN_RETRY_DELAY_MS; !this.#isClosed; delayMs = Math.min(2 * delayMs, MAX_RETRY_DELAY_MS)) {
      const removal = await container.remove();
      if (removal === 'unknown') this.#mayHaveOrphans = true;
      if (removal !== 'failed') return void this.#all.delete(container);
      await sleep(delayMs, undefined, { ref: false });
    }
  }

  #trim(): void {
    for (const [container, { since }] of this.#spares) {
      if (this.#spares.size <= MAX_SPARES && performance.now() - since < IDLE_TIMEOUT_MS) return;
      this.#spares.delete(container);
      container.remove();
    }
  }
}
