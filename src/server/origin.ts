/** Checks `Host` and `Origin`, to block cross-origin requests and DNS rebinding from a web page in a user's browser. */
import type { IncomingHttpHeaders } from 'node:http';
import { isAddress, normalizeHost } from '../policy/hosts.ts';
import { HttpError } from './responses.ts';

/** `names` are the values of --server-name. Any IP address is accepted as `Host`, because it cannot be rebound. */
export function assertTrustedOrigin({ host = '', origin }: IncomingHttpHeaders, names: string[]): void {
  const url = /^[^/\\@?#]+$/.test(host) ? URL.parse(`http://${host}`) : null;
  const name = url && normalizeHost(url.hostname);
  if (!name || !(isAddress(name) || name === 'localhost' || names.includes(name)))
    throw new HttpError(
      403,
      'PERMISSION_DENIED',
      'The server does not answer to this Host.',
      'Start it with --server-name for the name that you use.',
    );
  if (origin === undefined) return;
  const from = URL.parse(origin);
  // A reverse proxy may have replaced `Host`, so an origin with a configured name is accepted too.
  if (from && (from.host === url?.host || names.includes(normalizeHost(from.hostname) ?? ''))) return;
  throw new HttpError(
    403,
    'PERMISSION_DENIED',
    'The server takes no request from this Origin.',
    'Use it from its own console, or from a program.',
  );
}
