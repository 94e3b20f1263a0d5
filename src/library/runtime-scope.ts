/** Runs the library's long operations, such as a review, so that closing the sandbox cancels them and waits for them. */
import { unlessAborted } from '../abort.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { closedError, SandboxError } from '../errors.ts';
import { Runtime } from '../runtime/runtime.ts';
import { parseSandboxOptions, type SandboxOptions } from '../runtime/sandbox-options.ts';

/** Calls a program's `confirm` with a copy, which it may change. A question that is still open does not delay a cancellation. */
export async function askToConfirm<Subject>(
  confirm: ((subject: Subject) => boolean | Promise<boolean>) | undefined,
  subject: Subject,
  signal: AbortSignal,
): Promise<boolean> {
  signal.throwIfAborted();
  const asking = Promise.try(() => confirm?.(structuredClone(subject)));
  const answer = await unlessAborted(asking, signal);
  // `confirm` itself may have aborted the signal.
  signal.throwIfAborted();
  return answer === true;
}

export class RuntimeScope {
  readonly #runtime: Runtime;
  readonly #options: SandboxOptions;
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  constructor(runtime: Runtime, options: SandboxOptions) {
    this.#runtime = runtime;
    // A relative path must keep its meaning if the program changes its working directory.
    this.#options = { ...options, state: runtime.services.store.dir, skills: parseSandboxOptions(options).skills };
  }

  get hasPolicy(): boolean {
    return this.#options.policy !== undefined;
  }

  /** For the events that belong to no call. As in a call, a listener that throws changes nothing. */
  readonly onEvent = (event: SandboxEvent): void =>
    void Promise.try(() => this.#options.onEvent?.(event)).catch(() => {});

  /** With `overrides`, the operation gets a runtime of its own, on the same state. */
  async run<Result>(
    overrides: SandboxOptions | undefined,
    callerSignal: AbortSignal | undefined,
    operation: (runtime: Runtime, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    if (this.#closing.signal.aborted) throw closedError();
    const signal = AbortSignal.any([this.#closing.signal, callerSignal ?? []].flat());
    const running = (async () => {
      signal.throwIfAborted();
      await using own = overrides && new Runtime({ ...this.#options, ...overrides }, { isLongLived: false });
      return await operation(own ?? this.#runtime, signal);
    })();
    this.#running.add(running);
    try {
      return await running;
    } catch (error) {
      if (!signal.aborted) throw error;
      throw new SandboxError('CANCELED', 'The operation was canceled.', 'Start it again to finish it.');
    } finally {
      this.#running.delete(running);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([...this.#running, this.#runtime.cancelAll('the sandbox was closed')]);
    await this.#runtime.close();
  }
}
