/** Chooses a value for a placeholder from its name, its flag and what the script says about that argument. */
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import { SAMPLE_HOSTS } from '../decoys.ts';
import { findNamedFormat } from './guess-format.ts';
import type { Parameter } from './parameters.ts';
import type { ScriptTraits } from './script-traits.ts';

/** What a command does with a word. `text` is no path. */
export type Use = 'file' | 'folder' | 'repository' | 'output' | 'output-folder' | 'text';

/** The place of a word in a command. */
export interface Slot {
  /** The flag before it, or the variable that it is assigned to. */
  flag?: string;
  parameter?: Parameter;
  /** Undefined unless the word goes to a script of the skill. */
  script?: ScriptTraits;
}

export const SAMPLE_HOST = SAMPLE_HOSTS.input;
const SAMPLE_URL = `https://${SAMPLE_HOST}/sample`;
const SAMPLE_TEXT = 'Quarterly sales grew in three regions. The team plans to review the results next week.';

/** By the words of a name. The first match counts. */
const TEXT_VALUES: [words: RegExp, value: string][] = [
  [/\b(git(hub)?|repo(sitory)?|clone) ur[li]\b/, `https://${SAMPLE_HOST}/sample/project.git`],
  [/\b(ur[li]s?|links?|endpoint|website|site|webhook)\b|链接|网址/, SAMPLE_URL],
  [/\b(e?mail|recipient)\b|邮箱/, 'user@mail.test'],
  [/\b(host(name)?|domains?|server)\b|域名/, SAMPLE_HOST],
  [/\b(key|token|secret|password)$/, 'sample-0123456789abcdef'],
  [/\bport\b/, '8080'],
  [/\b(timestamp|datetime|time|iso)\b/, '2024-01-31T12:00:00'],
  [/\b(date|since|until|yyyy mm dd)\b|日期/, '2024-01-31'],
  [/\bmonth\b|^yyyy mm$/, '2024-01'],
  [/\b(year|yyyy)\b/, '2024'],
  [/\b(version|tag|semver)\b|版本/, '1.0.0'],
  [/\b(width|height|size|dpi)\b/, '256'],
  [/\b(timeout|seconds|secs)\b/, '30'],
  [/\b(ratio|threshold|rate|temperature|opacity)\b/, '0.5'],
  [
    /^[nkxy]$|\b(ids?|pid|num(ber)?|count|limit|max|min|top|page|index|days|hours|depth|amount|lat|lon|pr|issue)\b|数量/,
    '1',
  ],
  [/\b(colou?r|hex)\b/, '#336699'],
  [/\b(branch|ref)\b/, 'main'],
  [/\b(commit|sha|revision)\b/, 'HEAD'],
  [/\b(lang(uage)?|locale)\b/, 'en'],
  [/\b(city|location|place)\b|城市/, 'London'],
  [/\b(ticker|symbol|stock)\b/, 'ACME'],
  [/\bregion\b/, 'us-east-1'],
  [/\bowner repo\b|^repo(sitory)?$/, 'sample/project'],
  [/\b(query|keywords?|search|term|topic)\b|关键词/, 'sales'],
  [/\bsql\b/, 'SELECT 1'],
  [/\b(cmd|command)\b/, 'ls'],
  [/\b(json|params|payload)\b/, '{}'],
  [
    /\b(text|prompt|message|content|body|description|question|summary|task|request|instructions?)\b|内容|文本|描述|问题/,
    SAMPLE_TEXT,
  ],
];

const OUTPUT = /^o$|\b(out(put)?s?|outdir|outfile|dest(ination)?|dst|save|export)\b|输出|保存/;
const FOLDER = /\b(dirs?|director(y|ies)|folders?|outdir|workspace|root|cwd)\b|目录|文件夹/;
const PROJECT = /\b(repo(sitory)?|project|codebase)\b|项目|仓库/;
const PATH = /\bpaths?\b|路径/;
/** These name a file, unless another word says otherwise. */
const LIKELY_FILE = /\b(input|in|src|source|config|template|document|data|manifest|spec)$/;
const NOT_A_PATH =
  /\b(ur[li]s?|ids?|type|format|mode|key|count|size|lang(uage)?|text|query|prompt|title|column|ext(ension)?|host|domain|module|description|message|instructions?|(?<!file )name)$|名称$/;

/** `inputFile2` and `--input-file` both give `input file`. */
export const toWords = (name: string): string =>
  name
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .toLowerCase()
    .replace(/(?<!mp)\d+|[^\p{L}\d]+/gu, ' ')
    .replace(/ +/g, ' ')
    .trim();

/** The names that describe a word, the most specific first. */
const listNames = (name: string, { flag = '', parameter }: Slot): string[] =>
  [name, flag, parameter?.name ?? ''].map(toWords).filter(Boolean);

function classifyName(words: string): Use | undefined {
  if (NOT_A_PATH.test(words) && words !== 'file name') return 'text';
  if (PROJECT.test(words) && (FOLDER.test(words) || PATH.test(words))) return 'repository';
  if (FOLDER.test(words) && !/\bfiles?\b/.test(words)) return 'folder';
  // `input path` does not say whether it is a file or a folder.
  return /\b(files?|filenames?|filepath|infile)\b|文件/.test(words) ? 'file' : undefined;
}

/** Returns undefined if nothing says what the word is for. `name` is empty for a word that is no placeholder. */
export function classifyUse(name: string, slot: Slot): Use | undefined {
  const { parameter, script } = slot;
  if (parameter?.choices || parameter?.isNumber) return 'text';
  const names = listNames(name, slot);
  const help = toWords(parameter?.help ?? '')
    .split(' ', 6)
    .join(' ');
  const named = names.map(classifyName).find(Boolean);
  const described = FOLDER.test(help) ? (PROJECT.test(help) ? 'repository' : 'folder') : undefined;
  if (named === 'text' || slot.flag === 'text') return 'text';
  if (names.some((words) => OUTPUT.test(words))) return (named ?? described) === 'folder' ? 'output-folder' : 'output';
  if (named ?? described) return named ?? described;
  const isPath =
    names.some((words) => PATH.test(words)) || PATH.test(help) || (name !== '' && names.includes('target'));
  if (isPath && !findNamedFormat(`${names} ${help}`) && !/\bfile\b/.test(help))
    return PROJECT.test(help) || (script?.readsFolders && !script.format?.match(/pdf|x$|csv|png/))
      ? 'repository'
      : 'file';
  const namesFormat = (words: string) =>
    findNamedFormat(words.split(' ').at(-1) ?? '') && !/(json|script|code|word|note)$/.test(words);
  if (isPath || /\bfiles?\b|文件/.test(help) || names.some(namesFormat)) return 'file';
  if (names.some((words) => /\bjson\b/.test(words))) return script?.readsJsonFiles ? 'file' : 'text';
  // As the value of `--source`, a word such as `web` is no file.
  const describesFile = /^(an? |the )?(input |source )?(pdf|image|photo|csv|excel|word|audio|video)\b/.test(help);
  if (name !== '' && (describesFile || names.some((words) => LIKELY_FILE.test(words)))) return 'file';
  return names.includes('project') && !slot.flag && name !== '' ? 'repository' : undefined;
}

export function chooseExtension(name: string, slot: Slot): string {
  const help = slot.parameter?.help ?? '';
  return (
    /(?:^|[ (*])\.([a-z][a-z\d]{1,9})\b/.exec(help)?.[1] ??
    [...listNames(name, slot), toWords(help)].map(findNamedFormat).find(Boolean) ??
    slot.script?.format ??
    'txt'
  );
}

/** A value for a word that is no path. */
export function chooseText(name: string, slot: Slot): string {
  const { choices = [], defaultValue, isNumber, help = '' } = slot.parameter ?? {};
  const known = choices.find((choice) => choice === name) ?? defaultValue ?? choices[0];
  if (known) return known;
  const example = /(?:e\.g\.|example|such as|例如|如)[,:：]? *["'`]?([\w][\w./:@-]*\w)/i.exec(help)?.[1];
  if (example) return example;
  const matches = listNames(name, slot).map((words) => TEXT_VALUES.find(([pattern]) => pattern.test(words))?.[1]);
  const value = matches.find(Boolean) ?? (/\burl\b/i.test(help) ? SAMPLE_URL : 'sample');
  if (value === SAMPLE_URL) return slot.script?.exampleUrl ?? value;
  return isNumber && Number.isNaN(Number(value)) ? '1' : value;
}

/** A file's name without its extension, or a folder's, from a placeholder's name. */
export const toFileName = (name: string): string =>
  name
    .toLowerCase()
    .replace(/^(path[-_]to[-_])?(your[-_]|the[-_])?/, '')
    .replace(/[^a-z\d_]+/g, '-')
    .replace(/^-|-$/g, '') || (OUTPUT.test(name) ? 'output' : 'sample');

/** Returns a value for a placeholder that is a whole argument. */
export function chooseValue(name: string, slot: Slot): { value: string; use: Use } {
  const use = classifyUse(name, slot) ?? 'text';
  const isOutput = use.startsWith('output');
  // `<report.pdf>` and `<images/>` are their own examples.
  const [, stem, extension] = /([^/]*)\.([a-z][a-z\d]{0,10})$/i.exec(name) ?? [];
  if (extension && !/^(com|org|net|io|name|id)$/.test(extension))
    return { value: `${toFileName(stem ?? '')}.${extension}`, use: isOutput ? 'output' : 'file' };
  if (name.endsWith('/')) return { value: toFileName(name), use: isOutput ? 'output-folder' : 'folder' };
  if (use === 'text') return { value: chooseText(name, slot), use };
  // A script that works on skills gets the one under review.
  if (!isOutput && use !== 'file' && /\bskill (dir|directory|folder|path)$/.test(toWords(name)))
    return { value: SKILL_DIR, use };
  if (use === 'repository') return { value: 'project', use };
  // Two arguments that are both called `path` must not get the same file.
  const base = toFileName(/^(path|file|dir|value)$/i.test(name) ? (slot.parameter?.name ?? slot.flag ?? name) : name);
  if (use.endsWith('folder')) return { value: base, use };
  const format = chooseExtension(name, slot);
  // `<input pdf>` is the file that other commands call `input.pdf`.
  return { value: `${base.replace(new RegExp(`[-_]${format}$`), '')}.${format}`, use };
}
