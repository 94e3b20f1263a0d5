/** One worker process, as the host sees it: give it a job, watch it, and kill it on the first thing out of line. */
import { getErrorMessage, SandboxError } from '../../errors.ts';
import type { Limits } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Usage } from '../backend.ts';
import { STOP_GRACE_MS, type StopCause, toStopCause } from '../function-end.ts';
import { encodeFrame, FrameReader, NO_BODY } from './frames.ts';
import { describeStartFailure, requireConfined } from './jail.ts';
import { LimitMonitor, memoryError, type Sample } from './limit-monitor.ts';
import { type MemoryUsage, openProcessStats, type ProcessStats } from './process-stats.ts';
import { type Job, type JobEnding, type Reply, type WorkerMessage, workerMessage } from './protocol.ts';
import { type JailedProcess, killJailed } from './spawn.ts';

type WorkerRequest = Exclude<WorkerMessage, { op: 'ready' | 'end' }>;
export type SendReply = (reply: Reply, body?: Buffer) => void;
export type RequestHandler = (request: WorkerRequest, body: Buffer, reply: SendReply) => void;

export interface JobOptions {
  job: Job;
  body?: Buffer;
  limits: Limits;
  /** Starts the message of a limit's error. */
  label: string;
  /** The largest body that the worker may send. */
  maxBodyBytes: number;
  signal: AbortSignal;
  /** Handles a request, or throws a `SandboxError` to stop the job. Without this, any request is a protocol error. */
  serve?: RequestHandler;
  /** Fires the function's `ctx.signal`. Returns false if the function has not taken it. */
  abortFunction?(cause: StopCause): boolean;
}

/** How the worker says that a job ended. */
export type JobResponse = { ending: JobEnding; body: Buffer; error?: undefined };
/** An `error` means that the host stopped the job, or that the worker died. */
type JobResult = JobResponse | { error: SandboxError };
export type JobReport = JobResult & { usage: Usage };

const START_TIMEOUT_MS = 30_000;
/** Memory that a worker may keep from earlier jobs, and that a later one could use without being charged. */
const MAX_RETAINED_BYTES = 96 * MB;
const MAX_UNREAD_BYTES = 64 * MB;
const NOTIFICATIONS: WorkerRequest['op'][] = ['print', 'fetch', 'pull', 'abort', 'await-stop', 'saw'];
/** A caller may cancel on a function's log line, just before the function takes its signal. This is its time for that. */
const SIGNAL_WINDOW_MS = 50;
const OUT_OF_MEMORY =
  /out of memory|is_heap_oom|\bOOM\b|invalid size error|invalid (table|array) (size|length)|bad_alloc/i;

const takeSample = (stats: ProcessStats): Sample => Object.assign(stats.memory(), { cpuMs: stats.cpuMs() });

export const protocolError = (): SandboxError =>
  new SandboxError('INTERRUPTED', 'The worker process sent an unexpected message.', 'Call again if that is safe.');

function interruptedError(what: string): SandboxError {
  return new SandboxError(
    'INTERRUPTED',
    `The worker process ${what} before the call ended.`,
    'The skill may have done part of its work. Call again if that is safe.',
  );
}

export class Worker {
  readonly spawned: JailedProcess;
  readonly exited: Promise<void>;
  /** The one skill that this worker serves, from its first job on. */
  digest: string | undefined;
  /** Whether a skill's code has run in it. */
  hasRun = false;
  isUsable = true;
  /** The memory that it held when it started, or when its last job ended. */
  privateBytes = 0;

  readonly #frames = new FrameReader();
  readonly #started = Promise.withResolvers<void>();
  #stats: ProcessStats | undefined;
  #baseline: Sample | undefined;
  #initialResidentBytes = 0;
  #current: { options: JobOptions; serve: RequestHandler; settle(result: JobResult): void } | undefined;
  #isAwaitingReply = false;

  constructor(spawned: JailedProcess) {
    this.spawned = spawned;
    spawned.socket.on('data', (chunk: Buffer) => this.#receive(chunk));
    this.exited = spawned.exited.then(() => this.#onExit());
  }

  /** Throws a plain error with what the process said, if it cannot start. */
  async ready(): Promise<void> {
    if (this.#stats) return;
    const timer = setTimeout(() => this.kill(), START_TIMEOUT_MS);
    const [, pid] = await Promise.all([this.#started.promise, this.spawned.pid]).finally(() => clearTimeout(timer));
    if (!this.isUsable || !pid) throw new Error(describeStartFailure(this.spawned));
    requireConfined(this.spawned, pid);
    this.#stats = openProcessStats(pid);
    this.#baseline = takeSample(this.#stats);
    this.#initialResidentBytes = this.#baseline.residentBytes;
    this.privateBytes = this.#baseline.privateBytes;
  }

  /**
   * Takes the reading that the next job is measured from, and says whether there was a process to read: one that was
   * killed while idle may not have been reported yet. One that has grown too large since its last job is killed.
   */
  resetBaseline(): boolean {
    try {
      this.#baseline = this.#stats && takeSample(this.#stats);
      if (this.#baseline && this.#retainsTooMuch(this.#baseline)) this.kill();
      return this.isUsable;
    } catch {
      return false;
    }
  }

  async runJob(options: JobOptions): Promise<JobReport> {
    const { job, body, limits, label, signal, maxBodyBytes } = options;
    signal.throwIfAborted();
    if (!this.#stats || !this.#baseline || !this.isUsable) throw interruptedError('died');
    const startedAt = performance.now();
    // First, so that all the rest is done while the worker wakes. No answer is read before this function waits.
    this.spawned.socket.write(encodeFrame(job, body));
    const monitor = new LimitMonitor(this.#stats, this.#baseline, startedAt, limits, label);
    const { promise, resolve } = Promise.withResolvers<JobResult>();
    const measure = (isFinal: boolean) => {
      try {
        return monitor.measure(isFinal);
      } catch {
        // It has died, and its exit says why.
        return undefined;
      }
    };
    /** Once the job is canceled or out of time, that is its verdict, whatever it goes on to do. */
    let stopping: { error: SandboxError; deadline: NodeJS.Timeout; hasFired: boolean } | undefined;
    const settle = (given: JobResult) => {
      const result = stopping ? { error: stopping.error } : given;
      clearTimeout(stopping?.deadline);
      this.#current = undefined;
      clearInterval(sampleTimer);
      signal.removeEventListener('abort', cancel);
      // A job that has passed a limit fails, even if it was quick enough to finish first.
      const error = this.isUsable && !result.error ? measure(true) : undefined;
      // A file's second use compiles all of its functions, for which a call that is near its limit has no room.
      const isNearLimit = job.type === 'run' && monitor.usage.peakMemoryBytes > limits.memory / 2;
      if (error || result.error || isNearLimit || this.#retainsTooMuch(monitor.last)) this.kill();
      this.privateBytes = monitor.last.privateBytes;
      resolve(error ? { error } : result);
    };
    const stop = (error: SandboxError) => {
      if (stopping) return;
      if (!options.abortFunction) return settle({ error });
      const hasFired = options.abortFunction(toStopCause(error));
      const deadline = setTimeout(() => settle({ error }), hasFired ? STOP_GRACE_MS : SIGNAL_WINDOW_MS);
      stopping = { error, deadline, hasFired };
    };
    const serve: RequestHandler = (request, ...rest) => {
      if (!options.serve) throw protocolError();
      if (!stopping || stopping.hasFired || request.op === 'print') return options.serve(request, ...rest);
      const { error, deadline } = stopping;
      // A function that has no signal to react to gets nothing more done.
      if (request.op !== 'await-stop') return settle({ error });
      options.serve(request, ...rest);
      clearTimeout(deadline);
      stopping = undefined;
      stop(error);
    };
    const cancel = () => stop(signal.reason);
    const sampleTimer = setInterval(() => {
      const error = measure(false);
      if (error) return settle({ error });
      const timeout = stopping ? undefined : monitor.checkTimeout();
      if (timeout) stop(timeout);
    }, this.#stats.intervalMs);

    signal.addEventListener('abort', cancel);
    this.#current = { options, settle, serve };
    this.#frames.maxBodyBytes = maxBodyBytes;
    const result = await promise;
    // What a stopped job held is really gone by the time that its caller hears of it.
    if (!this.isUsable) await this.exited;
    return { ...result, usage: monitor.usage };
  }

  /** Has it make its next isolate. */
  prepare(): void {
    if (this.isUsable) this.spawned.socket.write(encodeFrame({ type: 'prepare' } satisfies Job));
  }

  kill(): void {
    if (!this.isUsable) return;
    this.isUsable = false;
    killJailed(this.spawned);
  }

  #retainsTooMuch({ residentBytes }: MemoryUsage): boolean {
    return residentBytes > this.#initialResidentBytes + MAX_RETAINED_BYTES;
  }

  #receive(chunk: Buffer): void {
    try {
      for (const { header, body } of this.#frames.push(chunk)) if (this.isUsable) this.#dispatch(header, body);
    } catch (error) {
      const violation = `was stopped for breaking the protocol (${getErrorMessage(error).slice(0, 100)})`;
      this.#current?.settle({ error: error instanceof SandboxError ? error : interruptedError(violation) });
      this.kill();
    }
  }

  #dispatch(header: unknown, body: Buffer): void {
    const { data: message } = workerMessage.safeParse(header);
    // A worker that has asked something is blocked. One that talks on is not reading, and replies would pile up here.
    const mustWait = this.#isAwaitingReply || this.spawned.socket.writableLength > MAX_UNREAD_BYTES;
    const current = mustWait ? undefined : this.#current;
    if (message?.op === 'ready' && !this.#stats) this.#started.resolve();
    else if (!message || message.op === 'ready' || !current) throw new Error('a message is malformed or out of turn');
    else if (message.op === 'end') current.settle({ ending: message.ending, body });
    else {
      this.#isAwaitingReply = !NOTIFICATIONS.includes(message.op);
      current.serve(message, body, this.#reply);
    }
  }

  readonly #reply: SendReply = (reply, body = NO_BODY) => {
    this.#isAwaitingReply = false;
    if (this.isUsable) this.spawned.socket.write(encodeFrame(reply, body));
  };

  #onExit(): void {
    this.isUsable = false;
    this.#started.resolve();
    const options = this.#current?.options;
    // V8 aborts the whole process on some allocations that it cannot make.
    const outOfMemory = options && OUT_OF_MEMORY.test(this.spawned.stderr());
    this.#current?.settle({
      error: outOfMemory ? memoryError(options.limits, options.label) : interruptedError('died'),
    });
    this.#stats?.close();
  }
}
