/** Guesses from a script's source what it expects as input. It only searches the text, so any of it may be wrong. */
import { findReadFormat } from './guess-format.ts';
import { readSignature, type Signature } from './parameters.ts';

export type FieldType = 'list' | 'object' | 'number' | 'text' | 'optional';

export interface ScriptTraits extends Signature {
  /** The extension of the files that its libraries read. */
  format: string | undefined;
  /** The extensions that it looks for in a folder. */
  folderFormats: string[];
  readsFolders: boolean;
  readsStdin: boolean;
  readsJsonFiles: boolean;
  /** It iterates over the JSON that it has loaded. */
  readsJsonList: boolean;
  createsFolders: boolean;
  usesGit: boolean;
  /** The keys that it looks up in dictionaries. */
  fields: Map<string, FieldType>;
  /** The keys that it looks up in the rows of a table. */
  columns: string[];
  /** An address of the service that the skill is for, from its own examples. */
  exampleUrl?: string;
  /** Its words in capitals, among which are the variables that it reads. */
  constants: Set<string>;
  /** Every name that it quotes or uses as a property. */
  names: Set<string>;
}

const MAX_FIELDS = 60;
/** `x["key"]` or `x.get("key", default)`, with a `for` before it and the text after it. */
const FIELD_READ =
  /(?<=(\bfor [\w, ]{1,30} in (?:enumerate\()?|join\(|len\(|int\(|float\()?\b(\w{1,40}|\]|\)))(?:\[|\.get\()["']([\p{L}_][\p{L}\d_ -]{0,40})["'](?!\] ?=[^=])(?=([\],)].{0,24}))/gu;
const PAGE_URL = /https:\/\/(?:www\.)?([a-z\d]{3,40})\.[a-z]{2,6}\/(?!api|docs)[\w@-]{1,60}[/?][\w/?=.-]{1,100}\w/g;
const SEARCHED_EXTENSION = /(?<=(?:\*|ends[wW]ith\(\(?["']|suffix ?== ?["'])\.)[a-z]\w{1,5}(?=["'])/g;

function guessFieldType(before: string, after: string): FieldType {
  if (/^, ?\{|^[\])](\["|\['|\.(get|items|keys|values)\()/.test(after)) return 'object';
  if (/^(for|join|len)/.test(before) || /^, ?\[|^[\])](\[\d| or \[)/.test(after)) return 'list';
  // The script's own default is surely valid.
  if (after.startsWith(',')) return 'optional';
  return /^(int|float)/.test(before) || /^[\])]( [-*/<>]|:[,.\d])/.test(after) ? 'number' : 'text';
}

/** A script for one site rejects a made-up address. The site is recognized by the skill's name. */
export function findExampleUrl(text: string, skillName: string): string | undefined {
  const words = skillName.toLowerCase().split(/[^a-z\d]+/);
  return text
    .matchAll(PAGE_URL)
    .take(200)
    .find(([, site = '']) => words.includes(site))?.[0];
}

export function readTraits(source: string): ScriptTraits {
  const fields = new Map<string, FieldType>();
  const columns = new Set<string>();
  for (const [, before = '', owner = '', key = '', after = ''] of source.matchAll(FIELD_READ).take(2000)) {
    if (/^(environ|headers)$/.test(owner) || fields.size >= MAX_FIELDS) continue;
    const [known = 'optional', type] = [fields.get(key), guessFieldType(before, after)];
    if (known === 'optional' || (known === 'text' && type !== 'optional')) fields.set(key, type);
    if (/^(row|df|record|r)$/.test(owner)) columns.add(key);
  }
  // The script checks for these, and the type of its value is only a guess.
  for (const key of source.match(/(?<=if ["'])\w{1,40}(?=["'] in )/g) ?? [])
    if (fields.get(key) === 'text') fields.set(key, 'optional');
  const loaded = /\b(\w{1,40}) = (?:json\.loads?|JSON\.parse)\(/.exec(source)?.[1];
  const isJavaScript = /\bconst \w/.test(source);
  return {
    ...readSignature(source),
    format: findReadFormat(source),
    folderFormats: [...new Set(source.match(SEARCHED_EXTENSION))].filter(
      (each) => !/^(pyc|rels|lock|tmp|bak)$/.test(each),
    ),
    readsFolders: /os\.walk|r?glob\(|is_?dir|isDirectory|readdir|\s-d ["$]|\bfind "?\$/.test(source),
    readsStdin: /sys\.stdin\b|process\.stdin|readFileSync\((0|['"]\/dev\/stdin)|\$\(cat\)/.test(source),
    readsJsonFiles: /json\.load\(|read_text|readFile|\s-f ["$]/.test(source),
    readsJsonList: new RegExp(
      `\\bfor [\\w, (]{1,40} (in|of) ${loaded}[:)]|isinstance\\(${loaded}, list|\\b${loaded}\\.(map|forEach)\\(`,
    ).test(source),
    createsFolders: /mkdir|makedirs/.test(source),
    usesGit: /["'\s(]git(["'],| (-C|diff|log|status|rev-parse|ls-files|show|branch|add|commit)\b)/.test(source),
    fields,
    columns: [...columns],
    constants: new Set(source.match(/\b[A-Z][A-Z\d_]{1,100}/g)),
    names: new Set(source.match(isJavaScript ? /(?<=["'.])\w{2,40}\b(?!\()/g : /(?<=["'])\w{2,40}(?=["'])/g)),
  };
}
