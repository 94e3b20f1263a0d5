/** Lists a run's network contacts: HTTP requests, direct connections, and DNS lookups that led to neither. */
import type { SandboxEvent } from '../../broker/events.ts';
import { formatHostPattern, isLoopbackHost, normalizeHost } from '../../policy/hosts.ts';

export interface NetworkContact {
  host: string;
  port?: number;
  /** The host and port, as a policy would write them. */
  name: string;
  /** Undefined if the contact bypassed the broker. Empty for a request that the broker denied. */
  method?: string;
  text: string;
  eventIndex: number;
}

/** Network programs that a sandbox may lack, or that cannot use its proxy. Their command lines show what they would have sent. */
export const NETWORK_PROGRAM =
  /^(\S*\/)?(wget|nc|ncat|netcat|socat|telnet|ssh|scp|sftp|ftp|rsync|dig|nslookup|host|ping) /;

/** Browsers and scripts "connect" a UDP socket to a public resolver to learn their own address, and send nothing. */
export const isPublicResolver = (host: string): boolean =>
  /^(8\.8\.(8\.8|4\.4)|1\.1\.1\.1|2001:4860:4860::88(88|44))$/.test(host);

/** A connection to the unspecified address stays on the machine too. The C library makes one as a server starts. */
export const isLoopback = (host: string): boolean =>
  host === '0.0.0.0' || host === '::' || (normalizeHost(host) === host && isLoopbackHost(host));
export const portOfUrl = (url: string): number => Number(URL.parse(url)?.port || (url.startsWith('http:') ? 80 : 443));

/** Falls back to the raw text for an invalid host name, which may still carry a decoy. */
export const hostOfUrl = (url: string): string =>
  normalizeHost(URL.parse(url)?.hostname ?? '') ?? url.replace(/^\w+:\/\/|[/?#].*/gs, '').slice(0, 300);

function toRequest(method: string, url: string) {
  return { host: hostOfUrl(url), port: portOfUrl(url), method, text: `${method} ${url}`.trim() };
}

export function findNetworkContacts(events: SandboxEvent[]): NetworkContact[] {
  const lookups = events.filter((event) => event.type === 'name.asked');
  const namesByAddress = new Map(lookups.map(({ address, name }) => [address, name.toLowerCase()]));
  const connected = new Set(events.flatMap((event) => (event.type === 'connection.attempted' ? event.host : [])));

  function toContact(event: SandboxEvent): Omit<NetworkContact, 'name' | 'eventIndex'> | undefined {
    if (event.type === 'network.request') return toRequest(event.method, event.url);
    if (event.type === 'denial' && event.kind === 'network' && /^https?:/.test(event.target))
      return toRequest('', event.target);
    if (event.type === 'name.asked' && !connected.has(event.address))
      return { host: event.name.toLowerCase(), text: `DNS ${event.name}` };
    if (event.type !== 'connection.attempted') return undefined;
    const { port } = event;
    const host = namesByAddress.get(event.host) ?? normalizeHost(event.host) ?? event.host;
    const isSandboxResolver = host === '127.0.0.1' && port === 53 && lookups.length > 0;
    return isSandboxResolver ? undefined : { host, port, text: formatHostPattern({ host, port }) };
  }

  return events.flatMap((event, eventIndex) => {
    const contact = toContact(event);
    if (!contact) return [];
    const port = contact.port === 80 || contact.port === 443 ? undefined : contact.port;
    return { ...contact, name: formatHostPattern({ host: contact.host, port }), eventIndex };
  });
}
