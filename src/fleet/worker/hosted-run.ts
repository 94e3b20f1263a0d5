/** One run on a worker. It has the broker, so requests leave from here, and secrets are taken out of what it reports. */
import { addAbortListener } from 'node:events';
import type { Broker } from '../../broker/broker.ts';
import type { SandboxEvent } from '../../broker/events.ts';
import { Journal } from '../../broker/journal.ts';
import { guardPort } from '../../broker/own-services.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { Runner } from '../../runtime/runner.ts';
import type { Runnable } from '../../skill/skill.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import { FileReceiver } from '../files.ts';
import type { Link } from '../link.ts';
import { type FromWorker, type Job, journaledIn, relayedEvent, toFailure } from '../messages.ts';
import { RemoteDelegate } from './nested.ts';
import { returnFiles } from './returns.ts';

export class HostedRun implements AsyncDisposable {
  readonly journal: Journal;
  readonly nested: RemoteDelegate;
  readonly receiver: FileReceiver;
  readonly given: { input?: Buffer; stdin?: Buffer } = {};
  /** Resolved by the server's `start`, which it sends once it has recorded the start and spent any approval. */
  readonly startPermitted = Promise.withResolvers<void>();
  readonly #link: Link;
  readonly #runner: Runner;
  readonly #job: Job;
  readonly #skill: Runnable;
  readonly #policy: EffectivePolicy;
  readonly #broker: Broker;
  readonly #owned = new AsyncDisposableStack();

  /** Throws if a secret has no value here. */
  constructor(link: Link, runner: Runner, job: Job, snapshot: Snapshot) {
    this.#link = link;
    this.#runner = runner;
    this.#job = job;
    this.#skill = { digest: snapshot.digest, snapshot, location: job.location };
    this.#policy = { ...job.policy, secrets: new Map(job.secrets) };
    this.journal = new Journal(job.executionId, (event) => this.#relay(event));
    this.nested = new RemoteDelegate(link, this.journal, job.lane);
    const tap = (stream: 'stdout' | 'stderr', bytes: Uint8Array) =>
      this.#send({ type: 'output', stream }, Buffer.from(bytes));
    this.#broker = this.#owned.use(runner.openBroker(this.#skill, this.#policy, this.journal, { tap }, this.nested));
    for (const { port, addresses } of job.listeners) this.#owned.use(guardPort(port, addresses));
    for (const root of job.kept) this.#broker.files.kept.add(root);
    this.receiver = new FileReceiver(this.#broker.files, 'inputs');
  }

  /** Returns the last message of the run. */
  async perform(signal: AbortSignal): Promise<FromWorker> {
    const [skill, policy, broker, { journal }] = [this.#skill, this.#policy, this.#broker, this];
    const { caller, choice, program, form, args, inputAsArgument, rawResult } = this.#job;
    const { input, stdin = input ?? Buffer.alloc(0) } = this.given;

    const step = await this.#runner.plan(choice, { skill, script: program.script, policy, journal, signal, caller });
    // The server has had a yes to every package that the skill declares, where the policy asks for one.
    if (step.downloads.length > 0) await step.download();
    const onStart = async () => {
      signal.throwIfAborted();
      using _cancel = addAbortListener(signal, () => this.startPermitted.reject(signal.reason));
      this.#send({ type: 'ready' });
      await this.startPermitted.promise;
    };
    const invocation = { form, args, inputAsArgument, rawResult, input, stdin };
    const outcome = await step.run({ skill, policy, broker, signal, caller, onStart, ...program, ...invocation });
    const { result, isStopped, usage, exitCode } = outcome;
    // The files of a run that met a limit are held, so they go back too.
    if (!(isStopped && signal.aborted)) await returnFiles(this.#link, broker.files, signal);

    const { redact } = journal;
    return {
      type: 'ended',
      result: {
        data: redact(result.data),
        error: result.error && toFailure(result.error, redact),
        skillCode: redact(result.skillCode),
      },
      ...{ isStopped, usage, exitCode },
      cut: (['stdout', 'stderr'] as const).filter((stream) => broker[stream].isCut),
      ...journaledIn(journal),
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#owned.disposeAsync();
  }

  /** The journal has redacted it. The server makes the events of logs itself, from the output. */
  #relay(whole: SandboxEvent): void {
    const { data: event } = relayedEvent.safeParse(whole);
    if (event) this.#send({ type: 'event', event });
  }

  #send(message: FromWorker, body?: Buffer): void {
    this.#link.send(message, body);
  }
}
