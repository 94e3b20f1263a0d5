/** Finds the registries that `npm install` would use on the host, and their credentials. */

import { splitCertificates } from '../../broker/transport/trusted-certificates.ts';
import type { ConnectionSettings } from '../../broker/transport/upstream.ts';
import { configUnreadableError, readCertificates } from './host-config.ts';
import { type NpmSettings, readNpmSettings } from './npm-settings.ts';
import { deduplicate, formatBasicAuth, parseRegistry, type Registry } from './registry.ts';

export interface NpmRegistries {
  sources: Registry[];
  /** Points npm in the sandbox at the sources. It holds no credential. */
  npmrc: string;
  /** True if the host has no npm and no setting that names the main registry. */
  usesDefault: boolean;
}

const REGISTRY_KEY = /^(@[\w.~-]+:)?registry$/;

/** npm stores credentials under a URL without its scheme, and uses the longest such prefix of the registry's URL. */
function findAuthorization(url: string, settings: NpmSettings): string | undefined {
  const { host, pathname } = new URL(url);
  const start = `//${host}${pathname.replace(/\/?$/, '/')}`;
  for (let prefix = start; prefix.length > '//'.length; prefix = prefix.replace(/([^/]+|\/)$/, '')) {
    const [token, auth, user, password] = ['_authToken', '_auth', 'username', '_password'].map((name) =>
      settings.get(`${prefix}:${name}`),
    );
    if (token) return `Bearer ${token}`;
    if (auth) return `Basic ${auth}`;
    if (user && password) return formatBasicAuth(user, Buffer.from(password, 'base64').toString());
  }
  return undefined;
}

/** npm uses `https-proxy` for every registry, and `proxy` only without it. */
async function readConnection(settings: NpmSettings): Promise<ConnectionSettings> {
  const inline = splitCertificates(settings.get('ca')?.replaceAll('\\n', '\n') ?? '');
  const [proxy] = ['https-proxy', 'proxy']
    .map((key) => ({ name: `npm's setting "${key}"`, value: settings.get(key) ?? '' }))
    .filter(({ value }) => !['', 'false', 'null'].includes(value));
  const certificates = [...inline, ...(await readCertificates('npm', settings.get('cafile')))];
  return { certificates, proxy, noProxy: settings.get('noproxy') };
}

/** `defaultRegistry` applies if the host's settings name none. */
export async function readNpmRegistries(defaultRegistry?: string): Promise<NpmRegistries> {
  const settings = await readNpmSettings(defaultRegistry);
  const keys = [...settings.keys()].filter((key) => REGISTRY_KEY.test(key)).sort();
  const connection = await readConnection(settings);
  const registries = keys.map((key): Registry => {
    const registry = parseRegistry(settings.get(key) ?? '');
    // Skipping it would fetch a private scope's packages from another registry.
    if (!registry) throw configUnreadableError('npm', `its setting "${key}" is not an http or https URL`);
    const authorization = findAuthorization(registry.url, settings);
    return { ...registry, ...(authorization && { authorization }), connection };
  });
  const npmrc = registries.map(({ url }, index) => `${keys[index]}=${url}\n`).join('');
  return { sources: deduplicate(registries), npmrc, usesDefault: !settings.has('registry') };
}
