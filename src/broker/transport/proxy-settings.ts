/** Chooses the operator's proxy for a request, from the environment variables that curl reads. It does no I/O. */
import { unescape as unescapeUrl } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import { formatHostPattern, isAddress, normalizeHost } from '../../policy/hosts.ts';
import type { RequestTarget } from '../../policy/network.ts';

const SCHEMES = ['http', 'https', 'socks4', 'socks4a', 'socks5', 'socks5h'] as const;
/** curl's default, also for an HTTP proxy. */
const DEFAULT_PORT = 1080;
/** The protocol has one byte for each length. */
const MAX_SOCKS5_LOGIN_BYTES = 255;

export interface ProxyServer {
  scheme: (typeof SCHEMES)[number];
  host: string;
  port: number;
  credentials: { user: string; password: string } | undefined;
  /** The name of the variable or setting. Messages show this, because the value may hold a password. */
  setting: string;
}

export interface ProxySetting {
  name: string;
  value: string;
}

/** What a program's own settings, such as npm's, say about the proxy. */
export interface ProxyOverrides {
  /** Takes precedence over the variables. */
  proxy?: ProxySetting;
  /** Adds to `NO_PROXY`. */
  noProxy?: string;
}

type Destination = Pick<RequestTarget, 'secure' | 'host' | 'port'>;

/** The lower-case name wins, and an empty variable counts as unset. */
function readVariable(env: NodeJS.ProcessEnv, lowerCaseName: string): ProxySetting | undefined {
  return [lowerCaseName, lowerCaseName.toUpperCase()]
    .map((name) => ({ name, value: env[name]?.trim() ?? '' }))
    .find(({ value }) => value);
}

function parseProxy({ name, value }: ProxySetting): ProxyServer {
  const [, givenScheme = 'http', rest] = /^(?:([a-z][a-z\d]*):\/\/)?(.*)$/is.exec(value) ?? [];
  const wanted = givenScheme.toLowerCase().replace(/^socks$/, 'socks4');
  const scheme = SCHEMES.find((known) => known === wanted);
  if (!scheme) throw new Error(`${name} must have one of the schemes ${SCHEMES.join(', ')}`);
  // Under its real scheme, the parser would drop an explicit port 80.
  const url = URL.parse(`proxy://${rest}`);
  const host = url && normalizeHost(url.hostname);
  // A later "@" means that the parser took the start of a password for the host and port.
  if (!host || `${url.pathname}${url.search}${url.hash}`.includes('@'))
    throw new Error(
      `${name} is not a URL like http://user:password@host:3128. Percent-encode a / ? or # in a password`,
    );
  const credentials = { user: unescapeUrl(url.username), password: unescapeUrl(url.password) };
  if (
    scheme.startsWith('socks5') &&
    Object.values(credentials).some((part) => Buffer.byteLength(part) > MAX_SOCKS5_LOGIN_BYTES)
  )
    throw new Error(`the user name and the password in ${name} must each be at most ${MAX_SOCKS5_LOGIN_BYTES} bytes`);
  return {
    scheme,
    host,
    port: Number(url.port || (scheme === 'https' ? 443 : DEFAULT_PORT)),
    credentials: url.username || url.password ? credentials : undefined,
    setting: name,
  };
}

/** A range matches only a host that is written as an address. No name is resolved to compare it with one. */
function isInRange(host: string, cidr: string): boolean {
  if (!isAddress(host) || !ipaddr.isValidCIDR(cidr)) return false;
  const [address, range] = [ipaddr.parse(host), ipaddr.parseCIDR(cidr)];
  return address.kind() === range[0].kind() && address.match(range);
}

/** Beyond what curl accepts, an entry may start with `*.` or end with a port, as many other programs allow. */
function matchesNoProxyEntry(entry: string, { host, port }: Destination): boolean {
  if (entry.includes('/')) return isInRange(host, entry);
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (Number(onlyPort) !== port) return false;
  const domain = normalizeHost(name.replace(/^\*?\./, ''));
  return name === '*' || host === domain || (domain !== undefined && host.endsWith(`.${domain}`));
}

/** Returns undefined for a direct connection. Throws if the setting that applies is invalid. */
export function findProxy(
  destination: Destination,
  overrides: ProxyOverrides = {},
  env = process.env,
): ProxyServer | undefined {
  const setting =
    overrides.proxy ??
    readVariable(env, destination.secure ? 'https_proxy' : 'http_proxy') ??
    readVariable(env, 'all_proxy');
  if (!setting) return undefined;
  const exempt = [readVariable(env, 'no_proxy')?.value, overrides.noProxy].join().split(/[\s,]+/);
  return exempt.some((entry) => matchesNoProxyEntry(entry, destination)) ? undefined : parseProxy(setting);
}

/** For the operator. A skill is not told the proxy's address. */
export const formatProxy = (proxy: ProxyServer): string => `${proxy.scheme}://${formatHostPattern(proxy)}`;
