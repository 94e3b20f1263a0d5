/** Finds the indexes that `pip install` would use on the host, and their credentials. */
import { runPackageManager } from './package-manager.ts';
import { deduplicate, parseRegistry, type Registry, type RegistryConfig } from './registry.ts';

/** If the operator has set any of these, `pip config list` would omit settings. */
const LIST_ALL = { PIP_QUIET: '0', PIP_USER: '0', PIP_GLOBAL: '0', PIP_SITE: '0' };
const TRUTHY = /^(y|yes|t|true|on|1)$/i;

/** Returns the settings by `section.name`. pip prints each value as a Python string literal. */
async function readPipConfig(): Promise<Map<string, string>> {
  const list = (program: string) => runPackageManager(program, ['config', 'list'], LIST_ALL);
  const output = (await list('pip')) ?? (await list('pip3')) ?? '';
  return new Map(
    Array.from(output.matchAll(/^([\w.-]+)=['"](.*)['"]$/gm), ([, key = '', value = '']) => [
      key,
      value.replace(/\\(.)/g, (_, escaped: string) => ('nrt'.includes(escaped) ? ' ' : escaped)),
    ]),
  );
}

const joinUrls = (registries: Registry[]) => registries.map(({ url }) => url).join(' ');
const trimSlash = (url = '') => url.replace(/\/$/, '');

/** `defaults` are pip's built-in index, and the host that serves that index's files. */
export async function readPipRegistries(defaults: { index: string; files: string }): Promise<RegistryConfig> {
  const config = await readPipConfig();
  const setting = (name: string) =>
    (
      process.env[`PIP_${name.toUpperCase().replaceAll('-', '_')}`] ||
      config.get(`install.${name}`) ||
      config.get(`global.${name}`) ||
      ''
    ).trim();
  const parseAll = (addresses: string[]) => deduplicate(addresses.flatMap((address) => parseRegistry(address) ?? []));

  const indexUrls = [setting('index-url') || defaults.index, ...setting('extra-index-url').split(/\s+/)];
  const indexes = TRUTHY.test(setting('no-index')) ? [] : parseAll(indexUrls);
  const links = parseAll(setting('find-links').split(/\s+/));
  const usesDefault = indexes.some(({ url }) => trimSlash(url) === trimSlash(parseRegistry(defaults.index)?.url));
  const sources = deduplicate([...indexes, ...links, ...parseAll(usesDefault ? [defaults.files] : [])]);
  const plainHosts = sources.filter(({ url }) => url.startsWith('http:')).map(({ url }) => new URL(url).host);

  const env = {
    PIP_INDEX_URL: joinUrls(indexes.slice(0, 1)),
    PIP_EXTRA_INDEX_URL: joinUrls(indexes.slice(1)),
    // If the operator's only index is a local directory, pip must not fall back to the public one.
    PIP_NO_INDEX: indexes.length === 0 ? '1' : '',
    PIP_FIND_LINKS: joinUrls(links),
    PIP_TRUSTED_HOST: [...new Set(plainHosts)].join(' '),
  };
  return { sources, env: Object.fromEntries(Object.entries(env).filter(([, value]) => value)) };
}
