/** The rules for how a function call ends, which the isolate and a process sandbox share. */

/** How long unawaited work may run after a function settles. A file write or an unsafe request restarts the wait. */
export const UNAWAITED_TIMEOUT_MS = 2000;

/** An unsafe request is always awaited. A safe one is not, because it may just have lost a `Promise.race`. */
export const isSafeMethod = (method: string): boolean => /^(GET|HEAD|OPTIONS)$/i.test(method);

/** The `reason` of `ctx.signal`, with the names that `AbortSignal.timeout` and `abort` use. */
export const createAbortReason = (cause: 'timeout' | 'cancel'): DOMException =>
  cause === 'timeout'
    ? new DOMException('The call has run out of time.', 'TimeoutError')
    : new DOMException('The call was canceled.', 'AbortError');
