/** Keeps a web page in someone's browser from using the server, by its own origin or by a name that it has rebound. */
import type { IncomingHttpHeaders } from 'node:http';
import { isAddress, normalizeHost } from '../policy/hosts.ts';
import { HttpError } from './responses.ts';

/** `names` are those by which the operator says that it is reached. An address cannot be rebound, so any will do. */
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
  // A proxy in front may have put its own Host in.
  if (from && (from.host === url?.host || names.includes(normalizeHost(from.hostname) ?? ''))) return;
  throw new HttpError(
    403,
    'PERMISSION_DENIED',
    'The server takes no request from this Origin.',
    'Use it from its own console, or from a program.',
  );
}
