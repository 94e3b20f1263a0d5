/** Hands out started containers. None is ever given back. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import type { Sharing } from '../../fair-semaphore.ts';
import { Lanes, type SlotRequest } from '../lanes.ts';
import type { Shape } from './confinement.ts';
import { Container } from './container.ts';
import { hireJanitor, type Janitor } from './janitor.ts';

const SPARES_OF_A_SHAPE = 2;
const MOST_SPARES = 6;
const IDLE_MS = 15 * 60_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 60_000;

export class ContainerPool {
  readonly #docker: Docker;
  readonly #lanes: Lanes;
  readonly #staysUp: boolean;
  readonly #owner = randomUUID();
  readonly #all = new Set<Container>();
  /** Oldest first. */
  readonly #spares = new Map<Container, { key: string; since: number }>();
  readonly #reaper = setInterval(() => this.#trim(), IDLE_MS / 15).unref();
  #janitor: Janitor | undefined;
  /** The engine may have a container whose id never arrived. */
  #hasStrays = false;
  #isClosed = false;

  /** `size` calls run at once. Spares are started only if the host `staysUp`. */
  constructor(docker: Docker, { size, staysUp, reserve }: { size: number; staysUp: boolean } & Sharing) {
    this.#docker = docker;
    this.#lanes = new Lanes({ size, reserve });
    this.#staysUp = staysUp;
  }

  /** The container may still be starting. With `willRecur`, others of its shape are started for the calls to come. */
  async use<Value>(
    shape: Shape,
    { signal, willRecur, ...request }: { signal: AbortSignal; willRecur: boolean } & SlotRequest,
    work: (container: Container) => Promise<Value>,
  ): Promise<Value> {
    using _slot = await this.#lanes.acquire(request, signal);
    const container = this.#sparesOf(shape)[0] ?? this.#start(shape);
    this.#spares.delete(container);
    // Starting one takes more processor time than a short call does, so such a call gets to finish first.
    const refill = willRecur ? setTimeout(() => this.warm(shape), 500) : undefined;
    try {
      return await work(container);
    } finally {
      clearTimeout(refill);
      container.remove();
      if (willRecur) setImmediate(() => this.warm(shape));
    }
  }

  /** A failure is left for the call that needs a container to meet and report. */
  warm(shape: Shape): void {
    if (!this.#staysUp || this.#isClosed) return;
    for (let count = this.#sparesOf(shape).length; count < SPARES_OF_A_SHAPE; count++)
      this.#spares.set(this.#start(shape), { key: JSON.stringify(shape), since: performance.now() });
    this.#trim();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#reaper);
    const removals = await Promise.all(Array.from(this.#all, (container) => container.remove()));
    if (this.#hasStrays || removals.some((removal) => removal !== 'done')) this.#janitor?.sweep();
    else await this.#janitor?.dismiss();
  }

  #sparesOf(shape: Shape): Container[] {
    const wanted = JSON.stringify(shape);
    return [...this.#spares].flatMap(([container, { key }]) =>
      key === wanted && container.isUsable ? [container] : [],
    );
  }

  #start(shape: Shape): Container {
    this.#janitor ??= hireJanitor(this.#owner);
    const container = new Container(this.#docker, shape, this.#owner);
    this.#all.add(container);
    container.lost.then(() => this.#discard(container));
    return container;
  }

  /** One that was created and never started does not go by itself, so this goes on until the engine is back. */
  async #discard(container: Container): Promise<void> {
    this.#spares.delete(container);
    for (let pause = FIRST_RETRY_MS; !this.#isClosed; pause = Math.min(2 * pause, LONGEST_RETRY_MS)) {
      const removal = await container.remove();
      if (removal === 'unknown') this.#hasStrays = true;
      if (removal !== 'failed') return void this.#all.delete(container);
      await sleep(pause, undefined, { ref: false });
    }
  }

  #trim(): void {
    for (const [container, { since }] of this.#spares) {
      if (this.#spares.size <= MOST_SPARES && performance.now() - since < IDLE_MS) return;
      this.#spares.delete(container);
      container.remove();
    }
  }
}
