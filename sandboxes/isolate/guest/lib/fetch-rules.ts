/** The rarely needed parts of `fetch`, which load on demand: redirects, referrers and subresource integrity. */
import { requireBuiltin } from '../core/api.ts';
import type { OutgoingRequest } from './fetch/exchange.ts';
import { decode, encode } from './support/bytes.ts';
import { URL } from './url.ts';

const DEFAULT_POLICY = 'strict-origin-when-cross-origin';
const BODY_HEADER = /^content-(encoding|language|length|location|type)$/i;
const CREDENTIAL_HEADER = /^(authorization|cookie|host|proxy-authorization)$/i;

/** Returns the request to send after a redirect, or undefined if `location` is invalid or has credentials. */
export function followRedirect(from: OutgoingRequest, status: number, location: string): OutgoingRequest | undefined {
  // Header bytes are decoded as Latin-1, but servers encode the location as UTF-8.
  const target = URL.parse(decode(encode(location, 'latin1')), from.url);
  if (!target || target.username || target.password) return undefined;
  const becomesGet = status === 303 ? from.method !== 'HEAD' : status < 303 && from.method === 'POST';
  const leavesOrigin = target.origin !== new URL(from.url).origin;
  const headers = from.headers.filter(
    ([name]) => !(becomesGet && BODY_HEADER.test(name)) && !(leavesOrigin && CREDENTIAL_HEADER.test(name)),
  );
  return { ...from, url: target.href, headers, ...(becomesGet && { method: 'GET', body: undefined }) };
}

/** A script has no origin, so, as in Node, only the default policy compares the two URLs' origins. */
function computeReferrer(from: URL, to: URL, policy: string): string | undefined {
  if (policy === 'no-referrer' || policy === 'same-origin') return undefined;
  if (from.protocol === 'https:' && to.protocol !== 'https:' && /^strict-|-downgrade$/.test(policy)) return undefined;
  const sendsFullUrl = policy === DEFAULT_POLICY ? from.origin === to.origin : !policy.includes('origin');
  return from.origin + (sendsFullUrl ? from.pathname + from.search : '/');
}

export function withReferrer(outgoing: OutgoingRequest, request: Record<'referrer' | 'referrerPolicy', string>) {
  const policy = request.referrerPolicy || DEFAULT_POLICY;
  const referrer = computeReferrer(new URL(request.referrer), new URL(outgoing.url), policy);
  return referrer ? { ...outgoing, headers: outgoing.headers.concat([['referer', referrer]]) } : outgoing;
}

/** Only the strongest algorithm in the list is checked. A list with no known algorithm always matches. */
export function matchesIntegrity(bytes: Uint8Array, list: string): boolean {
  const digests = list.split(/\s+/).filter((entry) => /^sha(256|384|512)-/i.test(entry));
  const algorithms = digests.map((entry) => entry.slice(0, 6).toLowerCase());
  const strongest = algorithms.sort().at(-1);
  if (!strongest) return true;
  const { createHash } = requireBuiltin('crypto') as typeof import('node:crypto');
  const actual = createHash(strongest).update(bytes).digest('hex');
  return digests.some((entry) => decode(encode(entry.slice(7).replace(/\?.*/, ''), 'base64'), 'hex') === actual);
}
