/**
 * Splits a git configuration file into tokens that keep its exact text, so that parts can be replaced and the rest left
 * as it is. The text has one Latin-1 character for each byte.
 */
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { MB } from '../../../units.ts';

export interface ConfigToken {
  /** `invalid` is the rest of a line that this parser cannot read. */
  kind: 'header' | 'entry' | 'comment' | 'space' | 'invalid';
  text: string;
  /** The section that the token opens or is in, in lower case. */
  section: string;
  subsection: string | undefined;
  /** An entry's key, in lower case, and its value without quotes and escapes. Both are empty for other tokens. */
  key: string;
  value: string;
}

export const MAX_CONFIG_BYTES = MB;
const SPACE = /[ \t\r\n]+|^\xef\xbb\xbf/y;
const HEADER = /\[([a-z\d.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n]){0,1024})")?\]/iy;
const KEY = /([a-z][a-z\d-]*)[ \t]*(?:=|(?=\r?\n|$))/iy;
const REST_OF_LINE = /[^\n]*?(?=\r?\n|$)/y;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', b: '\b' };

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

/** Reads to the end of the value's last line, which a backslash can continue and a comment can end. */
function readValue(text: string, start: number): { value: string; end: number } {
  const lengthOfLineEnd = (at: number) => (text[at] === '\n' ? 1 : text.startsWith('\r\n', at) ? 2 : 0);
  let [value, end, isQuoted, isComment] = ['', start, false, false];
  for (; end < text.length && !lengthOfLineEnd(end); end++) {
    const character = text.charAt(end);
    isComment ||= !isQuoted && (character === '#' || character === ';');
    if (isComment) continue;
    if (character === '"') isQuoted = !isQuoted;
    else if (character !== '\\') value += character;
    else if (lengthOfLineEnd(end + 1)) end += lengthOfLineEnd(end + 1);
    else value += ESCAPES[text.charAt(++end)] ?? text.charAt(end);
  }
  return { value: value.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, ''), end };
}

export function parseConfig(text: string): ConfigToken[] {
  const tokens: ConfigToken[] = [];
  let [position, section, subsection] = [0, '', undefined as string | undefined];
  const add = (kind: ConfigToken['kind'], length: number, key = '', value = '') => {
    tokens.push({ kind, text: text.slice(position, position + length), section, subsection, key, value });
    position += length;
  };
  while (position < text.length) {
    const [space, header, key] = [SPACE, HEADER, KEY].map((pattern) => matchAt(pattern, text, position));
    if (space) add('space', space[0].length);
    else if (header) {
      // `[section.subsection]` is the older spelling.
      const [name = '', ...rest] = String(header[1]).toLowerCase().split('.');
      [section, subsection] = [name, header[2]?.replace(/\\(.)/gs, '$1') ?? (rest.join('.') || undefined)];
      if (rest.length > 0 && header[2] !== undefined) subsection = `${rest.join('.')}.${subsection}`;
      add('header', header[0].length);
    } else if (key) {
      const { value, end } = readValue(text, position + key[0].length);
      add('entry', end - position, String(key[1]).toLowerCase(), value);
    } else {
      const { length } = matchAt(REST_OF_LINE, text, position)?.[0] ?? '';
      add('#;'.includes(text.charAt(position)) ? 'comment' : 'invalid', length);
    }
  }
  return tokens;
}

/** Returns every value of a key in any subsection, as UTF-8 text. `name` is in lower case, such as `core.worktree`. */
export const listValues = (tokens: ConfigToken[], ...names: string[]): string[] =>
  tokens
    .filter(({ section, key }) => names.includes(`${section}.${key}`))
    .map(({ value }) => Buffer.from(value, 'latin1').toString());

export const resolveConfigPath = (base: string, value: string): string =>
  resolve(base, value.replace(/^~(?=\/)/, homedir));

/** Returns the absolute paths that the file at `path` includes, whatever the conditions are. */
export const listIncludes = (tokens: ConfigToken[], path: string): string[] =>
  listValues(tokens, 'include.path', 'includeif.path').map((value) => resolveConfigPath(dirname(path), value));
