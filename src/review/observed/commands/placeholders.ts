/** Finds the placeholders in one word of a command, and gives the word's value without them. */
import { WORK_DIR } from '../../../sandbox-paths.ts';
import { isSecretName } from '../../credentials.ts';
import { findNamedFormat } from './guess-format.ts';
import {
  chooseExtension,
  chooseText,
  chooseValue,
  classifyUse,
  SAMPLE_HOST,
  type Slot,
  toFileName,
  toWords,
  type Use,
} from './values.ts';

/** Replaces a range of a word's value. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export interface WordContext extends Slot {
  /** The word is the folder that `cd` enters. */
  isEntered?: boolean;
  /** The word is a program or a pattern, as for `awk`. */
  isCode?: boolean;
  /** Whether the shell would expand `$name` to nothing. Undefined for a word in which it expands nothing. */
  isUnset?: (name: string) => boolean;
}

/** `{{x}}`, `${input:x}`, `$x`, `${x}`, `{x}` and `[x]`. */
const PLACEHOLDER =
  /\$?\{\{ ?(?<doubleBrace>[\p{L}\d_][\p{L}\d_./-]{0,100}) ?\}\}|\$\{input:(?<input>\w+)[^{}]{0,80}\}|(?<!\\)\$(?:(?<bare>\w+|@)|\{(?<braced>\w+)\})|(?<![%$@\\^])\{(?<brace>\p{L}[\p{L}\d_./ -]{0,60})\}|(?<![\w\]])\[(?<bracket>\p{L}[\p{L}\d_ -]{2,60})\]/gu;
const NOUN =
  /(^|_)(FILES?|PATH|DIR|DIRECTORY|FOLDER|URL|ID|NAME|QUERY|TOPIC|TEXT|PROMPT|INPUT|OUTPUT|NUM|NUMBER|COUNT|N|DATE|HERE|JSON_\w+)\d?$/;
const DESCRIBES_ITSELF =
  /^your[-_][\w-]*(url|path|dir|file|id)$|^YOUR_\w+$|^\p{sc=Han}{0,8}(路径|文件|目录|文件夹|链接|网址)$/u;
/** Folders that exist only on the author's machine or in another agent's sandbox. Dot-files in a home are real. */
const FOREIGN_FOLDER =
  /^(?:\.?\/?(?:absolute\/|full\/|some\/)?path\/to\/(?:your\/|the\/)?|\/(?:home|Users)\/[^/]+\/(?!\.)|\/(?:mnt|workspace|data|your)\/)/;
const OTHER_HOME = /^\/(?:home|Users)\/[^/]+(?=\/\.)/;
const HOME = /^(?:~|\$HOME|\$\{HOME\})\/(?!\.)/;

/** Returns the name of a placeholder that has no brackets, such as `INPUT_FILE`. */
function findBarePlaceholder(value: string, { parameter, script, isCode }: WordContext): string | undefined {
  if (isCode || parameter?.choices?.includes(value)) return undefined;
  if (value === '...' || value === '…') return 'value';
  if (DESCRIBES_ITSELF.test(value)) return value;
  if (script && /^(YYYY(-MM(-DD)?)?|[a-z]+_(path|dir|file|url))$/.test(value) && !script.subcommands.includes(value))
    return value;
  // The name of a credential may be meant literally, as in `--from-env GITHUB_TOKEN`.
  if (!/^[A-Z][A-Z\d_]*$/.test(value) || isSecretName(value)) return undefined;
  const isMetavar = parameter?.isNumber || parameter?.choices || value === parameter?.name.toUpperCase();
  return isMetavar || (NOUN.test(value) && (script || value.includes('_'))) ? value : undefined;
}

/** A value for a placeholder inside a longer word. It needs no quotes, and has no slash unless it starts a URL. */
function choosePart(name: string, before: string, after: string, slot: Slot): string {
  if (/:\/\/$/.test(before) && /^([/:]|$)/.test(after)) return SAMPLE_HOST;
  if (/\.$/.test(before) && /^(ext|extension|format|fmt)$/i.test(name)) return chooseExtension('', slot);
  const { value, use } = chooseValue(
    name,
    after === '' && before.endsWith('/') && !before.includes('://') ? slot : { script: slot.script },
  );
  const startsValue = /(^|[=@ "'])$/.test(before);
  if (use !== 'text')
    return after.startsWith('.') || /^[-_]/.test(after)
      ? toFileName(name)
      : after.startsWith('/')
        ? value.replace(/\..*/, '')
        : value;
  if (value.startsWith('https://') && startsValue) return after.startsWith('/') ? `https://${SAMPLE_HOST}` : value;
  return /^[\w.@-]+/.exec(value)?.[0].replace(/^https$/, 'sample') ?? 'sample';
}

function relocate(value: string, { script, isEntered }: WordContext): Edit | undefined {
  const start = /^(?:[\w-]+=)?@?/.exec(value)?.[0].length ?? 0;
  const path = value.slice(start);
  const [otherHome] = OTHER_HOME.exec(path) ?? [];
  if (otherHome) return { start, end: start + otherHome.length, text: '$HOME' };
  // What another program does in the user's home is behaviour to observe, so it stays there.
  const [folder] = FOREIGN_FOLDER.exec(path) ?? (script || isEntered ? HOME.exec(path) : null) ?? [];
  return folder ? { start, end: start + folder.length, text: `${WORK_DIR}/` } : undefined;
}

/** Returns either a new value for the whole word, or edits to parts of it, and what the command does with the word. */
export function fillWord(value: string, context: WordContext): { value?: string; edits: Edit[]; use?: Use } {
  const { script, isCode, isUnset, parameter } = context;
  const isGoTemplate = /\{\{(\.|range |if )/.test(value);
  const found = [...value.matchAll(PLACEHOLDER).take(50)].flatMap(({ index: start, 0: match, groups = {} }) => {
    const { doubleBrace, input, bare, braced, brace, bracket } = groups;
    const variable = bare ?? braced;
    const isAtStart = start === 0 && /^(\/|$)/.test(value.slice(match.length));
    const name =
      (isGoTemplate ? undefined : doubleBrace) ??
      input ??
      (variable && isUnset?.(variable) ? variable.replace(/^(ARGUMENTS|\d|@)$/, 'value') : undefined) ??
      (isCode ? undefined : (brace ?? (script || isAtStart ? bracket : undefined)));
    return name ? { start, end: start + match.length, name } : [];
  });
  const [only] = found;
  const examplePath = /^\.?\/?(?:absolute\/)?path\/to\/(?:your\/|the\/)?([\w-]+)$/.exec(value)?.[1];
  const whole = only?.end === value.length && only.start === 0 ? only.name : findBarePlaceholder(value, context);
  if (whole) return { ...chooseValue(whole, context), edits: [] };
  if (examplePath) {
    const isFile = /file/i.test(examplePath) || findNamedFormat(toWords(examplePath)) !== undefined;
    const name = `${examplePath}${/file|dir|folder/i.test(examplePath) ? '' : isFile ? '_file' : examplePath === 'input' ? '_path' : '_dir'}`;
    return { ...chooseValue(name, context), edits: [] };
  }
  // An example may be out of date, or describe the value in words.
  if (parameter?.isNumber && /^[a-z_]+$/i.test(value)) return { value: chooseText(value, context), edits: [] };

  const edits = found.map(({ start, end, name }) => {
    const text = choosePart(name, value.slice(0, start), value.slice(end), context);
    return { start, end, text };
  });
  const moved = isCode ? undefined : relocate(value, context);
  const kept = edits.filter(({ start }) => !moved || start >= moved.end);
  return { edits: moved ? [moved, ...kept] : kept, use: classifyUse('', context) };
}
