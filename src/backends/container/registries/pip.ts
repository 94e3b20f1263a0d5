/** The indexes that `pip install` would use on the host. */
import { ask } from './ask.ts';
import { distinct, type Registries, type Registry, registryAt } from './registry.ts';

/** Set by the operator, any of these would make `pip config list` leave settings out. */
const LIST_ALL = { PIP_QUIET: '0', PIP_USER: '0', PIP_GLOBAL: '0', PIP_SITE: '0' };
const YES = /^(y|yes|t|true|on|1)$/i;

/** By `section.name`. pip prints each value as a Python string. */
async function configured(): Promise<Map<string, string>> {
  const list = (program: string) => ask(program, ['config', 'list'], LIST_ALL);
  const output = (await list('pip')) ?? (await list('pip3')) ?? '';
  return new Map(
    Array.from(output.matchAll(/^([\w.-]+)=['"](.*)['"]$/gm), ([, key = '', value = '']) => [
      key,
      value.replace(/\\(.)/g, (_, escaped: string) => ('nrt'.includes(escaped) ? ' ' : escaped)),
    ]),
  );
}

const urlsOf = (registries: Registry[]) => registries.map(({ url }) => url).join(' ');
const withoutSlash = (url = '') => url.replace(/\/$/, '');

/** `defaults` are pip's built-in index, and the host that serves that index's files. */
export async function pipRegistries(defaults: { index: string; files: string }): Promise<Registries> {
  const files = await configured();
  const setting = (name: string) =>
    (
      process.env[`PIP_${name.toUpperCase().replaceAll('-', '_')}`] ||
      files.get(`install.${name}`) ||
      files.get(`global.${name}`) ||
      ''
    ).trim();
  const onTheWeb = (addresses: string[]) => distinct(addresses.flatMap((address) => registryAt(address) ?? []));

  const written = [setting('index-url') || defaults.index, ...setting('extra-index-url').split(/\s+/)];
  const indexes = YES.test(setting('no-index')) ? [] : onTheWeb(written);
  const links = onTheWeb(setting('find-links').split(/\s+/));
  const usesDefault = indexes.some(({ url }) => withoutSlash(url) === withoutSlash(registryAt(defaults.index)?.url));
  const sources = distinct([...indexes, ...links, ...onTheWeb(usesDefault ? [defaults.files] : [])]);
  const plainHosts = sources.filter(({ url }) => url.startsWith('http:')).map(({ url }) => new URL(url).host);

  const env = {
    PIP_INDEX_URL: urlsOf(indexes.slice(0, 1)),
    PIP_EXTRA_INDEX_URL: urlsOf(indexes.slice(1)),
    // An operator whose only index is a folder has not chosen the public one.
    PIP_NO_INDEX: indexes.length === 0 ? '1' : '',
    PIP_FIND_LINKS: urlsOf(links),
    PIP_TRUSTED_HOST: [...new Set(plainHosts)].join(' '),
  };
  return { sources, env: Object.fromEntries(Object.entries(env).filter(([, value]) => value)) };
}
