/** Normalizes and classifies host names and IP addresses, and parses the host patterns of a policy. */
import ipaddr from 'ipaddr.js';

export interface HostPattern {
  /** One of `*`, `*.example.com`, `example.com`, or an IP address. */
  host: string;
  /** If absent, an allow entry covers ports 80 and 443, and a deny entry or a secret's host covers every port. */
  port?: number | '*';
}

export function isAddress(host: string): boolean {
  return host.includes(':') || /^\d+\.\d+\.\d+\.\d+$/.test(host);
}

/**
 * Returns the canonical form (lower case, punycode, no trailing dot, shortest IP notation, no brackets), or undefined
 * for an invalid host. The URL parser does the work, so that a policy and a request always agree on what a host means.
 */
export function normalizeHost(raw: string): string | undefined {
  const bracketed = raw.includes(':') && !raw.startsWith('[') ? `[${raw}]` : raw;
  if (/[\s/\\?#@]|\]./.test(bracketed)) return undefined;
  const host = URL.parse(`http://${bracketed}/`)?.hostname;
  if (host?.startsWith('[')) return ipaddr.process(host.slice(1, -1)).toString();
  // URLs allow `*`, `$` and quotes in a name. Such names cannot be resolved, and must not reach a hint's shell command.
  return host && host.length <= 254 && /^([a-z0-9_][a-z0-9_-]*\.)*[a-z0-9_][a-z0-9_-]*\.?$/.test(host)
    ? host.replace(/\.$/, '')
    : undefined;
}

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** Only global unicast addresses are public. IPv6 ranges that embed an IPv4 address, such as NAT64, are not. */
export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_IPV6));
}

export function isLoopbackAddress(address: string): boolean {
  return ipaddr.process(address).range() === 'loopback';
}

/** Whether a normalized host is known to be this machine without resolving it. */
export function isLoopbackHost(host: string): boolean {
  return isAddress(host) ? isLoopbackAddress(host) : host === 'localhost';
}

/** Whether a normalized host is known to be non-public without resolving it. */
export function isNonPublicHost(host: string): boolean {
  return isAddress(host) ? !isPublicAddress(host) : host === 'localhost' || host.endsWith('.localhost');
}

/** Parses `host` or `host:port`. Throws an Error that shows the correct format if `text` is invalid. */
export function parseHostPattern(text: string): HostPattern {
  const trimmed = text.trim();
  if (trimmed.includes('/')) {
    if (/^[\da-f.:]+\/\d+$/i.test(trimmed)) throw new Error(`"${trimmed}" is a range of addresses; list each address`);
    const host = URL.parse(trimmed.includes('://') ? trimmed : `https://${trimmed}`)?.host;
    throw new Error(
      `"${trimmed}" is a URL, not a host; write "${host || 'example.com'}", and give any paths under "paths"`,
    );
  }
  const [, name = trimmed, port] = /^(\[.*\]|[^:]*):(\d+|\*)$/.exec(trimmed) ?? [];
  const wildcard = name === '*' ? '*' : name.startsWith('*.') ? '*.' : '';
  const host = name === '*' ? '' : normalizeHost(name.slice(wildcard.length));
  if (host === undefined || (wildcard && isAddress(host))) {
    const listAdvice = /[,;\s]/.test(trimmed) ? ', and give each host an entry of its own' : '';
    throw new Error(
      `"${trimmed}" is not a host; write it as example.com, *.example.com, example.com:8443 or [::1]:8080${listAdvice}`,
    );
  }
  if (port && port !== '*' && (Number(port) < 1 || Number(port) > 65_535)) throw new Error(`${port} is not a port`);
  return { host: wildcard + host, ...(port && { port: port === '*' ? port : Number(port) }) };
}

export function formatHostPattern({ host, port }: HostPattern): string {
  return `${host.includes(':') ? `[${host}]` : host}${port === undefined ? '' : `:${port}`}`;
}

/** `*.example.org` matches every subdomain, but not `example.org`. `host` must be normalized, and may be a pattern. */
export function hostMatches(pattern: string, host: string): boolean {
  return pattern === '*' || pattern === host || (pattern.startsWith('*.') && host.endsWith(pattern.slice(1)));
}
