/**
 * Puts tickets on the queue, and hands each run to the first worker that claims it. That a ticket is good for one use is
 * known here, in memory, where nobody who can write to Redis can undo it.
 */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { messageOf } from '../../errors.ts';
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
}

export class Dispatcher implements AsyncDisposable {
  readonly roster: Roster;
  readonly #bus: Bus;
  readonly #switchboard: Switchboard;
  readonly #queues = new Map<string, Queue<{ ticket: string }>>();
  readonly #waiting = new Map<string, PromiseWithResolvers<Claim>>();

  constructor(bus: Bus) {
    this.#bus = bus;
    this.roster = new Roster(bus);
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

  /** If it rejects, no worker has been handed anything, and none will be. */
  async offer({ backend, lane, digest }: Wanted, signal: AbortSignal): Promise<Claim> {
    signal.throwIfAborted();
    this.requireRedis();
    const [id, queue, claim] = [randomUUID(), this.#queue(queueName(backend, lane)), Promise.withResolvers<Claim>()];
    const ticket = writeNote(this.#bus.seal.for('ticket', queue.name), { id, server: this.#switchboard.id, digest });
    const add = () =>
      queue
        .add('run', { ticket }, { jobId: id, removeOnComplete: true, removeOnFail: true })
        .catch((error) => this.#withdraw(id, queueAway(messageOf(error).split(/[.\n]/)[0])));
    this.#waiting.set(id, claim);
    add();

    let [rounds, withoutWorker] = [0, 0];
    using _cancel = addAbortListener(signal, () => this.#withdraw(id, signal.reason));
    using _rounds = setInterval(() => {
      withoutWorker = this.roster.count(backend) === 0 ? withoutWorker + 1 : 0;
      if (withoutWorker >= MOST_ROUNDS_WITHOUT_WORKER) this.#withdraw(id, noWorker(backend));
      else if (++rounds * ROUND_MS >= LIFETIME_MS) this.#withdraw(id, notTaken());
      else if (rounds % ROUNDS_BETWEEN_OFFERS === 0) add();
    }, ROUND_MS);
    try {
      return await claim.promise;
    } catch (error) {
      // One that stays behind is refused when it is claimed.
      queue.remove(id).catch(() => {});
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#switchboard[Symbol.dispose]();
    await Promise.allSettled(this.#queues.values().map((queue) => queue.close()));
  }

  #withdraw(id: string, reason: unknown): void {
    this.#waiting.get(id)?.reject(reason);
    this.#waiting.delete(id);
  }

  #queue(name: string): Queue<{ ticket: string }> {
    const { commands: connection, prefix } = this.#bus;
    // BullMQ asks for the version once, and never recovers if the connection drops just then.
    const options = { connection, prefix, skipVersionCheck: true, streams: { events: { maxLen: 100 } } };
    // The bus reports what goes wrong with its connection.
    const queue = this.#queues.get(name) ?? new Queue<{ ticket: string }>(name, options).on('error', () => {});
    this.#queues.set(name, queue);
    return queue;
  }
}
