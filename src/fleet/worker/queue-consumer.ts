/** Takes one backend's tickets from its Redis queues, up to the worker's number of slots for each queue. */
import { setTimeout } from 'node:timers/promises';
import { DelayedError, type Job, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { SandboxBackendName } from '../../backend-names.ts';
import { getErrorMessage } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { decryptNotice, queueName, type Ticket, ticketSchema } from '../notices.ts';
import type { RedisBus } from '../redis-bus.ts';

/** One lane for calls that cannot make nested calls, and one for each nesting depth. */
const LANE_COUNT = HARD_LIMITS.callDepth + 2;
/** BullMQ requeues the job of a dead worker. That is safe for any call, as the server accepts only one claim. */
const STALLED_JOB_OPTIONS = { lockDuration: 6000, stalledInterval: 3000, maxStalledCount: 5 };
const MAX_UNANSWERED_PINGS = 5;
const REQUEUE_DELAY_MS = 100;
const DROP_MESSAGES = {
  forged: 'A job was dropped, as it was not signed with the key for this queue.',
  expired: 'A job was dropped, as it had expired. If calls are waiting, check that the clocks agree.',
};

/** The number of active runs for each queue. Runs outlive a consumer, so its replacement gets the same map. */
export type RunCounts = Map<string, number>;

export class QueueConsumer {
  /** If true, this consumer takes no more tickets and must be replaced. */
  isBroken = false;
  readonly #bus: RedisBus;
  readonly #connection: Redis;
  readonly #workers: Worker[];
  #unansweredPings = 0;

  /** `onTicket` must not reject. */
  constructor(
    bus: RedisBus,
    backend: SandboxBackendName,
    slots: number,
    onTicket: (ticket: Ticket) => Promise<void>,
    running: RunCounts = new Map(),
  ) {
    // BullMQ requires commands to wait for a reconnection. The bus already logs connection errors.
    const connection = bus.openConnection({ maxRetriesPerRequest: null }).on('error', () => {});
    const options = { connection, prefix: bus.prefix, concurrency: slots, skipVersionCheck: true, runRetryDelay: 500 };
    this.#bus = bus;
    this.#connection = connection;
    this.#workers = Array.from({ length: LANE_COUNT }, (_, lane) => {
      const name = queueName(backend, lane);
      const key = bus.key.derive('ticket', name);
      const count = (change: number) => running.set(name, (running.get(name) ?? 0) + change);
      const processJob = async (job: Job<unknown>, token?: string) => {
        const ticket = decryptNotice(key, ticketSchema, Object(job.data).ticket);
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

  /** Call this every second. A connection can die silently, for example when a NAT router drops it. */
  checkConnection(): void {
    if (++this.#unansweredPings > MAX_UNANSWERED_PINGS) this.#fail('Redis does not answer');
    const answered = () => {
      this.#unansweredPings = 0;
    };
    this.#connection.ping().then(answered, () => {});
  }

  /** Stops taking tickets, and waits for the active jobs. With `force`, leaves them for BullMQ to requeue. */
  async close(force: boolean): Promise<void> {
    const closed = Promise.allSettled(this.#workers.map((worker) => worker.close(force)));
    // On a dead connection, closing would never finish.
    if (!this.isBroken) await closed;
    this.#connection.disconnect();
  }

  /** BullMQ backs off only after connection errors. After others, such as a full Redis, it retries in a busy loop. */
  #fail(cause: string): void {
    if (this.isBroken) return;
    this.isBroken = true;
    if (this.#bus.isUp && this.#connection.status === 'ready') this.#bus.log('warn', 'queue', { cause });
    this.close(true);
  }
}

/** Used when runs of a previous consumer still occupy the slots. Another worker may be free. */
async function requeue(job: Job<unknown>, token: string | undefined): Promise<never> {
  await setTimeout(REQUEUE_DELAY_MS);
  await job.moveToDelayed(Date.now() + REQUEUE_DELAY_MS, token);
  throw new DelayedError();
}
