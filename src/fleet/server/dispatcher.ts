/**
 * Queues tickets in Redis, and gives each run to the first worker that claims its ticket. Open tickets are tracked in
 * memory, so write access to Redis is not enough to make a call run twice.
 *
 * A ticket is queued only once the fleet has a free slot. Until then the call waits here, where callers are served
 * fairly, because the Redis queue is first come, first served.
 */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Queue } from 'bullmq';
import type { SandboxBackendName } from '../../backend-names.ts';
import { getErrorMessage } from '../../errors.ts';
import { DEFAULT_CALLER, FairSemaphore } from '../../fair-semaphore.ts';
import { noWorkerError, queueUnavailableError, unclaimedError } from '../errors.ts';
import { type Claim, LinkMultiplexer } from '../link-multiplexer.ts';
import { encryptNotice, NOTICE_TTL_MS, queueName } from '../notices.ts';
import type { RedisBus } from '../redis-bus.ts';
import { WorkerRegistry } from './worker-registry.ts';

const CHECK_INTERVAL_MS = 1000;
/** Long enough for a worker to be restarted. */
const MAX_CHECKS_WITHOUT_WORKER = 10;
/** A ticket is queued again if Redis has lost it, by a restart or by evicting one of BullMQ's keys. */
const CHECKS_BETWEEN_ENQUEUES = 5;

export interface DispatchRequest {
  backend: SandboxBackendName;
  lane: number;
  digest: string;
  caller?: string;
}

/** One queue in Redis, and the fleet's slots for it. */
interface Lane {
  backend: SandboxBackendName;
  queue: Queue<{ ticket: string }>;
  slots: FairSemaphore;
  running: Set<Claim>;
}

/** BullMQ ignores a job whose id still has data, even if the list that it waited in has been evicted. */
async function removeIfUnlisted(queue: Queue, id: string): Promise<void> {
  if ((await queue.getJobState(id)) === 'unknown') await queue.remove(id);
}

export class Dispatcher implements AsyncDisposable {
  readonly workers: WorkerRegistry;
  readonly #bus: RedisBus;
  readonly #multiplexer: LinkMultiplexer;
  readonly #lanes = new Map<string, Lane>();
  readonly #waiting = new Map<string, PromiseWithResolvers<Claim>>();

  constructor(bus: RedisBus) {
    this.#bus = bus;
    this.workers = new WorkerRegistry(bus, () => {
      for (const lane of this.#lanes.values()) this.#resize(lane);
    });
    this.#multiplexer = new LinkMultiplexer(bus, (id, claim) => {
      this.#waiting.get(id)?.resolve(claim);
      return this.#waiting.delete(id);
    });
    bus.on('change', () => {
      for (const id of bus.isUp ? [] : this.#waiting.keys()) this.#withdraw(id, queueUnavailableError());
    });
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  requireRedis(): void {
    if (!this.#bus.isUp) throw queueUnavailableError();
  }

  async requireWorker(backend: SandboxBackendName, signal: AbortSignal): Promise<void> {
    for (let tenths = 0; this.workers.count(backend) === 0; tenths++) {
      if (tenths === 10 * MAX_CHECKS_WITHOUT_WORKER) throw noWorkerError(backend);
      await setTimeout(CHECK_INTERVAL_MS / 10);
      signal.throwIfAborted();
      this.requireRedis();
    }
  }

  /** Resolves with a worker's claim, to dispose of after the run. If it rejects, no worker has or will get the call. */
  async offer(request: DispatchRequest, signal: AbortSignal): Promise<Claim & Disposable> {
    const { backend, lane: depth, digest, caller = DEFAULT_CALLER } = request;
    signal.throwIfAborted();
    this.requireRedis();
    const [id, lane, claim] = [randomUUID(), this.#getLane(backend, depth), Promise.withResolvers<Claim>()];
    const { queue, slots, running } = lane;
    const withdrawn = new AbortController();
    claim.promise.catch((reason) => withdrawn.abort(reason));
    this.#waiting.set(id, claim);

    let [checks, checksWithoutWorker] = [0, 0];
    let restore: (() => void) | undefined;
    using _cancel = addAbortListener(signal, () => this.#withdraw(id, signal.reason));
    using _checks = setInterval(() => {
      checksWithoutWorker = this.workers.count(backend) === 0 ? checksWithoutWorker + 1 : 0;
      if (checksWithoutWorker >= MAX_CHECKS_WITHOUT_WORKER) this.#withdraw(id, noWorkerError(backend));
      else if (++checks * CHECK_INTERVAL_MS >= NOTICE_TTL_MS) this.#withdraw(id, unclaimedError());
      else if (checks % CHECKS_BETWEEN_ENQUEUES === 0) restore?.();
    }, CHECK_INTERVAL_MS);

    using resources = new DisposableStack();
    resources.use(await slots.acquire(caller, withdrawn.signal));
    if (!this.#waiting.has(id)) await claim.promise;
    const key = this.#bus.key.derive('ticket', queue.name);
    const ticket = encryptNotice(key, { id, server: this.#multiplexer.id, digest });
    // Tickets can still queue up if two servers share the workers. Prioritize the caller that holds the fewest slots.
    const priority = slots.heldBy(caller) - 1;
    const options = { jobId: id, priority, removeOnComplete: true, removeOnFail: true };
    const enqueue = async () => this.#waiting.has(id) && queue.add('run', { ticket }, options);
    const giveUp = (error: unknown) =>
      this.#withdraw(id, queueUnavailableError(getErrorMessage(error).split(/[.\n]/)[0]));
    restore = () => removeIfUnlisted(queue, id).then(enqueue).catch(giveUp);
    enqueue().catch(giveUp);

    const claimed = await claim.promise.catch((error) => {
      // If the removal fails, the server rejects any later claim of the ticket.
      queue.remove(id).catch(() => {});
      throw error;
    });
    running.add(claimed);
    resources.defer(() => {
      running.delete(claimed);
      this.#resize(lane);
    });
    const claimResources = resources.move();
    return { ...claimed, [Symbol.dispose]: () => claimResources.dispose() };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#multiplexer[Symbol.dispose]();
    await Promise.allSettled(this.#lanes.values().map(({ queue }) => queue.close()));
  }

  #withdraw(id: string, reason: unknown): void {
    this.#waiting.get(id)?.reject(reason);
    this.#waiting.delete(id);
  }

  #getLane(backend: SandboxBackendName, depth: number): Lane {
    const name = queueName(backend, depth);
    const existing = this.#lanes.get(name);
    if (existing) return existing;
    const { commands: connection, prefix } = this.#bus;
    // BullMQ checks the Redis version once, and never recovers if the connection drops at that moment.
    const options = { connection, prefix, skipVersionCheck: true, streams: { events: { maxLen: 100 } } };
    // The bus already logs connection errors.
    const queue = new Queue<{ ticket: string }>(name, options).on('error', () => {});
    const lane = { backend, queue, slots: new FairSemaphore(1), running: new Set<Claim>() };
    this.#lanes.set(name, lane);
    this.#resize(lane);
    return lane;
  }

  /** Runs on draining or lost workers do not use the others' slots. One slot is left for a worker not yet seen. */
  #resize({ backend, slots, running }: Lane): void {
    const workers = this.workers.slots(backend);
    const total = workers.values().reduce((sum, count) => sum + count, 0);
    const onUnlistedWorkers = [...running].filter(({ workerId }) => !workers.has(workerId)).length;
    slots.resize(Math.max(1, total) + onUnlistedWorkers);
  }
}
