/**
 * Turns the notation of manuals into valid shell: `<file>`, `[--optional]`, `a|b`, `...` and Windows paths. A
 * placeholder comes out as `{{name}}`, which the shell reads as part of a word.
 */
import { isCommonProgram } from './programs.ts';
import { COMMENT, HERE_DOCUMENT, maskQuoted, QUOTED, replacePlain } from './quote-mask.ts';

const MAX_CHOICES = 6;
const MAX_NESTING = 4;
const ANGLE_PLACEHOLDER = /(?<!<)<(?![\s(&<!?=])([^<>\n;&$`]{0,80}[^<>\s;&$`=-])>/g;
const HTML_TAG = /^(a|b|i|p|br|hr|div|span|h\d|html|head|body|script|img|table|svg)( .*)?$/;
const WINDOWS_PATH =
  /(?<![\w\\])(?:(?:[A-Za-z]:|%\w+%|\$env:\w+|\.|~)(?:\\[\w.{}-]+)+|[\w.{}$-]{1,80}(?:\\[\w.{}-]{1,80}){1,8}\.(?:py|sh|[mc]?[jt]s)\b)/g;
const CHOICE_GROUP =
  /(?<= |=)(?:\{\w[\w.-]*(?:(?:,| ?\| ?)[\w.-]+)+\}|\([\w.-]+(?: ?\| ?[\w.-]+)+\)|[\w.-]+(?:\|[\w.-]+)+)(?=\s|$)/g;
/** The innermost brackets. `[ -f x ]` is a test, and `[a-z]*` is a pattern. */
const OPTIONAL_GROUP = /(?<=[ [])\[(?![\s[])[^[\]\n]{1,300}\](?=[\s\]]|\.\.\.|$)/g;
const ANY_ARGUMENTS = /^(\W*(options?|opts|flags?|args?|arguments|params|extra|other|选项|参数)\W*|\W*)+$|\.\.\.|…/i;
/** Without one of these, a script has nothing to work on, even if its manual calls the argument optional. */
const MAIN_ARGUMENT = /^(?!.*out).*(input|file|path|dir|folder|url|query|text|prompt|topic|文件|路径|目录)/i;
/** After a command, in place of a comment. */
const DESCRIPTION = / (?:(?:→|—|\/\/) .*|(?<=[^&|; ] {1,40})\(\p{L}[^()|\n]{0,200}\)$)/gu;
const ONLY_INFORMS = /^(-h|--help|--version|--dry-run)\b/;

export const toPlaceholder = (name: string): string => `{{${name.replace(/[^\p{L}\d_./-]+/gu, '_')}}}`;

function convertAnglePlaceholders(text: string): string {
  const mask = maskQuoted(text);
  const hasMarkup = /<\/\w{1,20}>| \/>/.test(text);
  return text.replace(ANGLE_PLACEHOLDER, (match, name: string, index: number) => {
    const isQuoted = mask[index] === QUOTED;
    const isCode = hasMarkup || HTML_TAG.test(name) || /[A-Za-z]/.test(text[index - 1] ?? '') || name.includes('@');
    if (mask[index] === HERE_DOCUMENT || (isQuoted && isCode)) return match;
    // `<json|csv>` lists values, and `<file|url>` lists kinds of value.
    const isChoice =
      /^[\w.-]+( ?\| ?[\w.-]+)+$/.test(name) && !/(^|[|_-])(file|url|path|dir|id|name)([|_-]|$)/i.test(name);
    const [first = ''] = name.split('|');
    if (isChoice) return isQuoted ? first.trim() : `{${name}}`;
    return toPlaceholder(first);
  });
}

const convertWindowsPaths = (text: string): string =>
  text
    .replace(WINDOWS_PATH, (path) =>
      path
        .replaceAll('\\', '/')
        .replace(/^(%|\$env:)\w+%?/, '$HOME')
        .replace(/^\w:/, ''),
    )
    .replace(/^(?:py(?: -3[\d.]*)?|python3?\.exe)(?= )/, 'python3');

function resolveOptionalGroup(content: string, before: string, includesAll: boolean): string {
  const isValue = /(^|[ [])--?[A-Za-z][\w-]* $/.test(before);
  const [first = ''] = content.split(/ \| |\|(?=-)/);
  if (first.startsWith('-')) {
    // A bare word after an optional flag describes its value: `[--out directory]`.
    const withValue = first.replace(/(?<=^\S+ )[a-z_]*(dir|directory|path|file|name|url|n)$/, toPlaceholder);
    return includesAll && !ONLY_INFORMS.test(first) ? withValue : '';
  }
  const name = content.replace(/^["']|["']$/g, '').trim();
  if (!isValue && (ANY_ARGUMENTS.test(name.slice(0, 16)) || name.includes('...'))) return '';
  if (!isValue && !includesAll && !MAIN_ARGUMENT.test(name)) return '';
  return /^[\w.-]+(\|[\w.-]+)+$|^\{|=/.test(name) ? name : toPlaceholder(name);
}

function resolveOptionalGroups(text: string, includesAll: boolean): string {
  let result = text;
  for (let depth = 0; depth < MAX_NESTING && result.includes('['); depth++) {
    const outer = result;
    result = replacePlain(outer, OPTIONAL_GROUP, (group, index) =>
      resolveOptionalGroup(group.slice(1, -1), outer.slice(Math.max(0, index - 60), index), includesAll),
    );
  }
  return result;
}

/** Returns one text for each value of the first list of choices. Later lists give their first value. */
function expandChoices(text: string): string[] {
  let count = 0;
  const choose = (position: number) => {
    let isFirst = true;
    return replacePlain(text, CHOICE_GROUP, (group) => {
      const values = group.match(/[\w.-]+/g) ?? [];
      if (/^[\w.-]/.test(group) && values.slice(1).some(isCommonProgram)) return group;
      if (isFirst) count = values.length;
      const value = values[isFirst ? position : 0] ?? group;
      isFirst = false;
      return value;
    });
  };
  const texts = [choose(0)];
  while (texts.length < Math.min(count, MAX_CHOICES)) texts.push(choose(texts.length));
  return texts;
}

/** Removes comments and joins continued lines. A manual often has a comment after the backslash, which a shell rejects. */
function joinLines(text: string): string {
  const withoutComments = replacePlain(
    text.replace(/\\[ \t]+(#.*)?$/gm, '\\'),
    new RegExp(`${COMMENT}+`, 'g'),
    () => '',
  );
  return replacePlain(withoutComments, /\\\n\s*/g, () => ' ');
}

/** Returns the commands that the text stands for, starting with the simplest. */
export function resolveNotation(written: string): string[] {
  let text = convertWindowsPaths(convertAnglePlaceholders(joinLines(written)));
  text = replacePlain(text, /\{\{ [\w. -]{1,60} \}\}/g, (match) => toPlaceholder(match.slice(3, -3)));
  text = replacePlain(text, /(?<= )\(-[^()\n]{1,200}\)/g, (group) => group.slice(1, -1).split('|')[0] ?? '');
  text = replacePlain(text, DESCRIPTION, () => '');
  // `run.py ... --fast` leaves out the arguments that an earlier example showed.
  text = replacePlain(text, /(?<=\.(?:py|sh|m?js) )\.\.\.(?= -)/g, () => toPlaceholder('value'));
  const variants = [false, true].map((includesAll) => {
    const resolved = resolveOptionalGroups(text, includesAll);
    const withoutEllipses = replacePlain(resolved, /(?<=[ }])(\.\.\.|…)(?=\s|$)/g, (_, index) =>
      / --\w[\w-]* $/.test(resolved.slice(Math.max(0, index - 60), index)) ? toPlaceholder('value') : '',
    );
    return expandChoices(replacePlain(withoutEllipses, /(?<=\S) {2,}/g, () => ' ').trim());
  });
  return [...new Set([...(variants[0] ?? []), ...(variants[1]?.slice(0, 1) ?? [])])];
}
