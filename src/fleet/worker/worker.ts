/** A fleet's worker: takes tickets for the backends that work here, for as long as they and Redis do. */
import { once, setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Backends } from '../../backends/backends.ts';
import { removeAbandonedTempDirs } from '../../broker/files/temp-files.ts';
import { getErrorMessage, SandboxError } from '../../errors.ts';
import { createLocalRunner } from '../../runtime/runner.ts';
import { LinkMultiplexer } from '../link-multiplexer.ts';
import { type FleetBackend, sealNotice, type Ticket } from '../notices.ts';
import { RedisBus } from '../redis-bus.ts';
import type { FleetSettings } from '../settings.ts';
import { QueueConsumer, type RunCounts } from './queue-consumer.ts';
import { runSession, type WorkerContext } from './session.ts';
import { SnapshotCache } from './snapshot-cache.ts';

const HEARTBEAT_INTERVAL_MS = 1000;

export interface WorkerOptions {
  name: string;
  /** Those that it may take. */
  backends: FleetBackend[];
  /** Runs at once, for each backend. */
  slots: number;
  /** Where installed dependencies are kept. */
  state: string;
  noJail?: boolean;
}

export class FleetWorker implements AsyncDisposable {
  readonly #options: WorkerOptions;
  readonly #bus: RedisBus;
  readonly #multiplexer: LinkMultiplexer;
  readonly #backends: Backends;
  readonly #context: WorkerContext;
  readonly #snapshots = new SnapshotCache();
  readonly #stopping = new AbortController();
  /** Of each backend that has been probed, what is wrong with it. */
  readonly #problems = new Map<FleetBackend, string | undefined>();
  readonly #consumers = new Map<FleetBackend, QueueConsumer>();
  readonly #running: RunCounts = new Map();
  /** Runs, and links whose last message may not have arrived. */
  readonly #unfinished = new Set<Promise<unknown>>();
  readonly #resources = new AsyncDisposableStack();
  #isDraining = false;
  #isProbing = false;

  constructor(settings: FleetSettings, options: WorkerOptions) {
    const { name, slots, state, noJail } = options;
    this.#options = options;
    this.#bus = this.#resources.use(new RedisBus(settings)).on('change', () => this.#reconcile());
    this.#multiplexer = this.#resources.use(new LinkMultiplexer(this.#bus));
    // The server shares the whole fleet's slots among callers. A run that has come this far must not wait again.
    const poolOptions = { size: slots, staysUp: true, noJail, state, reserve: false };
    this.#backends = this.#resources.adopt(new Backends(poolOptions), (all) => all.close());
    this.#context = { name, runner: createLocalRunner(this.#backends), stopping: this.#stopping.signal };
    setMaxListeners(0, this.#stopping.signal);
  }

  /** The backends that it takes calls for. */
  get backends(): FleetBackend[] {
    const works = (backend: FleetBackend) => this.#problems.has(backend) && !this.#problems.get(backend);
    return this.#isDraining ? [] : this.#options.backends.filter(works);
  }

  async start(): Promise<void> {
    await Promise.all([this.#bus.start(), this.#probe(), removeAbandonedTempDirs()]);
    if (this.backends.length === 0) {
      const message = `This worker has no backend. ${[...this.#problems.values()].join(' ')}`;
      throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Run `sandbox doctor`.');
    }
    this.#resources.use(
      setInterval(() => {
        for (const consumer of this.#consumers.values()) consumer.checkConnection();
        this.#reconcile();
        this.#probe();
      }, HEARTBEAT_INTERVAL_MS),
    );
  }

  /** Takes no more calls, gives those under way `ms` to end, and stops the rest, which the server treats as lost. */
  async drain(ms: number): Promise<void> {
    this.#isDraining = true;
    this.#bus.log('info', 'draining');
    this.#reconcile();
    using _deadline = globalThis.setTimeout(() => this.#stopping.abort(), ms);
    // A ticket that was on its way is still attended to.
    do await Promise.all([...this.#unfinished, setTimeout(100)]);
    while (this.#unfinished.size > 0);
    this.#bus.log('info', 'stopped');
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#isDraining = true;
    this.#stopping.abort();
    this.#reconcile();
    return this.#resources.disposeAsync();
  }

  async #probe(): Promise<void> {
    if (this.#isProbing || this.#isDraining) return;
    this.#isProbing = true;
    const probe = async (backend: FleetBackend) => {
      const problem = await this.#backends.probe(backend).then(() => undefined, getErrorMessage);
      if (!this.#problems.has(backend) || !problem !== !this.#problems.get(backend))
        this.#bus.log(problem ? 'warn' : 'info', problem ? 'backend lacking' : 'backend ready', { backend, problem });
      this.#problems.set(backend, problem);
    };
    await Promise.all(this.#options.backends.map(probe));
    this.#isProbing = false;
    this.#reconcile();
  }

  /** Its queues are opened anew whenever Redis comes back or they fail, so that nothing depends on their own recovery. */
  #reconcile(): void {
    const bus = this.#bus;
    const backends = bus.isUp ? this.backends : [];
    for (const [backend, consumer] of this.#consumers)
      if ((consumer.isBroken || !backends.includes(backend)) && this.#consumers.delete(backend))
        consumer.close(!bus.isUp);
    for (const backend of backends.filter((one) => !this.#consumers.has(one)))
      this.#consumers.set(
        backend,
        new QueueConsumer(
          bus,
          backend,
          this.#options.slots,
          (ticket) => this.#track(this.#handleTicket(ticket)),
          this.#running,
        ),
      );
    const heartbeat = { id: this.#multiplexer.id, backends, slots: this.#options.slots };
    bus.publish('workers', sealNotice(bus.seal.derive('presence'), heartbeat));
  }

  async #handleTicket(ticket: Ticket): Promise<void> {
    using reservation = await this.#snapshots.reserve(ticket.digest);
    if (this.#stopping.signal.aborted) return;
    const [link, startedAt] = [this.#multiplexer.connect(ticket), performance.now()];
    this.#track(once(link.closed, 'abort'));
    try {
      const { executionId, finalMessage } = (await runSession(link, reservation, this.#context)) ?? {};
      const error =
        finalMessage?.type === 'ended'
          ? finalMessage.result.error
          : finalMessage?.type === 'failed'
            ? finalMessage.error
            : undefined;
      const ms = Math.round(performance.now() - startedAt);
      if (finalMessage)
        this.#bus.log('info', 'run', { executionId, digest: ticket.digest, code: error?.code ?? null, ms });
    } catch (error) {
      this.#bus.log('error', 'fault', { cause: getErrorMessage(error) });
      link[Symbol.dispose]();
    }
  }

  async #track(work: Promise<unknown>): Promise<void> {
    this.#unfinished.add(work);
    await work.finally(() => this.#unfinished.delete(work));
  }
}
