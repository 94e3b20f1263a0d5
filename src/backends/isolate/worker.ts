/** One worker process, as the host sees it: give it a job, watch it, and kill it on the first thing out of line. */
import { messageOf, SandboxError } from '../../errors.ts';
import type { Limits } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Usage } from '../backend.ts';
import { STOP_GRACE_MS, type StopCause, toStopCause } from '../function-end.ts';
import { encodeFrame, FrameReader, NO_BODY } from './frames.ts';
import { type Gauge, type Memory, openGauge } from './gauge.ts';
import { requireConfined, startFailureOf } from './jail.ts';
import { Meter, memoryError, type Reading } from './meter.ts';
import { type Ending, type Job, type Reply, type WorkerMessage, workerMessage } from './protocol.ts';
import { killJailed, type Spawned } from './spawn.ts';

export type Request = Exclude<WorkerMessage, { op: 'ready' | 'end' }>;
export type SendReply = (reply: Reply, body?: Buffer) => void;

export interface Assignment {
  job: Job;
  body: Buffer | undefined;
  limits: Limits;
  /** Starts the message of a limit's error. */
  who: string;
  /** The largest body that the worker may send. */
  longestBody: number;
  signal: AbortSignal;
  /** Throws a `SandboxError` to stop the job. */
  serve(request: Request, body: Buffer, reply: SendReply): void;
  /** Fires the function's `ctx.signal`. Returns false if the function has not taken it. */
  fireSignal?(cause: StopCause): boolean;
}

export type Report = { usage: Usage } & ({ ending: Ending; body: Buffer; error?: undefined } | { error: SandboxError });
type Verdict = { ending: Ending; body: Buffer } | { error: SandboxError };

const START_TIMEOUT_MS = 30_000;
/** Memory that a worker may keep from earlier jobs, and that a later one could use without being charged. */
const MOST_RETAINED = 96 * MB;
const MOST_UNREAD = 64 * MB;
const NOTICES: Request['op'][] = ['print', 'fetch', 'pull', 'abort', 'await-stop', 'saw'];
/** A caller may cancel on a function's log line, just before the function takes its signal. This is its time for that. */
const SIGNAL_WINDOW_MS = 50;
const OUT_OF_MEMORY =
  /out of memory|is_heap_oom|\bOOM\b|invalid size error|invalid (table|array) (size|length)|bad_alloc/i;

const readingOf = (gauge: Gauge): Reading => Object.assign(gauge.memory(), { cpuMs: gauge.cpuMs() });

function interrupted(what: string): SandboxError {
  return new SandboxError(
    'INTERRUPTED',
    `The worker process ${what} before the call ended.`,
    'The skill may have done part of its work. Call again if that is safe.',
  );
}

export class Worker {
  readonly spawned: Spawned;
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
  #gauge: Gauge | undefined;
  #zero: Reading | undefined;
  #freshBytes = 0;
  #current: (Pick<Assignment, 'serve'> & { assignment: Assignment; settle(verdict: Verdict): void }) | undefined;
  #isReplyOwed = false;

  constructor(spawned: Spawned) {
    this.spawned = spawned;
    spawned.socket.on('data', (chunk: Buffer) => this.#receive(chunk));
    this.exited = spawned.exited.then(() => this.#onExit());
  }

  /** Throws a plain error with what the process said, if it cannot start. */
  async ready(): Promise<void> {
    if (this.#gauge) return;
    const timer = setTimeout(() => this.kill(), START_TIMEOUT_MS);
    const [, pid] = await Promise.all([this.#started.promise, this.spawned.pid]).finally(() => clearTimeout(timer));
    if (!this.isUsable || !pid) throw new Error(startFailureOf(this.spawned));
    requireConfined(this.spawned, pid);
    this.#gauge = openGauge(pid);
    this.#zero = readingOf(this.#gauge);
    this.#freshBytes = this.#zero.residentBytes;
    this.privateBytes = this.#zero.privateBytes;
  }

  /**
   * Takes the reading that the next job is measured from, and says whether there was a process to read: one that was
   * killed while idle may not have been reported yet. One that has grown too large since its last job is killed.
   */
  tare(): boolean {
    try {
      this.#zero = this.#gauge && readingOf(this.#gauge);
      if (this.#zero && this.#retainsTooMuch(this.#zero)) this.kill();
      return this.isUsable;
    } catch {
      return false;
    }
  }

  async perform(assignment: Assignment): Promise<Report> {
    const { job, body, limits, who, signal, longestBody } = assignment;
    signal.throwIfAborted();
    if (!this.#gauge || !this.#zero || !this.isUsable) throw interrupted('died');
    const startedAt = performance.now();
    // First, so that all the rest is done while the worker wakes. No answer is read before this function waits.
    this.spawned.socket.write(encodeFrame(job, body));
    const meter = new Meter(this.#gauge, this.#zero, startedAt, limits, who);
    const { promise, resolve } = Promise.withResolvers<Verdict>();
    const measure = (isLast: boolean) => {
      try {
        return meter.measure(isLast);
      } catch {
        // It has died, and its exit says why.
        return undefined;
      }
    };
    /** Once the job is canceled or out of time, that is its verdict, whatever it goes on to do. */
    let stopping: { error: SandboxError; deadline: NodeJS.Timeout; hasFired: boolean } | undefined;
    const settle = (given: Verdict) => {
      const verdict = stopping ? { error: stopping.error } : given;
      clearTimeout(stopping?.deadline);
      this.#current = undefined;
      clearInterval(watch);
      signal.removeEventListener('abort', cancel);
      // A job that has passed a limit fails, even if it was quick enough to finish first.
      const error = this.isUsable && 'ending' in verdict ? measure(true) : undefined;
      // A file's second use compiles all of its functions, for which a call that is near its limit has no room.
      const isNearLimit = job.type === 'run' && meter.usage.peakMemoryBytes > limits.memory / 2;
      if (error || 'error' in verdict || isNearLimit || this.#retainsTooMuch(meter.last)) this.kill();
      this.privateBytes = meter.last.privateBytes;
      resolve(error ? { error } : verdict);
    };
    const stop = (error: SandboxError) => {
      if (stopping) return;
      if (!assignment.fireSignal) return settle({ error });
      const hasFired = assignment.fireSignal(toStopCause(error));
      const deadline = setTimeout(() => settle({ error }), hasFired ? STOP_GRACE_MS : SIGNAL_WINDOW_MS);
      stopping = { error, deadline, hasFired };
    };
    const serve: Assignment['serve'] = (request, ...rest) => {
      if (!stopping || stopping.hasFired || request.op === 'print') return assignment.serve(request, ...rest);
      const { error, deadline } = stopping;
      // A function that has no signal to react to gets nothing more done.
      if (request.op !== 'await-stop') return settle({ error });
      assignment.serve(request, ...rest);
      clearTimeout(deadline);
      stopping = undefined;
      stop(error);
    };
    const cancel = () => stop(signal.reason);
    const watch = setInterval(() => {
      const error = measure(false);
      if (error) return settle({ error });
      const timeout = stopping ? undefined : meter.checkClock();
      if (timeout) stop(timeout);
    }, this.#gauge.intervalMs);

    signal.addEventListener('abort', cancel);
    this.#current = { assignment, settle, serve };
    this.#frames.longestBody = longestBody;
    const verdict = await promise;
    // What a stopped job held is really gone by the time that its caller hears of it.
    if (!this.isUsable) await this.exited;
    return { ...verdict, usage: meter.usage };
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

  #retainsTooMuch({ residentBytes }: Memory): boolean {
    return residentBytes > this.#freshBytes + MOST_RETAINED;
  }

  #receive(chunk: Buffer): void {
    try {
      for (const { header, body } of this.#frames.push(chunk)) if (this.isUsable) this.#dispatch(header, body);
    } catch (error) {
      this.#current?.settle({
        error:
          error instanceof SandboxError
            ? error
            : interrupted(`was stopped for breaking the protocol (${messageOf(error).slice(0, 100)})`),
      });
      this.kill();
    }
  }

  #dispatch(header: unknown, body: Buffer): void {
    const { data: message } = workerMessage.safeParse(header);
    // A worker that has asked something is blocked. One that talks on is not reading, and replies would pile up here.
    const mustWait = this.#isReplyOwed || this.spawned.socket.writableLength > MOST_UNREAD;
    const current = mustWait ? undefined : this.#current;
    if (message?.op === 'ready' && !this.#gauge) this.#started.resolve();
    else if (!message || message.op === 'ready' || !current) throw new Error('a message is malformed or out of turn');
    else if (message.op === 'end') current.settle({ ending: message.ending, body });
    else {
      this.#isReplyOwed = !NOTICES.includes(message.op);
      current.serve(message, body, this.#reply);
    }
  }

  readonly #reply: SendReply = (reply, body = NO_BODY) => {
    this.#isReplyOwed = false;
    if (this.isUsable) this.spawned.socket.write(encodeFrame(reply, body));
  };

  #onExit(): void {
    this.isUsable = false;
    this.#started.resolve();
    const assignment = this.#current?.assignment;
    // V8 aborts the whole process on some allocations that it cannot make.
    const outOfMemory = assignment && OUT_OF_MEMORY.test(this.spawned.stderr());
    this.#current?.settle({
      error: outOfMemory ? memoryError(assignment.limits, assignment.who) : interrupted('died'),
    });
    this.#gauge?.close();
  }
}
