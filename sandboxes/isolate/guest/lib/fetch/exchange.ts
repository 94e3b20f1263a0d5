/** One HTTP exchange, carried out by the host. `fetch` and the `http` client are both made of these. */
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
  /** Comes with as much of the body as had arrived. */
  head: Promise<BridgeResult<ResponseHead & { ended: boolean }>>;
  /** One at a time, and none once the body has ended. */
  pull(): Promise<BridgeResult<{ ended: boolean }>>;
  abort(): void;
}

/** The protocol's bounds. The host ends a worker that breaks them, so an honest mistake is caught here. */
function assertWithinLimits({ url, method, headers }: OutgoingRequest): void {
  // Measured as they travel, where one character can become six.
  const total = JSON.stringify(headers).length;
  if (url.length > 65_536) throw codedError(Error, 'ERR_INVALID_URL', 'The URL is too long.');
  if (method.length > 32) throw codedError(Error, 'UND_ERR_INVALID_ARG', 'The method is too long.');
  if (headers.length > 256 || total > 65_536 || headers.some(([name]) => name.length > 256)) {
    throw codedError(Error, 'UND_ERR_HEADERS_OVERFLOW', 'The headers are too many or too long.');
  }
}

export function startExchange(outgoing: OutgoingRequest): Exchange {
  assertWithinLimits(outgoing);
  const { url, method, headers } = outgoing;
  // One byte too many is enough for the host to refuse the request, and to record that it did.
  const body = outgoing.body?.subarray(0, call.launch.bodyLimit + 1);
  const { id: fetch, done } = beginOperation((id) => ({ op: 'fetch' as const, id, url, method, headers }), body);
  return {
    head: done,
    pull: () => beginOperation((id) => ({ op: 'pull' as const, id, fetch })).done,
    abort: () => notify({ op: 'abort', fetch }),
  };
}
