/** An exchange as `fetch` sees it: under a signal, and failing with a TypeError. */
import type { ResponseHead } from '../../../../../src/backends/isolate/protocol.ts';
import type { Chunks } from './content.ts';
import { type Exchange, type Outgoing, startExchange } from './exchange.ts';

/** Node's message is only `what`. Many skills print nothing else, so the reason is added. */
export const fetchFailed = (cause: Error, what = 'fetch failed'): TypeError =>
  new TypeError(`${what}: ${cause.message}`, { cause });

export async function hop(outgoing: Outgoing, signal?: AbortSignal): Promise<{ head: ResponseHead; chunks: Chunks }> {
  if (signal?.aborted) throw signal.reason;
  let exchange: Exchange;
  try {
    exchange = startExchange(outgoing);
  } catch (error) {
    throw fetchFailed(error as Error);
  }
  const chunks: Chunks = { next, cancel };
  let open = true;
  let interrupt: ((reason: unknown) => void) | undefined;

  function finish(): void {
    open = false;
    signal?.removeEventListener('abort', aborted);
  }

  function cancel(): void {
    if (open) exchange.abort();
    finish();
  }

  function aborted(): void {
    cancel();
    interrupt?.(signal?.reason);
    chunks.onAbort?.(signal?.reason);
  }

  /** An abort does not wait for the host, which may be in the middle of looking up a name. */
  function outcome<Part extends { value: { ended: boolean } }>(pending: Promise<Part>, what?: string): Promise<Part> {
    return new Promise((resolve, reject) => {
      interrupt = reject;
      pending.then(
        (part) => {
          if (part.value.ended) finish();
          resolve(part);
        },
        (error) => {
          finish();
          reject(fetchFailed(error, what));
        },
      );
    });
  }

  signal?.addEventListener('abort', aborted);
  const { value: head, bytes } = await outcome(exchange.head);
  const held = bytes.length > 0 ? [bytes] : [];

  async function next(): Promise<Uint8Array | undefined> {
    if (signal?.aborted) throw signal.reason;
    if (held.length > 0 || !open) return held.pop();
    const { bytes } = await outcome(exchange.pull(), 'terminated');
    return bytes.length > 0 ? bytes : undefined;
  }

  return { head, chunks };
}
