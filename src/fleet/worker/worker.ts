/** A fleet's worker: takes tickets for the backends that work here, for as long as they and Redis do. */
import { once, setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Backends } from '../../backends/backends.ts';
import { sweepAbandoned } from '../../broker/files/store.ts';
import { messageOf, SandboxError } from '../../errors.ts';
import { createLocalRunner } from '../../runtime/runner.ts';
import { Bus } from '../bus.ts';
import { type Backend, type Ticket, writeNote } from '../notes.ts';
import type { FleetSettings } from '../settings.ts';
import { Switchboard } from '../switchboard.ts';
import { type Probe, probesOf } from './abilities.ts';
import { attend, type Post } from './attend.ts';
import { Intake, type Running } from './intake.ts';
import { Snapshots } from './snapshots.ts';

const ROUND_MS = 1000;

export interface WorkerOptions {
  name: string;
  /** Those that it may take. */
  backends: Backend[];
  /** Runs at once, for each backend. */
  slots: number;
  /** Where installed dependencies are kept. */
  state: string;
  noJail?: boolean;
}

export class FleetWorker implements AsyncDisposable {
  readonly #options: WorkerOptions;
  readonly #bus: Bus;
  readonly #switchboard: Switchboard;
  readonly #backends: Backends;
  readonly #probes: Record<Backend, Probe>;
  readonly #post: Post;
  readonly #snapshots = new Snapshots();
  readonly #stopping = new AbortController();
  /** Of each backend that has been probed, what is wrong with it. */
  readonly #problems = new Map<Backend, string | undefined>();
  readonly #intakes = new Map<Backend, Intake>();
  readonly #running: Running = new Map();
  /** Runs, and links whose last message may not have arrived. */
  readonly #unfinished = new Set<Promise<unknown>>();
  readonly #owned = new AsyncDisposableStack();
  #isDraining = false;
  #isProbing = false;

  constructor(settings: FleetSettings, options: WorkerOptions) {
    const { name, slots, state, noJail } = options;
    this.#options = options;
    this.#bus = this.#owned.use(new Bus(settings)).on('change', () => this.#adjust());
    this.#switchboard = this.#owned.use(new Switchboard(this.#bus));
    // The server shares the whole fleet's slots among callers. A run that has come this far must not wait again.
    const pooling = { size: slots, staysUp: true, noJail, state, reserve: false };
    this.#backends = this.#owned.adopt(new Backends(pooling), (all) => all.close());
    this.#probes = probesOf(this.#backends);
    this.#post = { name, runner: createLocalRunner(this.#backends), stopping: this.#stopping.signal };
    setMaxListeners(0, this.#stopping.signal);
  }

  /** The backends that it takes calls for. */
  get backends(): Backend[] {
    const works = (backend: Backend) => this.#problems.has(backend) && !this.#problems.get(backend);
    return this.#isDraining ? [] : this.#options.backends.filter(works);
  }

  async start(): Promise<void> {
    await Promise.all([this.#bus.start(), this.#probe(), sweepAbandoned()]);
    if (this.backends.length === 0) {
      const message = `This worker has no backend. ${[...this.#problems.values()].join(' ')}`;
      throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Run `sandbox doctor`.');
    }
    this.#owned.use(
      setInterval(() => {
        for (const intake of this.#intakes.values()) intake.check();
        this.#adjust();
        this.#probe();
      }, ROUND_MS),
    );
  }

  /** Takes no more calls, gives those under way `ms` to end, and stops the rest, which the server treats as lost. */
  async drain(ms: number): Promise<void> {
    this.#isDraining = true;
    this.#bus.log('info', 'draining');
    this.#adjust();
    using _deadline = globalThis.setTimeout(() => this.#stopping.abort(), ms);
    // A ticket that was on its way is still attended to.
    do await Promise.all([...this.#unfinished, setTimeout(100)]);
    while (this.#unfinished.size > 0);
    this.#bus.log('info', 'stopped');
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#isDraining = true;
    this.#stopping.abort();
    this.#adjust();
    return this.#owned.disposeAsync();
  }

  async #probe(): Promise<void> {
    if (this.#isProbing || this.#isDraining) return;
    this.#isProbing = true;
    const probe = async (backend: Backend) => {
      const problem = await this.#probes[backend]();
      if (!this.#problems.has(backend) || !problem !== !this.#problems.get(backend))
        this.#bus.log(problem ? 'warn' : 'info', problem ? 'backend lacking' : 'backend ready', { backend, problem });
      this.#problems.set(backend, problem);
    };
    await Promise.all(this.#options.backends.map(probe));
    this.#isProbing = false;
    this.#adjust();
  }

  /** Its queues are opened anew whenever Redis comes back or they fail, so that nothing depends on their own recovery. */
  #adjust(): void {
    const bus = this.#bus;
    const backends = bus.isUp ? this.backends : [];
    for (const [backend, intake] of this.#intakes)
      if ((intake.isBroken || !backends.includes(backend)) && this.#intakes.delete(backend)) intake.close(!bus.isUp);
    for (const backend of backends.filter((one) => !this.#intakes.has(one)))
      this.#intakes.set(
        backend,
        new Intake(bus, backend, this.#options.slots, (ticket) => this.#track(this.#attend(ticket)), this.#running),
      );
    const presence = { id: this.#switchboard.id, backends, slots: this.#options.slots };
    bus.publish('workers', writeNote(bus.seal.for('presence'), presence));
  }

  async #attend(ticket: Ticket): Promise<void> {
    using skill = await this.#snapshots.reserve(ticket.digest);
    if (this.#stopping.signal.aborted) return;
    const [link, begunAt] = [this.#switchboard.call(ticket), performance.now()];
    this.#track(once(link.over, 'abort'));
    try {
      const { executionId, last } = (await attend(link, skill, this.#post)) ?? {};
      const error = last?.type === 'ended' ? last.result.error : last?.type === 'failed' ? last.error : undefined;
      const ms = Math.round(performance.now() - begunAt);
      if (last) this.#bus.log('info', 'run', { executionId, digest: ticket.digest, code: error?.code ?? null, ms });
    } catch (error) {
      this.#bus.log('error', 'fault', { cause: messageOf(error) });
      link[Symbol.dispose]();
    }
  }

  async #track(work: Promise<unknown>): Promise<void> {
    this.#unfinished.add(work);
    await work.finally(() => this.#unfinished.delete(work));
  }
}
