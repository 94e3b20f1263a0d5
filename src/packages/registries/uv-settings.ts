/** Reads uv's settings for indexes, from its variables and from the user's and the system's `uv.toml`. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { configUnreadableError, listConfigDirs, readConfigFile } from './host-config.ts';
import { type IndexOptions, splitWords } from './registry.ts';

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const urls = z.optional(z.array(z.string()));
const namedIndex = z.object({ url: z.string(), name: text, default: flag, explicit: flag, format: text });
const table = z.object({
  index: z.optional(z.array(namedIndex)),
  'index-url': text,
  'extra-index-url': urls,
  'find-links': urls,
  'no-index': flag,
  'index-strategy': text,
});
const configFile = z.extend(table, { pip: z.optional(table) });
type Table = z.infer<typeof table>;
type NamedIndex = z.infer<typeof namedIndex>;

function listFiles(): string[] {
  const { UV_CONFIG_FILE, UV_NO_CONFIG = '' } = process.env;
  if (UV_CONFIG_FILE) return [UV_CONFIG_FILE];
  if (/^(1|true|yes|on)$/i.test(UV_NO_CONFIG)) return [];
  const { system, user } = listConfigDirs();
  const toPath = (dir: string) => join(dir, 'uv/uv.toml');
  return [toPath(user), ...[...system, '/etc'].map(toPath).filter(existsSync).slice(0, 1)];
}

async function readTables(path: string): Promise<Table[]> {
  const content = await readConfigFile('uv', path);
  if (!content) return [];
  const { parse } = await import('smol-toml');
  try {
    const settings = configFile.parse(parse(content));
    return [settings.pip ?? {}, settings];
  } catch {
    throw configUnreadableError('uv', `${path} is not a valid uv.toml`);
  }
}

function readEnvironment(): Table {
  const { UV_INDEX, UV_DEFAULT_INDEX, UV_INDEX_URL, UV_EXTRA_INDEX_URL, UV_FIND_LINKS, UV_INDEX_STRATEGY } =
    process.env;
  const toIndex = (value: string): NamedIndex => {
    const [, name, url = value] = /^([\w.-]+)=(.*)/.exec(value) ?? [];
    return { name, url };
  };
  const main = splitWords(UV_DEFAULT_INDEX).map((value) => ({ ...toIndex(value), default: true }));
  return {
    index: [...splitWords(UV_INDEX).map(toIndex), ...main],
    'index-url': UV_INDEX_URL,
    'extra-index-url': splitWords(UV_EXTRA_INDEX_URL),
    'find-links': UV_FIND_LINKS?.split(','),
    'index-strategy': UV_INDEX_STRATEGY,
  };
}

/** uv takes the credentials of an index that has a name from two variables. */
function toUrl({ url, name }: NamedIndex): string {
  const parsed = URL.parse(url);
  const [username = '', password = ''] = ['USERNAME', 'PASSWORD'].map((part) =>
    encodeURIComponent(process.env[`UV_INDEX_${name?.toUpperCase().replace(/\W/g, '_')}_${part}`] ?? ''),
  );
  return parsed && (username || password) ? Object.assign(parsed, { username, password }).href : url;
}

export async function readUvSettings(): Promise<IndexOptions & { strategy?: string }> {
  // The first table that has a single value decides it. Lists are joined.
  const tables = [readEnvironment(), ...(await Promise.all(listFiles().map(readTables))).flat()];
  const select = ({ index = [] }: Table, isWanted: (index: NamedIndex) => unknown) => index.filter(isWanted).map(toUrl);
  const isSearched = ({ explicit, format }: NamedIndex) => !explicit && format !== 'flat';
  const mains = tables.flatMap((one) => [
    ...select(one, (index) => index.default && isSearched(index)),
    one['index-url'],
  ]);
  return {
    main: mains.find(Boolean),
    extra: tables.flatMap((one) => [
      ...select(one, (index) => !index.default && isSearched(index)),
      ...(one['extra-index-url'] ?? []),
    ]),
    findLinks: tables.flatMap((one) => [
      ...select(one, ({ format, explicit }) => format === 'flat' && !explicit),
      ...(one['find-links'] ?? []),
    ]),
    noIndex: tables.map((one) => one['no-index']).find((value) => value !== undefined) ?? false,
    // An index that is marked as the default replaces the public one, even if it is not searched.
    replacesDefault: tables.some(({ index = [] }) => index.some((entry) => entry.default)),
    strategy: tables.map((one) => one['index-strategy']).find(Boolean),
  };
}
