/** The registries that `npm install` would use on the host. */
import { cannotAsk } from './ask.ts';
import { npmSettings, type Settings } from './npm-settings.ts';
import { basic, distinct, type Registries, type Registry, registryAt } from './registry.ts';

const REGISTRY_KEY = /^(@[\w.~-]+:)?registry$/;

/** npm keeps credentials under a URL without its scheme, and takes the longest one that a registry is below. */
function authorizationFor(url: string, settings: Settings): string | undefined {
  const { host, pathname } = new URL(url);
  const start = `//${host}${pathname.replace(/\/?$/, '/')}`;
  for (let place = start; place.length > '//'.length; place = place.replace(/([^/]+|\/)$/, '')) {
    const [token, auth, user, password] = ['_authToken', '_auth', 'username', '_password'].map((name) =>
      settings.get(`${place}:${name}`),
    );
    if (token) return `Bearer ${token}`;
    if (auth) return `Basic ${auth}`;
    if (user && password) return basic(user, Buffer.from(password, 'base64').toString());
  }
  return undefined;
}

export async function npmRegistries(): Promise<Registries> {
  const settings = await npmSettings();
  const keys = [...settings.keys()].filter((key) => REGISTRY_KEY.test(key)).sort();
  const registries = keys.map((key): Registry => {
    const registry = registryAt(settings.get(key) ?? '');
    // Going on without it would fetch a private scope's names from another registry.
    if (!registry) throw cannotAsk('npm', `its setting "${key}" is not an http or https URL`);
    const authorization = authorizationFor(registry.url, settings);
    return authorization ? { ...registry, authorization } : registry;
  });
  const npmrc = registries.map(({ url }, index) => `${keys[index]}=${url}\n`).join('');
  return { sources: distinct(registries), env: {}, npmrc };
}
