/** npm's settings on the host. npm hides whatever looks like a credential, even in a URL, so its files are read too. */

import { readFile } from 'node:fs/promises';
import { parse } from 'ini';
import { causeOf, codeOf } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { ask, cannotAsk } from './ask.ts';

export type Settings = ReadonlyMap<string, string>;
type Entry = [key: string, value: string];

const textsOf = (values: object): Entry[] =>
  Object.entries(values).filter((entry): entry is Entry => typeof entry[1] === 'string');

/** As in npm, a variable that is not set stays as it is written, unless a question mark follows its name. */
const expand = (text: string): string =>
  text.replace(
    /(?<!\\)\$\{([^${}?]+)(\?)?\}/g,
    (whole, name, optional) => process.env[name] ?? (optional ? '' : whole),
  );

const expanded = (entries: Entry[]): Entry[] => entries.map(([key, value]) => [expand(key), expand(value.trim())]);

async function fromNpm(): Promise<Entry[]> {
  const output = await ask('npm', ['config', 'list', '--json', '--global', '--no-update-notifier']);
  if (output === undefined) throw cannotAsk('npm', 'it is not installed');
  try {
    return textsOf(parseJson(output));
  } catch {
    throw cannotAsk('npm', 'its answer is not JSON');
  }
}

async function fromFile(path: string | undefined): Promise<Entry[]> {
  try {
    return path ? textsOf(parse(await readFile(path, 'utf8'))) : [];
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw cannotAsk('npm', `one of its npmrc files cannot be read (${causeOf(error)})`);
  }
}

function fromEnvironment(): Entry[] {
  return textsOf(process.env).flatMap(([name, value]): Entry[] => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (!key || !value) return [];
    return [[key.startsWith('//') ? key : key.replace(/(?!^)_/g, '-').toLowerCase(), value]];
  });
}

export async function npmSettings(): Promise<Settings> {
  const told = new Map(await fromNpm());
  const files = await Promise.all(['globalconfig', 'userconfig'].map((key) => fromFile(told.get(key))));
  return new Map([...told, ...expanded([...files.flat(), ...fromEnvironment()])]);
}
