/** Takes the tickets of one backend from its queues, as many at a time as there are slots in each lane. */
import { setTimeout } from 'node:timers/promises';
import { DelayedError, type Job, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import { getErrorMessage } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { type FleetBackend, openNotice, queueName, type Ticket, ticketSchema } from '../notices.ts';
import type { RedisBus } from '../redis-bus.ts';

/** One for calls that make no others, and one for each depth. */
const LANE_COUNT = HARD_LIMITS.callDepth + 2;
/**
 * A job whose worker has died goes round again, after this long. That is safe for any call: if the dead worker had
 * claimed it, the server refuses the next.
 */
const STALLED_JOB_OPTIONS = { lockDuration: 6000, stalledInterval: 3000, maxStalledCount: 5 };
const MAX_UNANSWERED_PINGS = 5;
const REQUEUE_DELAY_MS = 100;
const DROP_MESSAGES = {
  forged: 'A job was dropped, as it was not signed with the key for this queue.',
  expired: 'A job was dropped, as it had expired. If calls are waiting, check that the clocks agree.',
};

/** By queue, the runs under way. It outlives an intake, as they do. */
export type RunCounts = Map<string, number>;

export class QueueConsumer {
  /** It takes nothing more, and is to be replaced. */
  isBroken = false;
  readonly #bus: RedisBus;
  readonly #connection: Redis;
  readonly #workers: Worker[];
  #unansweredPings = 0;

  /** `attend` must not reject. */
  constructor(
    bus: RedisBus,
    backend: FleetBackend,
    slots: number,
    onTicket: (ticket: Ticket) => Promise<void>,
    running: RunCounts = new Map(),
  ) {
    // BullMQ needs commands to wait. The bus reports a lost connection.
    const connection = bus.openConnection({ maxRetriesPerRequest: null }).on('error', () => {});
    const options = { connection, prefix: bus.prefix, concurrency: slots, skipVersionCheck: true, runRetryDelay: 500 };
    this.#bus = bus;
    this.#connection = connection;
    this.#workers = Array.from({ length: LANE_COUNT }, (_, lane) => {
      const name = queueName(backend, lane);
      const seal = bus.seal.derive('ticket', name);
      const count = (change: number) => running.set(name, (running.get(name) ?? 0) + change);
      const processJob = async (job: Job<unknown>, token?: string) => {
        const ticket = openNotice(seal, ticketSchema, Object(job.data).ticket);
        if (typeof ticket !== 'object') return bus.log('warn', DROP_MESSAGES[ticket], { queue: name });
        if (Number(running.get(name)) >= slots) return requeue(job, token);
        count(1);
        await onTicket(ticket).finally(() => count(-1));
      };
      const retention = { removeOnComplete: { count: 0 }, removeOnFail: { count: 0 } };
      const worker = new Worker(name, processJob, { ...options, ...STALLED_JOB_OPTIONS, ...retention });
      return worker.on('error', (error) => this.#fail(getErrorMessage(error)));
    });
  }

  /** Call it once a second. A connection can go silent by itself, as when a router forgets it. */
  checkConnection(): void {
    if (++this.#unansweredPings > MAX_UNANSWERED_PINGS) this.#fail('Redis does not answer');
    const answered = () => {
      this.#unansweredPings = 0;
    };
    this.#connection.ping().then(answered, () => {});
  }

  /** Takes no more, and resolves once its jobs have ended. With `isAbrupt`, it leaves those to go round again. */
  async close(force: boolean): Promise<void> {
    const closed = Promise.allSettled(this.#workers.map((worker) => worker.close(force)));
    // On a connection that is silent, closing would never end.
    if (!this.isBroken) await closed;
    this.#connection.disconnect();
  }

  /** BullMQ pauses only after an error of the connection. After any other, as from a full Redis, it tries again at once. */
  #fail(cause: string): void {
    if (this.isBroken) return;
    this.isBroken = true;
    if (this.#bus.isUp && this.#connection.status === 'ready') this.#bus.log('warn', 'queue', { cause });
    this.close(true);
  }
}

/** Runs of an earlier intake still hold the slots, and another worker may be free. */
async function requeue(job: Job<unknown>, token: string | undefined): Promise<never> {
  await setTimeout(REQUEUE_DELAY_MS);
  await job.moveToDelayed(Date.now() + REQUEUE_DELAY_MS, token);
  throw new DelayedError();
}
