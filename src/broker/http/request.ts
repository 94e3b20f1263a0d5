/** Prepares an allowed request for sending, with as few changes as the policy and the secrets permit. */
import type { AllowDecision, NetworkRules, RequestTarget } from '../../policy/network.ts';
import { percentDecode } from '../../policy/url-paths.ts';
import { acceptOnlyDecodable, DEFAULT_ACCEPT_ENCODING } from './content-encoding.ts';
import { type BodyStream, findHeader, type Header, type OutgoingRequest, omitHeaders } from './messages.ts';
import type { Reservation, TransferLimits } from './transfer-limits.ts';

/** Headers that a skill may not set. Above all, `host` must be the host that the policy allowed. */
const CONNECTION_HEADER =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|http2-settings|te|trailer|expect|proxy-.*)$/i;
const PLAIN_URL = /^(?=[!-~]*$)https?:\/\/[^/?#\\]+(\/[^?#]*)(\?[^#]*)?$/i;

/**
 * Keeps the client's spelling of the path and query, which a signature may cover. Where a rule looks at paths, a path
 * that differs from the checked one by more than percent-encoding, such as one with `..`, is sent as it was checked.
 */
export function chooseTarget(
  url: string,
  { rule, target, asPost }: AllowDecision,
  { deny }: NetworkRules,
): RequestTarget {
  const [, path, query = ''] = PLAIN_URL.exec(url) ?? [];
  if (path === undefined) return target;
  const isPathChecked = [rule, asPost?.rule, ...deny].some((entry) => entry?.paths);
  const isSamePath = percentDecode(path) === percentDecode(target.path);
  return { ...target, path: isSamePath || !isPathChecked ? path : target.path, query };
}

/** `mustSearch` means that the response will be searched for secrets, so it must come in a form that can be read. */
export function chooseHeaders({ headers, decompress, webSocket }: OutgoingRequest, mustSearch: boolean): Header[] {
  const own = omitHeaders(headers, CONNECTION_HEADER);
  if (decompress && findHeader(own, 'accept-encoding') === undefined)
    own.push(['accept-encoding', DEFAULT_ACCEPT_ENCODING]);
  if (!mustSearch && !decompress && !webSocket?.onMessage) return own;

  // An extension may compress WebSocket messages.
  return acceptOnlyDecodable(omitHeaders(own, /^sec-websocket-extensions$/i));
}

/** Applies the size limit to a streamed body. If it is needed whole, `memory` then covers it. */
export async function openBody(
  stream: BodyStream,
  isNeededWhole: boolean,
  limits: TransferLimits,
  memory: Reservation,
): Promise<Buffer | BodyStream> {
  const chunks = limits.limit(stream.chunks);
  if (!isNeededWhole) return { ...stream, chunks };
  const whole = await limits.gather(chunks);
  memory.add(whole.length);
  return whole;
}
