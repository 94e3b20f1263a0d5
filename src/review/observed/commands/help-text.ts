/** Parses a script's help into its usage lines, its examples, its subcommands and its options. */
import { stripVTControlCharacters } from 'node:util';
import { KB } from '../../../units.ts';
import type { Parameter } from './parameters.ts';

export interface Help {
  /** The arguments of each usage line, with every placeholder in angle brackets. */
  synopses: string[];
  /** The arguments of each example. */
  examples: string[];
  subcommands: { name: string; synopsis: string }[];
  /** The arguments that come before a subcommand. */
  leading: string;
  parameters: Parameter[];
}

const MAX_HELP_LENGTH = 200 * KB;
const MAX_LINE_LENGTH = 400;
const MAX_LINES = 4000;
const MAX_CONTINUED_LINES = 30;
const MAX_CALLS = 50;
const LAUNCHER = /^(python3?|node|bash|sh|uv|run|npx|tsx|bun|\w+=.*)$/;
/** The top of a box that the library Rich draws around a section. */
const BOX_TITLE = /^╭─ (\w+) ─.*/;
const USAGE = /^\s*(?:usage|用法|使用方法|使い方)\s?[:：]\s*/i;
const HEADING = /^ {0,4}([\p{L} ]{2,40})[:：]\s*$/u;
const COMMANDS_HEADING = /commands?$|actions$|命令/i;
const OPTION = /^\s*(?:\* +)?(-[\w-]+(?:[ =][^\s,-]\S*)?(?:,? +-[\w-]+(?:[ =][^\s,-]\S*)?){0,3})(?:\s{2,}(.*))?$/;
const MISSING_OPTION =
  /(?:required option|missing option|missing required \w+:?) ['"]?(?:-\w, )?(--[\w-]+)|(--[\w-]+) is required/gi;
/** A name with its aliases, its arguments and its description. */
const ENTRY =
  /^\s+([a-z][\w:-]*)(?:[|,] ?[\w-]+){0,4}((?: (?:[<[]\S*|[A-Z_]{2,}|--?\w\S*)){0,12})(?:\s{2,}(.*)| [-–—] .*)?$/;
const SUBCOMMAND_SLOT = /(?<=^| )[<[](sub)?(command|cmd|action)[>\]]( |$)|^command( |$)|\{[\w,:-]+\} \.\.\.$/i;

/** Returns the text that a line of source prints or documents. */
const stripCode = (line: string) =>
  line
    .replace(/^\s*(?:#+|\/\/|\*|(?:echo(?: -e)? |(?:print|console\.\w+|sys\.exit|die)[( ])f?["'`]|"""|''')/, '')
    .replace(/\\n.*|["'`](?:, ?file=sys\.stderr)?\);?$|" ?>&2.*|"""$/, '')
    .replace(/^([^"]*)"$/, '$1')
    .replace(/\$\(basename "?\$0"?\)|\$\{0##\*\/\}|\{sys\.argv\[0\]\}|%\(prog\)s/, '$0')
    .replaceAll('\\"', '"');

function parseOption(line: string, nextLine: string): Parameter | undefined {
  const [, spelling, help = OPTION.test(nextLine) ? '' : nextLine.trim()] = OPTION.exec(line) ?? [];
  const flags: string[] = spelling?.match(/(?<![\w<{[,-])-[\w-]+/g) ?? [];
  if (!spelling || flags.includes('--help')) return undefined;
  const metavar = /[ =]([^\s,-]\S*)$/.exec(spelling)?.[1] ?? /^[A-Z]{3,}(?=\s{2})/.exec(help)?.[0];
  return {
    flags,
    name: flags.at(-1)?.replace(/^-+/, '') ?? '',
    help: `${metavar ?? ''} ${help}`,
    isRequired: /[[(]required[\])]|必填/i.test(help),
    isSwitch: metavar === undefined,
    isNumber: /^<?(N|INT(EGER)?|FLOAT|NUM(BER)?)>?$/i.test(metavar ?? ''),
    choices: /^[{[<]([\w.-]+([,|][\w.-]+)+)/.exec(metavar ?? '')?.[1]?.split(/[,|]/),
    defaultValue: /default: ["']?([\w.-]+)["']?[\])]/.exec(help)?.[1],
  };
}

/** Removes the groups in square brackets that start with a flag, since generated help lists every option there. */
function dropOptions(synopsis: string): string {
  let [result, depth] = ['', 0];
  for (const part of synopsis.split(/(\[-?|\])/)) {
    if (part === '[-' || (depth > 0 && part === '[')) depth++;
    else if (depth === 0) result += part;
    else if (part === ']') depth--;
  }
  return result
    .replace(/\[(options|args)\](\.\.\.)?/gi, '')
    .replace(/\s+/g, ' ')
    .trim();
}

function splitLines(text: string, isSource: boolean): string[] {
  return stripVTControlCharacters(text.slice(0, MAX_HELP_LENGTH))
    .split(/\r?\n/, MAX_LINES)
    .map((line) => line.slice(0, MAX_LINE_LENGTH))
    .map((line) => (isSource ? stripCode(line) : line.replace(BOX_TITLE, '$1:').replaceAll('│', ' ')).trimEnd());
}

/** Returns the arguments if the first line shows a call of the script. The other lines may continue it. */
function readCall([line = '', ...following]: string[], name: string, isSource: boolean): string | undefined {
  const isProgram = (word: string) => word === '$0' || word === name || word.endsWith(`/${name}`);
  // Printed usage may call the program by any name, and argparse wraps it.
  const isPrintedUsage = !isSource && USAGE.test(line);
  let text = line.replace(USAGE, '').trim().replace(/^\$ /, '');
  for (const next of following) {
    if (!text.endsWith('\\') && !(isPrintedUsage && /^ {7,}\S/.test(next) && !next.split(' ').some(isProgram))) break;
    text = `${text.replace(/\\$/, '')} ${next.trim()}`;
  }
  const words = text.split(' ');
  const start = words.findIndex((word) => !LAUNCHER.test(word));
  if (!isPrintedUsage && !isProgram(words[start] ?? '')) return undefined;
  const rest = ` ${words.slice(start + 1).join(' ')}`;
  // A description may follow the arguments.
  return rest.split(/\s{3}| #| [-–—:] /, 1)[0]?.trim();
}

/** Puts the placeholders of a usage line in angle brackets. */
function markPlaceholders(usage: string, positionals: Set<string>): string {
  // In argparse's usage, every plain word after the options is an argument.
  const afterOptions = usage.includes('[-h]') ? usage.slice(usage.indexOf('[-h]')).split(' ') : [];
  const isPlaceholder = (word: string) =>
    /^[A-Z][A-Z\d_]*$/.test(word) || positionals.has(word) || afterOptions.includes(word);
  return dropOptions(usage).replace(/(?<=^| )[A-Za-z][\w.-]*?(?=(\.\.\.)?( |\)|$))/g, (word) =>
    isPlaceholder(word) ? `<${word}>` : word,
  );
}

function listMissingOptions(text: string): Parameter[] {
  return Array.from(text.matchAll(MISSING_OPTION).take(10), ([, before, after = '']) => {
    const flag = before ?? after;
    return { flags: [flag], name: flag.slice(2), help: '', isRequired: true };
  });
}

/** `name` is the script's file name. With `isSource`, the text is the script itself, whose comments may show its usage. */
export function parseHelp(text: string, name: string, isSource = false): Help {
  const lines = splitLines(text, isSource);
  const parameters = isSource ? [] : listMissingOptions(lines.join('\n'));
  const help: Help = { synopses: [], examples: [], subcommands: [], leading: '', parameters };
  const usages: string[] = [];
  const positionals = new Set<string>();
  let [heading, entryIndent] = ['', 0];
  for (const [at, line] of lines.entries()) {
    const indent = line.search(/\S/);
    const [, title] = HEADING.exec(line) ?? [];
    // In source, a section is followed by code.
    if (title || (isSource && indent <= 0)) [heading, entryIndent] = [title ?? '', 0];
    if (title || indent < 0) continue;
    const args = readCall(lines.slice(at, at + MAX_CONTINUED_LINES), name, isSource);
    if (args !== undefined) {
      if (/^(-h|--help)$/.test(args) || usages.length + help.examples.length >= MAX_CALLS) continue;
      if (USAGE.test(line) || USAGE.test(`${heading}:`)) usages.push(args);
      else if (args) help.examples.push(args);
      continue;
    }
    const option = parseOption(line, lines[at + 1] ?? '');
    if (option) parameters.push(option);
    const [, entry, synopsis = '', description = ''] = ENTRY.exec(line) ?? [];
    // A line that is indented further continues a description.
    if (!entry || (entryIndent > 0 && indent > entryIndent)) continue;
    entryIndent = indent;
    if (COMMANDS_HEADING.test(heading) && entry !== 'help')
      help.subcommands.push({ name: entry, synopsis: markPlaceholders(synopsis, positionals) });
    else if (/arguments$/i.test(heading)) {
      positionals.add(entry);
      parameters.push({ flags: [], name: entry, help: description, isRequired: false });
    }
  }

  for (const usage of usages) {
    const synopsis = markPlaceholders(usage, positionals);
    const [, choices] = /\{([\w,:-]+)\} \.\.\.$/.exec(synopsis) ?? [];
    if (choices) help.subcommands = choices.split(',').map((each) => ({ name: each, synopsis: '' }));
    const slot = help.subcommands.length > 0 ? synopsis.search(SUBCOMMAND_SLOT) : -1;
    if (slot < 0) help.synopses.push(synopsis);
    else help.leading = synopsis.slice(0, slot).trim();
  }
  return help;
}
