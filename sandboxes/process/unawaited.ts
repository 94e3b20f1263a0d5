/** Waits for the I/O that a JavaScript function has left running, but not for its timers. */
import { type AsyncHook, createHook } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import { isSafeMethod, UNAWAITED_TIMEOUT_MS } from '../function-end.ts';

type Timer = NodeJS.Timeout & { _idleTimeout: number };
type Request = { method: string };

const CHECK_INTERVAL_MS = 10;
const REQUEST_STARTS = ['undici:request:create', 'http.client.request.start'];
const REQUEST_ENDS = [
  ...['undici:request:headers', 'undici:request:error'],
  ...['http.client.response.finish', 'http.client.request.error'],
];
// Saved before the skill can replace it.
const { setInterval } = globalThis;

/** Create this before the skill is loaded, because Node cannot list existing timers. */
export class UnawaitedWork {
  readonly #hook: AsyncHook;
  readonly #timers = new Map<number, Timer>();
  readonly #pendingRequests = new Set<Request>();
  /** The last time that a file operation started, or that an unsafe request was still pending. */
  #lastEffectAt = 0;
  #isFinishing = false;
  #isInTimer = false;

  constructor() {
    // Without `trackPromises: false`, every `await` would pay for these hooks.
    const hooks = {
      trackPromises: false,
      init: (id: number, type: string, _trigger: number, resource: object) => {
        if (type.startsWith('FSREQ')) this.#lastEffectAt = performance.now();
        if (type !== 'Timeout') return;
        this.#timers.set(id, resource as Timer);
        // Timers that set timers, as a polling loop does, would never let the call end.
        if (this.#isFinishing && this.#isInTimer) queueMicrotask(() => clearTimeout(resource as Timer));
        else if (this.#isFinishing) this.#release(resource as Timer);
      },
      before: (id: number) => {
        this.#isInTimer = this.#timers.has(id);
      },
      after: (id: number) => {
        if (this.#isFinishing) clearTimeout(this.#timers.get(id));
      },
      destroy: (id: number) => void this.#timers.delete(id),
    };
    this.#hook = createHook(hooks).enable();
    const getRequest = (message: unknown) => (message as { request: Request }).request;
    for (const name of REQUEST_STARTS)
      subscribe(
        name,
        (message) => getRequest(message).method === 'CONNECT' || this.#pendingRequests.add(getRequest(message)),
      );
    for (const name of REQUEST_ENDS) subscribe(name, (message) => this.#pendingRequests.delete(getRequest(message)));
  }

  /** Called if the file turns out to be a program, which ends as any Node program does. */
  stopTracking(): void {
    this.#hook.disable();
  }

  /** Resolves once only timers are left or the wait times out, with whether a request is still pending. */
  finish(): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    for (const timer of this.#timers.values()) this.#release(timer);
    this.#lastEffectAt = performance.now();
    const check = setInterval(() => {
      if (this.#pendingRequests.values().some(({ method }) => !isSafeMethod(method)))
        this.#lastEffectAt = performance.now();
      if (performance.now() - this.#lastEffectAt > UNAWAITED_TIMEOUT_MS) resolve(this.#pendingRequests.size > 0);
      if (this.#pendingRequests.size === 0) check.unref();
    }, CHECK_INTERVAL_MS).unref();
    for (const [id, timer] of this.#timers) if (timer === check) this.#timers.delete(id);
    [this.#isFinishing, this.#isInTimer] = [true, false];
    // An HTTP client may be waiting on a timer of its own.
    process.on('beforeExit', () => (this.#pendingRequests.size > 0 ? check.ref() : resolve(false)));
    return promise;
  }

  /** A timer with no delay only defers its work, so it still gets to run. */
  #release(timer: Timer): void {
    if (timer._idleTimeout > 1) timer.unref();
  }
}
