/** Asks the host to make one HTTP request. Both `fetch` and the `http` client are built on this. */
import type { ResponseHead } from '../../../../../src/backends/isolate/protocol.ts';
import { type BridgeResult, beginOperation, call, notify } from '../../core/api.ts';
import { codedError } from '../support/errors.ts';

export interface OutgoingRequest {
  url: string;
  method: string;
  headers: [string, string][];
  body: Uint8Array | undefined;
}

export interface Exchange {
  /** Resolves with the response's status and headers, and with the part of the body that has already arrived. */
  head: Promise<BridgeResult<ResponseHead & { ended: boolean }>>;
  /** Requests more of the body. Only one pull may be pending, and none may follow the end of the body. */
  pull(): Promise<BridgeResult<{ ended: boolean }>>;
  abort(): void;
}

/** The host kills a worker that exceeds the protocol's limits, so turn an honest mistake into an error first. */
function assertWithinLimits({ url, method, headers }: OutgoingRequest): void {
  // Measure the JSON encoding, in which one character can take six.
  const total = JSON.stringify(headers).length;
  if (url.length > 65_536) throw codedError(Error, 'ERR_INVALID_URL', 'The URL is too long.');
  if (method.length > 32) throw codedError(Error, 'UND_ERR_INVALID_ARG', 'The method is too long.');
  if (headers.length > 256 || total > 65_536 || headers.some(([name]) => name.length > 256))
    throw codedError(Error, 'UND_ERR_HEADERS_OVERFLOW', 'The headers are too many or too long.');
}

/** With `decompress`, the host asks for a compressed response and decompresses it. */
export function startExchange(outgoing: OutgoingRequest, { decompress = false } = {}): Exchange {
  assertWithinLimits(outgoing);
  const { url, method, headers } = outgoing;
  // One byte over the limit is enough for the host to reject the request and record the denial.
  const body = outgoing.body?.subarray(0, call.launch.bodyLimit + 1);
  const { id: fetch, done } = beginOperation(
    (id) => ({ op: 'fetch' as const, id, url, method, headers, decompress }),
    body,
  );
  return {
    head: done,
    pull: () => beginOperation((id) => ({ op: 'pull' as const, id, fetch })).done,
    abort: () => notify({ op: 'abort', fetch }),
  };
}
