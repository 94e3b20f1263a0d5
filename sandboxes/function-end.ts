/** The rules for how a function's call ends, which the isolate and a container share. */

/** How long reads get after a function has settled. A file write, or a request that changes something, restarts it. */
export const UNAWAITED_TIMEOUT_MS = 2000;

/** A request with any other method is waited for until it is answered. One with these may only have lost a race. */
export const isSafeMethod = (method: string): boolean => /^(GET|HEAD|OPTIONS)$/i.test(method);

/** The `reason` of `ctx.signal`, with the names that `AbortSignal.timeout` and `abort` use. */
export const createAbortReason = (cause: 'timeout' | 'cancel'): DOMException =>
  cause === 'timeout'
    ? new DOMException('The call has run out of time.', 'TimeoutError')
    : new DOMException('The call was canceled.', 'AbortError');
