/** One run on a worker. It has the broker, so requests leave from here, and secrets are taken out of what it reports. */
import { addAbortListener } from 'node:events';
import type { Broker } from '../../broker/broker.ts';
import { EventLog } from '../../broker/event-log.ts';
import type { SandboxEvent } from '../../broker/events.ts';
import { guardPort } from '../../broker/own-services.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { Runner } from '../../runtime/runner.ts';
import type { RunnableSkill } from '../../skill/skill.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import { FileReceiver } from '../file-transfer.ts';
import type { Link } from '../link.ts';
import {
  collectWarningsAndDenials,
  type JobMessage,
  relayedEventSchema,
  serializeError,
  type WorkerMessage,
} from '../messages.ts';
import { sendChangedFiles } from './changed-files.ts';
import { RemoteDelegate } from './nested-calls.ts';

export class WorkerRun implements AsyncDisposable {
  readonly journal: EventLog;
  readonly nestedCalls: RemoteDelegate;
  readonly receiver: FileReceiver;
  readonly inputs: { input?: Buffer; stdin?: Buffer } = {};
  /** Resolved by the server's `start`, which it sends once it has recorded the start and spent any approval. */
  readonly startPermitted = Promise.withResolvers<void>();
  readonly #link: Link;
  readonly #runner: Runner;
  readonly #job: JobMessage;
  readonly #skill: RunnableSkill;
  readonly #policy: EffectivePolicy;
  readonly #broker: Broker;
  readonly #resources = new AsyncDisposableStack();

  /** Throws if a secret has no value here. */
  constructor(link: Link, runner: Runner, job: JobMessage, snapshot: Snapshot) {
    this.#link = link;
    this.#runner = runner;
    this.#job = job;
    this.#skill = { digest: snapshot.digest, snapshot, location: job.location };
    this.#policy = { ...job.policy, secrets: new Map(job.secrets) };
    this.journal = new EventLog(job.executionId, (event) => this.#relay(event));
    this.nestedCalls = new RemoteDelegate(link, this.journal, job.lane);
    const tap = (stream: 'stdout' | 'stderr', bytes: Uint8Array) =>
      this.#send({ type: 'output', stream }, Buffer.from(bytes));
    this.#broker = this.#resources.use(
      runner.openBroker(this.#skill, this.#policy, this.journal, { tap }, this.nestedCalls),
    );
    for (const { port, addresses } of job.listeners) this.#resources.use(guardPort(port, addresses));
    for (const root of job.kept) this.#broker.files.persistentRoots.add(root);
    this.receiver = new FileReceiver(this.#broker.files, 'inputs');
  }

  /** Returns the last message of the run. */
  async execute(signal: AbortSignal): Promise<WorkerMessage> {
    const [skill, policy, broker, { journal }] = [this.#skill, this.#policy, this.#broker, this];
    const { caller, choice, program, form, args, inputAsArgument, rawResult } = this.#job;
    const { input, stdin = input ?? Buffer.alloc(0) } = this.inputs;

    const spec = { ...program, skill, policy, signal, caller };
    const prepared = await this.#runner.prepare(choice, spec, journal);
    // The server has had a yes to every package that the skill declares, where the policy asks for one.
    if (prepared.downloads.length > 0) await prepared.download();
    const onStart = async () => {
      signal.throwIfAborted();
      using _cancel = addAbortListener(signal, () => this.startPermitted.reject(signal.reason));
      this.#send({ type: 'ready' });
      await this.startPermitted.promise;
    };
    const invocation = { form, args, inputAsArgument, input, stdin };
    const outcome = await prepared.run({ spec, broker, invocation, onStart, rawResult });
    const { result, isStopped, usage, exitCode } = outcome;
    // The files of a run that met a limit are held, so they go back too.
    if (!(isStopped && signal.aborted)) await sendChangedFiles(this.#link, broker.files, signal);

    const { redact } = journal;
    return {
      type: 'ended',
      result: {
        data: redact(result.data),
        error: result.error && serializeError(result.error, redact),
        skillCode: redact(result.skillCode),
      },
      ...{ isStopped, usage, exitCode },
      cut: (['stdout', 'stderr'] as const).filter((stream) => broker[stream].isTruncated),
      ...collectWarningsAndDenials(journal),
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#resources.disposeAsync();
  }

  /** The journal has redacted it. The server makes the events of logs itself, from the output. */
  #relay(fullEvent: SandboxEvent): void {
    const { data: event } = relayedEventSchema.safeParse(fullEvent);
    if (event) this.#send({ type: 'event', event });
  }

  #send(message: WorkerMessage, body?: Buffer): void {
    this.#link.send(message, body);
  }
}
