/** Combines the operator's pip and uv settings into the indexes that an install uses, and their credentials. */
import type { ConnectionSettings } from '../../broker/transport/upstream.ts';
import type { IndexSettings } from '../protocol.ts';
import { readCertificates } from './host-config.ts';
import { readPipSettings } from './pip-settings.ts';
import { deduplicate, parseRegistry, type Registry } from './registry.ts';
import { readUvSettings } from './uv-settings.ts';

export interface PythonRegistries {
  indexes: Registry[];
  findLinks: Registry[];
  /** False if either tool is set to replace or disable the public index, even by a local directory. */
  usesDefault: boolean;
  strategy: string | undefined;
  connection: ConnectionSettings;
}

/** Local directories are left out, because an install cannot see them. */
const parseAll = (addresses: (string | undefined)[]) =>
  deduplicate(addresses.flatMap((address = '') => parseRegistry(address) ?? []));
const toUrls = (registries: Registry[]) => registries.map(({ url }) => url);
const trimSlash = (url = '') => url.replace(/\/$/, '');

export async function readPythonRegistries(): Promise<PythonRegistries> {
  const [uv, pip] = await Promise.all([readUvSettings(), readPipSettings()]);
  const enabled = [uv, pip].filter(({ noIndex }) => !noIndex);
  return {
    indexes: parseAll([...enabled.flatMap(({ extra }) => extra), ...enabled.map(({ main }) => main)]),
    findLinks: parseAll([...uv.findLinks, ...pip.findLinks]),
    usesDefault: [uv, pip].every(({ main, noIndex, replacesDefault }) => !main && !noIndex && !replacesDefault),
    strategy: uv.strategy,
    connection: {
      certificates: await readCertificates('pip', pip.cert ?? process.env.REQUESTS_CA_BUNDLE),
      proxy: pip.proxy ? { name: 'pip\'s setting "proxy"', value: pip.proxy } : undefined,
    },
  };
}

/** Whether an install reads the public index, whose files come from another host. */
export const readsDefault = ({ indexes, usesDefault }: PythonRegistries, index: string | undefined): boolean =>
  usesDefault || indexes.some(({ url }) => trimSlash(url) === trimSlash(index));

/** The public index always comes last, so it is never asked for a name that one of the operator's own has. */
export function addDefaultIndex(
  registries: PythonRegistries,
  defaults: { index?: string; files?: string },
): { sources: Registry[]; settings: IndexSettings } {
  const { findLinks, strategy, connection } = registries;
  const own = registries.indexes.filter(({ url }) => trimSlash(url) !== trimSlash(defaults.index));
  const { index, files } = readsDefault(registries, defaults.index) ? defaults : {};
  const indexes = [...own, ...parseAll([index])];
  return {
    sources: deduplicate([...indexes, ...findLinks, ...parseAll([files])]).map((one) => ({ ...one, connection })),
    settings: { indexes: toUrls(indexes), findLinks: toUrls(findLinks), strategy },
  };
}
