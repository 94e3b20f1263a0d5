/** The host's handle on one worker process. It runs jobs, enforces their limits, and kills a worker that misbehaves. */
import { CallClock } from '../../broker/clock.ts';
import { getErrorMessage, SandboxError, tryOrUndefined } from '../../errors.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Usage } from '../backend.ts';
import { STOP_GRACE_MS, type StopCause, toStopCause } from '../function-end.ts';
import { encodeFrame, FrameReader, NO_BODY } from './frames.ts';
import { describeStartFailure, requireConfined } from './jail.ts';
import { LimitMonitor, memoryError, type Sample } from './limit-monitor.ts';
import { type MemoryUsage, openProcessStats, type ProcessStats } from './process-stats.ts';
import { type Job, type JobOutcome, type Reply, type WorkerMessage, workerMessage } from './protocol.ts';
import type { JailedProcess } from './spawn.ts';

type WorkerRequest = Exclude<WorkerMessage, { op: 'ready' | 'end' }>;
export type SendReply = (reply: Reply, body?: Buffer) => void;
export type RequestHandler = (request: WorkerRequest, body: Buffer, reply: SendReply) => void;

export interface JobOptions {
  job: Job;
  body?: Buffer;
  limits: Limits;
  /** The clock for `limits.timeout`. By default, one that is never paused. */
  clock?: CallClock;
  /** The subject of a limit error's message, such as "The skill". */
  label: string;
  /** The largest body that the worker may send. */
  maxBodyBytes: number;
  signal: AbortSignal;
  /** Handles a request, or throws a `SandboxError` to stop the job. Without this, any request is a protocol error. */
  serve?: RequestHandler;
  /** Aborts the function's `ctx.signal`. Returns false if the function has not read it. */
  abortFunction?(cause: StopCause): boolean;
}

/** How the worker says that a job ended. */
export type JobResponse = { outcome: JobOutcome; body: Buffer; error?: undefined };
/** An `error` means that the host stopped the job, or that the worker died. */
type JobResult = JobResponse | { error: SandboxError };
export type JobReport = JobResult & { usage: Usage };

const START_TIMEOUT_MS = 30_000;
/** The most memory that a worker may keep from earlier jobs, since a later job could use it without being charged. */
const MAX_RETAINED_BYTES = 96 * MB;
/** What the kernel holds for a worker, mostly in page tables. */
const KERNEL_BYTES = MB;
const MAX_UNREAD_BYTES = 64 * MB;
const NOTIFICATIONS: WorkerRequest['op'][] = ['print', 'fetch', 'pull', 'abort', 'await-stop', 'observed'];
/** How long a stopped function may take to read `ctx.signal`. A caller may cancel on a log line printed just before. */
const SIGNAL_WINDOW_MS = 50;
const OUT_OF_MEMORY =
  /out of memory|is_heap_oom|\bOOM\b|invalid size error|invalid (table|array) (size|length)|bad_alloc/i;

const takeSample = (stats: ProcessStats): Sample => Object.assign(stats.memory(), { cpuMs: stats.cpuMs() });

export const protocolError = (): SandboxError =>
  new SandboxError('INTERRUPTED', 'The worker process sent an unexpected message.', 'Call again if that is safe.');

function interruptedError(cause: string): SandboxError {
  return new SandboxError(
    'INTERRUPTED',
    `The worker process ${cause} before the call ended.`,
    'The skill may have done part of its work. Call again if that is safe.',
  );
}

export class Worker {
  readonly spawned: JailedProcess;
  readonly exited: Promise<void>;
  /** The digest of the only skill that this worker serves. It is set by the first job. */
  digest: string | undefined;
  /** Whether the process has reported that it is ready. */
  hasStarted = false;
  /** Whether the worker has run any of the skill's code. */
  hasRun = false;
  isUsable = true;
  /** Whether the process ended by itself, and not for lack of memory. */
  hasCrashed = false;

  readonly #frames = new FrameReader();
  readonly #started = Promise.withResolvers<void>();
  #stats: ProcessStats | undefined;
  #baseline: Sample | undefined;
  #initialResidentBytes = 0;
  /** When the worker started, or when its last job ended. */
  #privateBytes = 0;
  /** The part of that which is still shared with a zygote. */
  #sharedBytes = 0;
  #estimates = 0;
  #current: { options: JobOptions; serve: RequestHandler; settle(result: JobResult): void } | undefined;
  #isAwaitingReply = false;

  constructor(spawned: JailedProcess) {
    this.spawned = spawned;
    spawned.socket.on('data', (chunk: Buffer) => this.#receive(chunk));
    this.exited = spawned.exited.then(() => this.#onExit());
  }

  /** Resolves once the worker is ready for a job. Rejects with the process's stderr if it could not start. */
  async ready(): Promise<void> {
    if (this.#stats) return;
    const timer = setTimeout(() => this.kill(), START_TIMEOUT_MS);
    const starting = Promise.all([this.#started.promise, this.spawned.pid, this.spawned.zygote?.pid]);
    const [, pid, zygotePid] = await starting.finally(() => clearTimeout(timer));
    if (!this.isUsable || !pid) throw new Error(describeStartFailure(this.spawned));
    requireConfined(this.spawned, pid, zygotePid);
    this.#stats = openProcessStats(pid);
    this.#baseline = takeSample(this.#stats);
    this.#initialResidentBytes = this.#baseline.residentBytes;
    this.#privateBytes = this.#baseline.privateBytes;
  }

  /**
   * Takes the sample that the next job is measured against. Returns false if the worker cannot be used: it died while
   * idle, which may not have been reported yet, or it has grown too large, in which case it is killed.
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
    const { job, body, limits, label, signal, maxBodyBytes, clock = new CallClock() } = options;
    signal.throwIfAborted();
    if (!this.#stats || !this.#baseline || !this.isUsable) throw interruptedError('died');
    const startedAt = performance.now();
    // Sent first, so that the setup below overlaps with the worker waking up. No response is read before the `await`.
    this.spawned.socket.write(encodeFrame(job, body));
    const monitor = new LimitMonitor(this.#stats, this.#baseline, startedAt, limits, label);
    const { promise, resolve } = Promise.withResolvers<JobResult>();
    // Measuring throws if the worker has died, and `#onExit` reports why.
    const measure = (isFinal: boolean) => tryOrUndefined(() => monitor.measure(isFinal));
    /** Set once the job is canceled or times out. That error is its result, whatever it does in its grace period. */
    let stopping: { error: SandboxError; deadline: NodeJS.Timeout; hasFired: boolean } | undefined;
    const settle = (reported: JobResult) => {
      const result = stopping ? { error: stopping.error } : reported;
      clearTimeout(stopping?.deadline);
      this.#current = undefined;
      clearInterval(sampleTimer);
      timeout[Symbol.dispose]();
      signal.removeEventListener('abort', cancel);
      // A job that exceeded a limit fails, even if it finished before the next sample.
      const error = this.isUsable && !result.error ? measure(true) : undefined;
      // The next call would compile all functions eagerly (see code-cache.ts), which could push it over the limit.
      const isNearLimit = job.type === 'run' && monitor.usage.peakMemoryBytes > limits.memory / 2;
      if (error || result.error || isNearLimit || this.#retainsTooMuch(monitor.last)) this.kill();
      this.#privateBytes = monitor.last.privateBytes;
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
      // A function that has not read `ctx.signal` gets no grace period, so any other request ends the job.
      if (request.op !== 'await-stop') return settle({ error });
      options.serve(request, ...rest);
      clearTimeout(deadline);
      stopping = undefined;
      stop(error);
    };
    const cancel = () => stop(signal.reason);
    const sampleTimer = setInterval(() => {
      const error = measure(false);
      if (error) settle({ error });
    }, this.#stats.intervalMs);
    const timeout = clock.setDeadline(limits.timeout, () =>
      stop(limitError('timeout', limits, `${label} ran for longer than`)),
    );

    signal.addEventListener('abort', cancel);
    this.#current = { options, settle, serve };
    this.#frames.maxBodyBytes = maxBodyBytes;
    const result = await promise;
    // Makes sure that a killed worker's resources are freed before the caller gets the result.
    if (!this.isUsable) await this.exited;
    return { ...result, usage: monitor.usage };
  }

  /** Returns how much memory killing the worker would free. */
  estimateBytes(): number {
    // Sharing changes most in the first jobs, so it is measured after the 1st, the 8th, the 64th and so on.
    if (this.spawned.zygote && Math.log2(++this.#estimates) % 3 === 0) {
      const unshared = tryOrUndefined(() => this.#stats?.unsharedBytes?.());
      this.#sharedBytes = unshared ? this.#privateBytes - unshared : 0;
    }
    return KERNEL_BYTES + this.#privateBytes - this.#sharedBytes;
  }

  /** Tells the worker to create its next isolate. */
  prepare(): void {
    if (this.isUsable) this.spawned.socket.write(encodeFrame({ type: 'prepare' } satisfies Job));
  }

  kill(): void {
    if (!this.isUsable) return;
    this.isUsable = false;
    this.spawned.kill();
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
    // A worker blocks until its request is answered. One that keeps sending is not reading, and replies would pile up.
    const mustWait = this.#isAwaitingReply || this.spawned.socket.writableLength > MAX_UNREAD_BYTES;
    const current = mustWait ? undefined : this.#current;
    if (message?.op === 'ready' && !this.hasStarted) {
      this.hasStarted = true;
      this.#started.resolve();
    } else if (!message || message.op === 'ready' || !current) throw new Error('a message is malformed or out of turn');
    else if (message.op === 'end') current.settle({ outcome: message.outcome, body });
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
    const wasKilled = !this.isUsable;
    this.isUsable = false;
    this.#started.resolve();
    const options = this.#current?.options;
    // V8 aborts the whole process when some allocations fail.
    const outOfMemory = options && OUT_OF_MEMORY.test(this.spawned.stderr());
    this.hasCrashed = !wasKilled && !outOfMemory;
    this.#current?.settle({
      error: outOfMemory ? memoryError(options.limits, options.label) : interruptedError('died'),
    });
    this.#stats?.close();
  }
}
