/** Starts containers, and makes sure that each is removed. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { Container } from './container.ts';
import type { ContainerConfig } from './container-options.ts';
import { getEngineAddress } from './engine.ts';
import { spawnReaper } from './reaper.ts';

const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 60_000;

export class Containers {
  readonly #docker: Docker;
  readonly #isLongLived: boolean;
  readonly #owner = randomUUID();
  readonly #all = new Set<Container>();
  #reaper: ReturnType<typeof spawnReaper> | undefined;
  /** Set when a create request got no answer, so that the engine may hold a container whose id is unknown here. */
  #mayHaveOrphans = false;
  #isClosed = false;

  constructor(docker: Docker, isLongLived: boolean) {
    this.#isLongLived = isLongLived;
    this.#docker = docker;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const removals = await Promise.all(Array.from(this.#all, (container) => container.remove()));
    if (this.#mayHaveOrphans || removals.some((removal) => removal !== 'done')) this.#reaper?.reap();
    else await this.#reaper?.cancel();
  }

  start(config: ContainerConfig): Container {
    this.#reaper ??= spawnReaper(this.#owner, getEngineAddress(this.#docker));
    // Only Docker has `StdinOnce`, which promises that a closed connection ends the container.
    const container = new Container(this.#docker, config, this.#owner, this.#isLongLived || config.engine.isPodman);
    this.#all.add(container);
    container.lost.then(() => this.#discard(container));
    return container;
  }

  /** Retries until the engine answers, because a container that was never started is not removed automatically. */
  async #discard(container: Container): Promise<void> {
    for (let delayMs = MIN_RETRY_DELAY_MS; !this.#isClosed; delayMs = Math.min(2 * delayMs, MAX_RETRY_DELAY_MS)) {
      const removal = await container.remove();
      if (removal === 'unknown') this.#mayHaveOrphans = true;
      if (removal !== 'failed') return void this.#all.delete(container);
      await sleep(delayMs, undefined, { ref: false });
    }
  }
}
