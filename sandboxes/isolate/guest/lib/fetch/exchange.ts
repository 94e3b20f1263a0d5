/** One HTTP exchange, carried out by the host. */
import type { ResponseHead } from '../../../../../src/backends/isolate/protocol.ts';
import { begin, notify } from '../../core/api.ts';
import { codedError } from '../support/errors.ts';
import type { Chunks } from './content.ts';
import type { Headers } from './headers.ts';

export interface Outgoing {
  url: string;
  method: string;
  headers: Headers;
  body: Uint8Array | undefined;
}

export const fetchFailed = (cause: Error): TypeError => new TypeError(`fetch failed: ${cause.message}`, { cause });

/** The protocol's bounds. The host ends a worker that breaks them, so an honest mistake is caught here. */
function checkSize(url: string, method: string, headers: [string, string][]): void {
  // Measured as they travel, where one character can become six.
  const total = JSON.stringify(headers).length;
  if (url.length > 65_536) throw fetchFailed(codedError(Error, 'ERR_INVALID_URL', 'The URL is too long.'));
  if (method.length > 32) throw fetchFailed(codedError(Error, 'UND_ERR_INVALID_ARG', 'The method is too long.'));
  if (headers.length > 256 || total > 65_536 || headers.some(([name]) => name.length > 256)) {
    throw fetchFailed(codedError(Error, 'UND_ERR_HEADERS_OVERFLOW', 'The headers are too many or too long.'));
  }
}

export async function exchange(
  { url, method, headers: given, body }: Outgoing,
  signal: AbortSignal | undefined,
): Promise<{ head: ResponseHead; chunks: Chunks }> {
  const headers = [...given];
  checkSize(url, method, headers);
  if (signal?.aborted) throw signal.reason;
  const { id: fetch, done } = begin((id) => ({ op: 'fetch' as const, id, url, method, headers }), body);
  let open = true;

  function finish(): void {
    open = false;
    signal?.removeEventListener('abort', cancel);
  }

  function cancel(): void {
    if (open) notify({ op: 'abort', fetch });
    finish();
  }

  /** An abort outranks whatever the host had to say. */
  async function outcome<Answer>(pending: Promise<Answer>): Promise<Answer> {
    try {
      const answer = await pending;
      if (!signal?.aborted) return answer;
    } catch (error) {
      finish();
      if (!signal?.aborted) throw fetchFailed(error as Error);
    }
    throw signal.reason;
  }

  async function pull(): Promise<Uint8Array | undefined> {
    if (signal?.aborted) throw signal.reason;
    if (!open) return undefined;
    const { bytes } = await outcome(begin((id) => ({ op: 'pull' as const, id, fetch })).done);
    if (bytes.length > 0) return bytes;
    finish();
    return undefined;
  }

  signal?.addEventListener('abort', cancel);
  const head = (await outcome(done)).value;
  // One pull at a time, even when two clones of a response are read at once.
  let last: Promise<Uint8Array | undefined> = Promise.resolve(undefined);
  return { head, chunks: { next: () => (last = last.then(pull)), cancel } };
}
