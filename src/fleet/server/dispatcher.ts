/**
 * Puts tickets on the queue, and hands each run to the first worker that claims it. That a ticket is good for one use is
 * known here, in memory, where nobody who can write to Redis can undo it.
 *
 * Calls wait here, where callers take turns, and not in Redis, which is first come, first served: a ticket is only
 * added when the fleet has a slot for it.
 */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { messageOf } from '../../errors.ts';
import { DEFAULT_CALLER, FairSemaphore } from '../../fair-semaphore.ts';
import type { Bus } from '../bus.ts';
import { type Backend, LIFETIME_MS, queueName, writeNote } from '../notes.ts';
import { type Claim, Switchboard } from '../switchboard.ts';
import { notTaken, noWorker, queueAway } from './errors.ts';
import { Roster } from './roster.ts';

const ROUND_MS = 1000;
/** Long enough for a worker to be restarted. */
const MOST_ROUNDS_WITHOUT_WORKER = 10;
/** Redis may have lost the job. If it has not, BullMQ passes over a second one with the same id. */
const ROUNDS_BETWEEN_OFFERS = 5;

export interface Wanted {
  backend: Backend;
  lane: number;
  digest: string;
  caller?: string;
}

/** One queue in Redis, and the fleet's slots for it. */
interface Lane {
  backend: Backend;
  queue: Queue<{ ticket: string }>;
  slots: FairSemaphore;
  running: Set<Claim>;
}

export class Dispatcher implements AsyncDisposable {
  readonly roster: Roster;
  readonly #bus: Bus;
  readonly #switchboard: Switchboard;
  readonly #lanes = new Map<string, Lane>();
  readonly #waiting = new Map<string, PromiseWithResolvers<Claim>>();

  constructor(bus: Bus) {
    this.#bus = bus;
    this.roster = new Roster(bus, () => {
      for (const lane of this.#lanes.values()) this.#resize(lane);
    });
    this.#switchboard = new Switchboard(bus, (id, claim) => {
      this.#waiting.get(id)?.resolve(claim);
      return this.#waiting.delete(id);
    });
    bus.on('change', () => {
      for (const id of bus.isUp ? [] : this.#waiting.keys()) this.#withdraw(id, queueAway());
    });
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  requireRedis(): void {
    if (!this.#bus.isUp) throw queueAway();
  }

  async requireWorker(backend: Backend, signal: AbortSignal): Promise<void> {
    for (let tenths = 0; this.roster.count(backend) === 0; tenths++) {
      if (tenths === 10 * MOST_ROUNDS_WITHOUT_WORKER) throw noWorker(backend);
      await setTimeout(ROUND_MS / 10);
      signal.throwIfAborted();
      this.requireRedis();
    }
  }

  /** If it rejects, no worker has been handed anything, and none will be. Dispose of the claim once its run has ended. */
  async offer(
    { backend, lane: depth, digest, caller = DEFAULT_CALLER }: Wanted,
    signal: AbortSignal,
  ): Promise<Claim & Disposable> {
    signal.throwIfAborted();
    this.requireRedis();
    const [id, lane, claim] = [randomUUID(), this.#lane(backend, depth), Promise.withResolvers<Claim>()];
    const { queue, slots, running } = lane;
    const withdrawn = new AbortController();
    claim.promise.catch((reason) => withdrawn.abort(reason));
    this.#waiting.set(id, claim);

    let [rounds, withoutWorker] = [0, 0];
    let add: (() => void) | undefined;
    using _cancel = addAbortListener(signal, () => this.#withdraw(id, signal.reason));
    using _rounds = setInterval(() => {
      withoutWorker = this.roster.count(backend) === 0 ? withoutWorker + 1 : 0;
      if (withoutWorker >= MOST_ROUNDS_WITHOUT_WORKER) this.#withdraw(id, noWorker(backend));
      else if (++rounds * ROUND_MS >= LIFETIME_MS) this.#withdraw(id, notTaken());
      else if (rounds % ROUNDS_BETWEEN_OFFERS === 0) add?.();
    }, ROUND_MS);

    using held = new DisposableStack();
    held.use(await slots.acquire(caller, withdrawn.signal));
    if (!this.#waiting.has(id)) await claim.promise;
    const ticket = writeNote(this.#bus.seal.for('ticket', queue.name), { id, server: this.#switchboard.id, digest });
    // Tickets still pile up where two servers share the workers. The caller that holds least goes first there too.
    const priority = slots.heldBy(caller) - 1;
    add = () =>
      queue
        .add('run', { ticket }, { jobId: id, priority, removeOnComplete: true, removeOnFail: true })
        .catch((error) => this.#withdraw(id, queueAway(messageOf(error).split(/[.\n]/)[0])));
    add();

    const claimed = await claim.promise.catch((error) => {
      // One that stays behind is refused when it is claimed.
      queue.remove(id).catch(() => {});
      throw error;
    });
    running.add(claimed);
    held.defer(() => {
      running.delete(claimed);
      this.#resize(lane);
    });
    const kept = held.move();
    return { ...claimed, [Symbol.dispose]: () => kept.dispose() };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#switchboard[Symbol.dispose]();
    await Promise.allSettled(this.#lanes.values().map(({ queue }) => queue.close()));
  }

  #withdraw(id: string, reason: unknown): void {
    this.#waiting.get(id)?.reject(reason);
    this.#waiting.delete(id);
  }

  #lane(backend: Backend, depth: number): Lane {
    const name = queueName(backend, depth);
    const known = this.#lanes.get(name);
    if (known) return known;
    const { commands: connection, prefix } = this.#bus;
    // BullMQ asks for the version once, and never recovers if the connection drops just then.
    const options = { connection, prefix, skipVersionCheck: true, streams: { events: { maxLen: 100 } } };
    // The bus reports what goes wrong with its connection.
    const queue = new Queue<{ ticket: string }>(name, options).on('error', () => {});
    const lane = { backend, queue, slots: new FairSemaphore(1), running: new Set<Claim>() };
    this.#lanes.set(name, lane);
    this.#resize(lane);
    return lane;
  }

  /** A run on a worker that is draining or lost takes none of the others' slots. A worker may be there before it is heard. */
  #resize({ backend, slots, running }: Lane): void {
    const workers = this.roster.slots(backend);
    const total = workers.values().reduce((sum, count) => sum + count, 0);
    const elsewhere = [...running].filter(({ workerId }) => !workers.has(workerId)).length;
    slots.resize(Math.max(1, total) + elsewhere);
  }
}
