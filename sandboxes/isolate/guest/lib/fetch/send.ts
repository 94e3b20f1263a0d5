/** Sends a single request for `fetch`, adding support for an abort signal and converting failures to TypeErrors. */
import type { ResponseHead } from '../../../../../src/backends/isolate/protocol.ts';
import type { ChunkSource } from './content.ts';
import { type Exchange, type OutgoingRequest, startExchange } from './exchange.ts';

/** Node's message is just `message`. The cause is appended because many skills print only the message. */
export const fetchFailedError = (cause: Error, message = 'fetch failed'): TypeError =>
  new TypeError(`${message}: ${cause.message}`, { cause });

export async function sendRequest(
  outgoing: OutgoingRequest,
  signal?: AbortSignal,
): Promise<{ head: ResponseHead; chunks: ChunkSource }> {
  if (signal?.aborted) throw signal.reason;
  let exchange: Exchange;
  try {
    exchange = startExchange(outgoing, { decompress: true });
  } catch (error) {
    throw fetchFailedError(error as Error);
  }
  const chunks: ChunkSource = { next, cancel };
  let isOpen = true;
  let interrupt: ((reason: unknown) => void) | undefined;

  function finish(): void {
    isOpen = false;
    signal?.removeEventListener('abort', aborted);
  }

  function cancel(): void {
    if (isOpen) exchange.abort();
    finish();
  }

  function aborted(): void {
    cancel();
    interrupt?.(signal?.reason);
    chunks.onAbort?.(signal?.reason);
  }

  /** An abort rejects immediately, without waiting for the host, which may be busy with a DNS lookup. */
  function awaitOrAbort<Part extends { value: { ended: boolean } }>(
    pending: Promise<Part>,
    message?: string,
  ): Promise<Part> {
    return new Promise((resolve, reject) => {
      interrupt = reject;
      pending.then(
        (part) => {
          if (part.value.ended) finish();
          resolve(part);
        },
        (error) => {
          finish();
          reject(fetchFailedError(error, message));
        },
      );
    });
  }

  signal?.addEventListener('abort', aborted);
  const { value: head, bytes } = await awaitOrAbort(exchange.head);
  const buffered = bytes.length > 0 ? [bytes] : [];

  async function next(): Promise<Uint8Array | undefined> {
    if (signal?.aborted) throw signal.reason;
    if (buffered.length > 0 || !isOpen) return buffered.pop();
    const { bytes } = await awaitOrAbort(exchange.pull(), 'terminated');
    return bytes.length > 0 ? bytes : undefined;
  }

  return { head, chunks };
}
