/** Describes package registries. A sandbox gets a registry's URL, and only the broker gets its credentials. */
import { unescape as unescapeUrl } from 'node:querystring';
import type { ConnectionSettings } from '../../broker/transport/upstream.ts';

export interface Registry {
  /** Without credentials. */
  url: string;
  /** The value of the Authorization header. */
  authorization?: string;
  /** The proxy and the certificate authorities that the package manager's own settings name. */
  connection?: ConnectionSettings;
}

/** What pip or uv is set to read, as addresses that may hold credentials. */
export interface IndexOptions {
  /** Replaces the public index. */
  main: string | undefined;
  extra: string[];
  findLinks: string[];
  noIndex: boolean;
  replacesDefault?: boolean;
}

export const splitWords = (text = ''): string[] => text.split(/\s+/).filter(Boolean);

export const formatBasicAuth = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

/** Returns undefined if the address is not an HTTP or HTTPS URL, as for a local directory. */
export function parseRegistry(address: string): Registry | undefined {
  const url = URL.parse(address);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') return undefined;
  const { username, password } = url;
  Object.assign(url, { username: '', password: '', hash: '' });
  if (!username && !password) return { url: url.href };
  return { url: url.href, authorization: formatBasicAuth(unescapeUrl(username), unescapeUrl(password)) };
}

/** Returns each URL once, with the first credentials that were given for it. */
export function deduplicate(registries: Registry[]): Registry[] {
  const byUrl = new Map<string, Registry>();
  for (const registry of registries) if (!byUrl.get(registry.url)?.authorization) byUrl.set(registry.url, registry);
  return [...byUrl.values()];
}
