/** Host names and addresses: one spelling for each, and the patterns that a policy writes for them. */
import ipaddr from 'ipaddr.js';

export interface HostPattern {
  /** `*`, `*.` and a name, a name, or an address. */
  host: string;
  /** What an absent port means depends on the list that the pattern stands in. */
  port?: number | '*';
}

export function isAddress(host: string): boolean {
  return host.includes(':') || /^\d+\.\d+\.\d+\.\d+$/.test(host);
}

/**
 * Lower case, no trailing dot, punycode, and an address in its shortest form without brackets. The URL parser does
 * most of this, so a policy and a request cannot disagree on what a spelling means. Undefined if it is no host.
 */
export function normalizeHost(raw: string): string | undefined {
  const bracketed = raw.includes(':') && !raw.startsWith('[') ? `[${raw}]` : raw;
  if (/[\s/\\?#@]|\]./.test(bracketed)) return undefined;
  const host = URL.parse(`http://${bracketed}/`)?.hostname;
  if (host?.startsWith('[')) return ipaddr.process(host.slice(1, -1)).toString();
  // The URL standard lets `*`, `$`, quotes and more into a name. None can be resolved, and a hint must not repeat them.
  return host && host.length <= 254 && /^([a-z0-9_][a-z0-9_-]*\.)*[a-z0-9_][a-z0-9_-]*\.?$/.test(host)
    ? host.replace(/\.$/, '')
    : undefined;
}

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** Anything that is not plain global unicast is non-public, the IPv6 ranges that embed an IPv4 address included. */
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

/** Throws a plain error that gives the right spelling. */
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

/** `host` is normalized, and may itself be a pattern. `*.example.org` matches any subdomain, and not the apex. */
export function hostMatches(pattern: string, host: string): boolean {
  return pattern === '*' || pattern === host || (pattern.startsWith('*.') && host.endsWith(pattern.slice(1)));
}
