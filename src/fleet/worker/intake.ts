/** Takes the tickets of one backend from its queues, as many at a time as there are slots in each lane. */
import { Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import { CEILINGS } from '../../ceilings.ts';
import { messageOf } from '../../errors.ts';
import type { Bus } from '../bus.ts';
import { type Backend, queueName, readNote, type Ticket, ticket } from '../notes.ts';

/** One for calls that make no others, and one for each depth. */
const LANES = CEILINGS.callDepth + 2;
/**
 * A job whose worker has died goes round again, after this long. That is safe for any call: if the dead worker had
 * claimed it, the server refuses the next.
 */
const STALLS = { lockDuration: 6000, stalledInterval: 3000, maxStalledCount: 5 };
const REFUSALS = {
  forged: 'A job was dropped, as it was not signed with the key for this queue.',
  expired: 'A job was dropped, as it had expired. If calls are waiting, check that the clocks agree.',
};

export class Intake {
  readonly #connection: Redis;
  readonly #workers: Worker[];

  /** `attend` must not reject. */
  constructor(bus: Bus, backend: Backend, slots: number, attend: (ticket: Ticket) => Promise<void>) {
    // BullMQ needs commands to wait. The bus reports a lost connection.
    const connection = bus.open({ maxRetriesPerRequest: null }).on('error', () => {});
    const options = { connection, prefix: bus.prefix, concurrency: slots, skipVersionCheck: true, runRetryDelay: 500 };
    this.#connection = connection;
    this.#workers = Array.from({ length: LANES }, (_, lane) => {
      const name = queueName(backend, lane);
      const seal = bus.seal.for('ticket', name);
      const take = async ({ data }: { data: unknown }) => {
        const note = readNote(seal, ticket, Object(data).ticket);
        if (typeof note === 'object') await attend(note);
        else bus.log('warn', REFUSALS[note], { queue: name });
      };
      const kept = { removeOnComplete: { count: 0 }, removeOnFail: { count: 0 } };
      return new Worker(name, take, { ...options, ...STALLS, ...kept }).on('error', (error) => {
        if (bus.isUp && connection.status === 'ready')
          bus.log('warn', 'queue', { cause: messageOf(error), queue: name });
      });
    });
  }

  /** Takes no more, and resolves once its jobs have ended. With `isAbrupt`, it leaves those to go round again. */
  async close(isAbrupt: boolean): Promise<void> {
    await Promise.allSettled(this.#workers.map((worker) => worker.close(isAbrupt)));
    this.#connection.disconnect();
  }
}
