/** Checks `Host` and `Origin`, to block cross-origin requests and DNS rebinding from a web page in a user's browser. */
import type { IncomingHttpHeaders } from 'node:http';
import { isAddress, normalizeHost } from '../policy/hosts.ts';
import { HttpError } from './responses.ts';

const forbidden = (message: string, hint: string) => new HttpError(403, 'PERMISSION_DENIED', message, hint);

/** `names` are the values of --server-name. Any IP address is accepted as `Host`, because it cannot be rebound. */
export function assertTrustedOrigin({ host = '', origin }: IncomingHttpHeaders, names: string[]): void {
  const url = /^[^/\\@?#]+$/.test(host) ? URL.parse(`http://${host}`) : null;
  const name = url && normalizeHost(url.hostname);
  if (!name || !(isAddress(name) || name === 'localhost' || names.includes(name)))
    throw forbidden('The server does not answer to this Host.', 'The operator can add a host name with --server-name.');
  if (origin === undefined) return;
  const from = URL.parse(origin);
  // A reverse proxy may have replaced `Host`, so an origin with a configured name is accepted too.
  if (from && (from.host === url?.host || names.includes(normalizeHost(from.hostname) ?? ''))) return;
  throw forbidden('Cross-origin requests are not allowed.', "Use the server's own console, or a non-browser client.");
}
