/** A registry's address is kept apart from its credentials: the sandbox gets the first, and only the broker the second. */
import { unescape as unescapeUrl } from 'node:querystring';

export interface Registry {
  /** It holds no credentials. */
  url: string;
  /** The whole value of the header. */
  authorization?: string;
}

export interface RegistryConfig {
  /** Their origins are all that an installation may read. */
  sources: Registry[];
  /** With `npmrc`, what makes pip or npm in the sandbox use the sources. Neither holds a credential. */
  env: Record<string, string>;
  npmrc?: string;
}

export const formatBasicAuth = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

/** Undefined for what is not on the web, such as a folder of the host's. */
export function parseRegistry(address: string): Registry | undefined {
  const url = URL.parse(address);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') return undefined;
  const { username, password } = url;
  Object.assign(url, { username: '', password: '', hash: '' });
  if (!username && !password) return { url: url.href };
  return { url: url.href, authorization: formatBasicAuth(unescapeUrl(username), unescapeUrl(password)) };
}

/** Each address once, with the first credentials that were given for it. */
export function deduplicate(registries: Registry[]): Registry[] {
  const byUrl = new Map<string, Registry>();
  for (const registry of registries) if (!byUrl.get(registry.url)?.authorization) byUrl.set(registry.url, registry);
  return [...byUrl.values()];
}
