/** A fleet worker. It consumes tickets for each backend that works on this machine, while Redis is up. */
import { once, setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { SandboxBackendName } from '../../backend-names.ts';
import { Backends } from '../../backends/backends.ts';
import { removeAbandonedTempDirs } from '../../broker/files/temp-files.ts';
import { getErrorMessage, SandboxError } from '../../errors.ts';
import { createLocalRunner } from '../../runtime/runner.ts';
import { LinkMultiplexer } from '../link-multiplexer.ts';
import { getFinalError } from '../messages.ts';
import { encryptNotice, type Ticket } from '../notices.ts';
import { RedisBus } from '../redis-bus.ts';
import type { FleetSettings } from '../settings.ts';
import { QueueConsumer, type RunCounts } from './queue-consumer.ts';
import { runSession, type WorkerContext } from './session.ts';
import { SnapshotCache } from './snapshot-cache.ts';

const HEARTBEAT_INTERVAL_MS = 1000;

/** Includes the fix, because a worker that cannot start may be in a container that nobody can run `doctor` in. */
const describeProblem = (error: unknown) =>
  error instanceof SandboxError ? `${error.message} ${error.hint}` : getErrorMessage(error);

export interface WorkerOptions {
  name: string;
  /** The backends that this worker may use. */
  backends: SandboxBackendName[];
  /** The maximum number of concurrent runs for each backend. */
  slots: number;
  /** The state folder, where installed dependencies are cached. */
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
  /** For each backend that has been probed, why it is unusable, or undefined if it works. */
  readonly #problems = new Map<SandboxBackendName, string | undefined>();
  readonly #consumers = new Map<SandboxBackendName, QueueConsumer>();
  readonly #running: RunCounts = new Map();
  /** Active runs, and links whose final message may not have reached the server yet. */
  readonly #unfinished = new Set<Promise<unknown>>();
  readonly #resources = new AsyncDisposableStack();
  #isDraining = false;
  #isProbing = false;

  constructor(settings: FleetSettings, options: WorkerOptions) {
    const { name, slots, state, noJail } = options;
    this.#options = options;
    this.#bus = this.#resources.use(new RedisBus(settings)).on('change', () => this.#reconcile());
    this.#multiplexer = this.#resources.use(new LinkMultiplexer(this.#bus));
    // The server already shares the fleet's slots fairly among callers, so the pools here reserve none.
    const poolOptions = { size: slots, isLongLived: true, noJail, state, reserve: false };
    this.#backends = this.#resources.adopt(new Backends(poolOptions), (all) => all.close());
    this.#context = { name, runner: createLocalRunner(this.#backends), stopping: this.#stopping.signal };
    setMaxListeners(0, this.#stopping.signal);
  }

  /** The backends that this worker currently takes calls for. */
  get backends(): SandboxBackendName[] {
    const works = (backend: SandboxBackendName) => this.#problems.has(backend) && !this.#problems.get(backend);
    return this.#isDraining ? [] : this.#options.backends.filter(works);
  }

  async start(): Promise<void> {
    // On a busy machine, a probe can block for so long that Redis's refusal would be taken for an outage.
    await this.#bus.start();
    await Promise.all([this.#probe(), removeAbandonedTempDirs()]);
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

  /** Stops taking calls, waits up to `ms` for active runs, and then stops them. The server treats those as lost. */
  async drain(ms: number): Promise<void> {
    this.#isDraining = true;
    this.#bus.log('info', 'draining');
    this.#reconcile();
    using _deadline = globalThis.setTimeout(() => this.#stopping.abort(), ms);
    // The short wait lets a ticket that was already in transit be handled too.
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
    const probe = async (backend: SandboxBackendName) => {
      const problem = await this.#backends.probe(backend).then(() => undefined, describeProblem);
      if (!this.#problems.has(backend) || !problem !== !this.#problems.get(backend))
        this.#bus.log(problem ? 'warn' : 'info', problem ? 'backend lacking' : 'backend ready', { backend, problem });
      this.#problems.set(backend, problem);
    };
    await Promise.all(this.#options.backends.map(probe));
    this.#isProbing = false;
    this.#reconcile();
  }

  /** Starts and stops consumers, and sends a heartbeat. A failed consumer is replaced, not left to recover. */
  #reconcile(): void {
    const bus = this.#bus;
    const backends = bus.isUp ? this.backends : [];
    for (const [backend, consumer] of this.#consumers)
      if ((consumer.isBroken || !backends.includes(backend)) && this.#consumers.delete(backend))
        consumer.close(!bus.isUp);
    const { slots } = this.#options;
    const onTicket = (ticket: Ticket) => this.#track(this.#handleTicket(ticket));
    for (const backend of backends)
      if (!this.#consumers.has(backend))
        this.#consumers.set(backend, new QueueConsumer(bus, backend, slots, onTicket, this.#running));
    const heartbeat = { id: this.#multiplexer.id, backends, slots };
    bus.publish('workers', encryptNotice(bus.key.derive('presence'), heartbeat));
  }

  async #handleTicket(ticket: Ticket): Promise<void> {
    using reservation = await this.#snapshots.reserve(ticket.digest);
    if (this.#stopping.signal.aborted) return;
    const [link, startedAt] = [this.#multiplexer.connect(ticket), performance.now()];
    this.#track(once(link.closed, 'abort'));
    try {
      const session = await runSession(link, reservation, this.#context);
      if (!session) return;
      const [{ executionId, finalMessage }, ms] = [session, Math.round(performance.now() - startedAt)];
      const code = getFinalError(finalMessage)?.code ?? null;
      this.#bus.log('info', 'run', { executionId, digest: ticket.digest, code, ms });
    } catch (error) {
      this.#bus.log('error', 'internal error in a run', { cause: getErrorMessage(error) });
      link[Symbol.dispose]();
    }
  }

  async #track(work: Promise<unknown>): Promise<void> {
    this.#unfinished.add(work);
    await work.finally(() => this.#unfinished.delete(work));
  }
}
