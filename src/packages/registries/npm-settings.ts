/** Reads npm's settings on the host. `npm config list` hides credentials, so npm's files are read too. */
import { readFile } from 'node:fs/promises';
import { parse } from 'ini';
import { describeCause, getErrorCode } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { configUnreadableError, runPackageManager } from './package-manager.ts';

export type NpmSettings = ReadonlyMap<string, string>;
type Entry = [key: string, value: string];

const toStringEntries = (values: object): Entry[] =>
  Object.entries(values).filter((entry): entry is Entry => typeof entry[1] === 'string');

/** As in npm, an unset variable is left as written, unless a question mark follows its name. */
const expandVariables = (text: string): string =>
  text.replace(
    /(?<!\\)\$\{([^${}?]+)(\?)?\}/g,
    (whole, name, optional) => process.env[name] ?? (optional ? '' : whole),
  );

const expandEntries = (entries: Entry[]): Entry[] =>
  entries.map(([key, value]) => [expandVariables(key), expandVariables(value.trim())]);

async function readFromNpm(): Promise<Entry[]> {
  const output = await runPackageManager('npm', ['config', 'list', '--json', '--global', '--no-update-notifier']);
  if (output === undefined) throw configUnreadableError('npm', 'it is not installed');
  try {
    return toStringEntries(parseJson(output));
  } catch {
    throw configUnreadableError('npm', 'its answer is not JSON');
  }
}

async function readFromFile(path: string | undefined): Promise<Entry[]> {
  try {
    return path ? toStringEntries(parse(await readFile(path, 'utf8'))) : [];
  } catch (error) {
    if (getErrorCode(error) === 'ENOENT') return [];
    throw configUnreadableError('npm', `one of its npmrc files cannot be read (${describeCause(error)})`);
  }
}

function readFromEnvironment(): Entry[] {
  return toStringEntries(process.env).flatMap(([name, value]): Entry[] => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (!key || !value) return [];
    return [[key.startsWith('//') ? key : key.replace(/(?!^)_/g, '-').toLowerCase(), value]];
  });
}

export async function readNpmSettings(): Promise<NpmSettings> {
  const reported = new Map(await readFromNpm());
  const files = await Promise.all(['globalconfig', 'userconfig'].map((key) => readFromFile(reported.get(key))));
  return new Map([...reported, ...expandEntries([...files.flat(), ...readFromEnvironment()])]);
}
