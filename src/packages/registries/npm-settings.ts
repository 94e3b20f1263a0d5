/** Reads npm's settings on the host. `npm config list` hides credentials, so npm's files are read too. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'ini';
import { parseJson } from '../../json.ts';
import { configUnreadableError, readConfigFile, runHostProgram } from './host-config.ts';

export type NpmSettings = ReadonlyMap<string, string>;
type Entry = [key: string, value: string];

/** A list, as `ca` and `noproxy` may be, is joined by commas. */
const toStringEntries = (values: object): Entry[] =>
  Object.entries(values)
    .map(([key, value]) => [key, Array.isArray(value) ? value.join() : value])
    .filter((entry): entry is Entry => typeof entry[1] === 'string');

const VARIABLE = /(?<!\\)\$\{([^${}?]+)(\?)?\}/g;

/** As in npm, an unset variable is left as written, unless a question mark follows its name. */
const expandVariables = (text: string): string =>
  text.replace(VARIABLE, (whole, name, optional) => process.env[name] ?? (optional ? '' : whole));

const expandEntries = (entries: Entry[]): Entry[] =>
  entries.map(([key, value]) => [expandVariables(key), expandVariables(value.trim())]);

/** Without npm, returns only where its files would be. */
async function readFromNpm(): Promise<Entry[]> {
  const output = await runHostProgram('npm', ['config', 'list', '--json', '--global', '--no-update-notifier']);
  if (output === undefined) {
    const files = { globalconfig: join(process.execPath, '../../etc/npmrc'), userconfig: join(homedir(), '.npmrc') };
    return [...Object.entries(files), ...readFromEnvironment()];
  }
  try {
    return toStringEntries(parseJson(output));
  } catch {
    throw configUnreadableError('npm', "npm's answer is not JSON");
  }
}

const readFromFile = async (path: string | undefined): Promise<Entry[]> =>
  path ? toStringEntries(parse(await readConfigFile('npm', path))) : [];

async function readFromFiles(reported: NpmSettings): Promise<Entry[]> {
  return (await Promise.all(['globalconfig', 'userconfig'].map((key) => readFromFile(reported.get(key))))).flat();
}

function readFromEnvironment(): Entry[] {
  return toStringEntries(process.env).flatMap(([name, value]): Entry[] => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (!key || !value) return [];
    return [[key.startsWith('//') ? key : key.replace(/(?!^)_/g, '-').toLowerCase(), value]];
  });
}

export async function readNpmSettings(defaultRegistry?: string): Promise<NpmSettings> {
  const reported = new Map([...toStringEntries({ registry: defaultRegistry }), ...(await readFromNpm())]);
  return new Map([...reported, ...expandEntries([...(await readFromFiles(reported)), ...readFromEnvironment()])]);
}

/** Returns the variables that npm's files take an address, certificates or credentials from, such as `NPM_TOKEN`. */
export async function listNpmrcVariables(): Promise<{ name: string; isAddress: boolean }[]> {
  const entries = await readFromFiles(new Map(await readFromNpm()));
  return entries.flatMap(([key, value]) => {
    const isAddress = /^((@.+:)?registry|(https-)?proxy)$/.test(key);
    if (!isAddress && !/^(\/\/.*|ca|cafile|noproxy)$/.test(key)) return [];
    return Array.from(`${key} ${value}`.matchAll(VARIABLE), ([, name = '']) => ({ name, isAddress }));
  });
}
