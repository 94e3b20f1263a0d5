/** One run on a worker. The broker is here, so the worker makes the HTTP requests and redacts the secrets. */
import { addAbortListener } from 'node:events';
import type { Broker } from '../../broker/broker.ts';
import { EventLog } from '../../broker/event-log.ts';
import type { SandboxEvent } from '../../broker/events.ts';
import { findEdits } from '../../broker/files/edits.ts';
import { scanFiles } from '../../broker/files/scan.ts';
import type { InputListing } from '../../broker/files/transfer.ts';
import type { VirtualFs } from '../../broker/files/virtual-fs.ts';
import { guardPort } from '../../broker/own-services.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { Runner } from '../../runtime/runner.ts';
import { HOME_DIR } from '../../sandbox-paths.ts';
import type { RunnableSkill } from '../../skill/skill.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import { downloadOnWorker } from '../downloads.ts';
import { FileReceiver, sendFiles } from '../file-transfer.ts';
import type { Link } from '../link.ts';
import {
  collectWarningsAndDenials,
  type FinalMessage,
  type JobMessage,
  relayedEventSchema,
  serializeError,
  type WorkerMessage,
} from '../messages.ts';
import { RemoteHostAsker } from './host-questions.ts';
import { RemoteNestedCaller } from './nested-calls.ts';

/** Sends the server the files that a run changed, in its working directory and in a persistent HOME. */
async function sendChangedFiles(link: Link, vfs: VirtualFs, signal: AbortSignal): Promise<void> {
  const listing: InputListing = { folders: [], files: [], links: [] };
  const removed: string[] = [];
  for (const root of vfs.savedRoots) {
    const files = await scanFiles(vfs, root);
    for (const { path: relative, original } of findEdits(vfs, root, files)) {
      const [path, node] = [root === HOME_DIR ? `${HOME_DIR}/${relative}` : relative, files.get(relative)?.node];
      if (original && !(original.kind === 'file' && node?.kind === 'file')) removed.unshift(path);
      if (node?.kind === 'file') listing.files.push({ path, mode: node.mode, node });
      if (node?.kind === 'link') listing.links.push({ path, target: node.target });
      if (node?.kind === 'directory') listing.folders.push({ path, mode: node.mode });
    }
  }
  link.send({ type: 'changes', removed } satisfies WorkerMessage);
  await sendFiles(link, vfs, listing, signal);
}

export class WorkerRun implements AsyncDisposable {
  readonly eventLog: EventLog;
  readonly nestedCalls: RemoteNestedCaller;
  readonly hosts: RemoteHostAsker;
  readonly receiver: FileReceiver;
  readonly inputs: { input?: Buffer; stdin?: Buffer } = {};
  /** Resolved by the server's `start`, which is sent after the start is recorded and any approval is consumed. */
  readonly startPermitted = Promise.withResolvers<void>();
  readonly #link: Link;
  readonly #runner: Runner;
  readonly #job: JobMessage;
  readonly #skill: RunnableSkill;
  readonly #policy: EffectivePolicy;
  readonly #broker: Broker;
  readonly #resources = new AsyncDisposableStack();
  #pause: Disposable | undefined;

  /** Throws if one of the call's secrets has no value on this worker. */
  constructor(link: Link, runner: Runner, job: JobMessage, snapshot: Snapshot) {
    this.#link = link;
    this.#runner = runner;
    this.#job = job;
    this.#skill = { digest: snapshot.digest, snapshot, location: job.location, name: job.name, sources: job.sources };
    this.#policy = { ...job.policy, secrets: new Map(job.secrets) };
    this.eventLog = new EventLog(job.executionId, (event) => this.#relay(event));
    this.nestedCalls = new RemoteNestedCaller(link, this.eventLog, job.lane);
    this.hosts = new RemoteHostAsker(link);
    const tap = (stream: 'stdout' | 'stderr', bytes: Uint8Array) =>
      this.#send({ type: 'output', stream }, Buffer.from(bytes));
    this.#broker = this.#resources.use(
      runner.openBroker(this.#skill, this.#policy, this.eventLog, { tap }, this.nestedCalls, { hosts: this.hosts }),
    );
    for (const { port, addresses } of job.listeners) this.#resources.use(guardPort(port, addresses));
    for (const root of job.persistentRoots) this.#broker.files.persistentRoots.add(root);
    this.receiver = new FileReceiver(this.#broker.files, 'inputs');
  }

  /** Runs the skill, and returns the final message for the server. */
  async execute(signal: AbortSignal): Promise<FinalMessage> {
    const [skill, policy, broker, { eventLog }] = [this.#skill, this.#policy, this.#broker, this];
    const { caller, choice, program, form, args, inputAsArgument, rawResult } = this.#job;
    const { input, stdin = input ?? Buffer.alloc(0) } = this.inputs;

    const spec = { ...program, skill, policy, signal, caller, inferred: this.#job.inferred };
    const prepared = await this.#runner.prepare(choice, spec, eventLog);
    await downloadOnWorker(prepared, spec, this.#job.approvedDownloads, eventLog);
    const onStart = async () => {
      signal.throwIfAborted();
      using _cancel = addAbortListener(signal, () => this.startPermitted.reject(signal.reason));
      this.#send({ type: 'ready' });
      await this.startPermitted.promise;
    };
    const invocation = { form, args, inputAsArgument, input, stdin };
    const outcome = await prepared.run({ spec, broker, invocation, onStart, rawResult });
    const { result, isStopped, usage, exitCode, discardedFiles } = outcome;
    // A run that exceeded a limit also returns its files, because the server holds them for the user.
    if (!(isStopped && signal.aborted)) await sendChangedFiles(this.#link, broker.files, signal);

    const { redact } = eventLog;
    return {
      type: 'ended',
      result: {
        data: redact(result.data),
        error: result.error && serializeError(result.error, redact),
        skillCode: redact(result.skillCode),
      },
      ...{ isStopped, usage, exitCode, discardedFiles },
      truncated: (['stdout', 'stderr'] as const).filter((stream) => broker[stream].isTruncated),
      ...collectWarningsAndDenials(eventLog),
    };
  }

  /** Follows the call's clock on the server, which also knows when a nested call on another worker waits. */
  setPaused(isPaused: boolean): void {
    this.#pause?.[Symbol.dispose]();
    this.#pause = isPaused ? this.#broker.clock.pause() : undefined;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#resources.disposeAsync();
  }

  /** The event is already redacted. Log events are not relayed, because the server derives them from the output. */
  #relay(fullEvent: SandboxEvent): void {
    const { data: event } = relayedEventSchema.safeParse(fullEvent);
    if (event) this.#send({ type: 'event', event });
  }

  #send(message: WorkerMessage, body?: Buffer): void {
    this.#link.send(message, body);
  }
}
