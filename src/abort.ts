/** Stops waiting for work that cannot be canceled, or that other calls share. */
import { addAbortListener } from 'node:events';

/** Rejects with the signal's reason once it aborts. The work behind `promise` goes on. */
export async function unlessAborted<Value>(promise: Promise<Value>, signal: AbortSignal): Promise<Value> {
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => reject(signal.reason));
  return await Promise.race([promise, aborted]);
}
