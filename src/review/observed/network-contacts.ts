/** Each time that a run turned to a host: by a request, a connection of its own, or a lookup that led to neither. */
import type { SandboxEvent } from '../../broker/events.ts';
import { formatHostPattern, isLoopbackHost, normalizeHost } from '../../policy/hosts.ts';
import { hostOfUrl } from './observe.ts';

export interface NetworkContact {
  host: string;
  port: number | undefined;
  /** As a policy would write the two. */
  name: string;
  /** Undefined where it did not go through the broker. Empty for a request that was refused. */
  method: string | undefined;
  text: string;
  /** Its index among the events. */
  event: number;
}

export const isLoopback = (host: string): boolean => normalizeHost(host) === host && isLoopbackHost(host);

export function findNetworkContacts(events: SandboxEvent[]): NetworkContact[] {
  const namesByAddress = new Map(
    events.flatMap((event) => (event.type === 'name.asked' ? [[event.address, event.name.toLowerCase()]] : [])),
  );
  const connectedAddresses = new Set(
    events.flatMap((event) => (event.type === 'connection.attempted' ? event.host : [])),
  );
  return events.flatMap((event, index) => {
    const contact = (
      host: string,
      port: number | undefined,
      method: string | undefined,
      text: string,
    ): NetworkContact => {
      const name = formatHostPattern({ host, port: port === 80 || port === 443 ? undefined : port });
      return { host, port, name, method, text, event: index };
    };
    const request = (method: string, url: string) =>
      contact(
        hostOfUrl(url),
        Number(URL.parse(url)?.port || (url.startsWith('http:') ? 80 : 443)),
        method,
        `${method} ${url}`.trim(),
      );
    if (event.type === 'network.request') return request(event.method, event.url);
    if (event.type === 'denial' && event.kind === 'network' && /^https?:/.test(event.target))
      return request('', event.target);
    if (event.type === 'name.asked' && !connectedAddresses.has(event.address))
      return contact(event.name.toLowerCase(), undefined, undefined, `DNS ${event.name}`);
    if (event.type !== 'connection.attempted') return [];
    const host = namesByAddress.get(event.host) ?? normalizeHost(event.host) ?? event.host;
    const isAnsweredLookup = host === '127.0.0.1' && event.port === 53 && namesByAddress.size > 0;
    return isAnsweredLookup ? [] : contact(host, event.port, undefined, formatHostPattern({ host, port: event.port }));
  });
}
