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
  parameters: Parameter[];
}

const MAX_HELP_LENGTH = 200 * KB;
const MAX_LINE_LENGTH = 400;
const MAX_LINES = 4000;
const USAGE = /^\s*(?:usage|用法|使用方法|使い方)\s?[:：]\s*/i;
const HEADING = /^ {0,4}([\p{L} ]{2,40})[:：]\s*$/u;
const COMMANDS_HEADING = /commands?$|actions$|命令/i;
const OPTION = /^\s*(?:\* +)?(-[\w-]+(?:[ =][^\s,-]\S*)?(?:,? +-[\w-]+(?:[ =][^\s,-]\S*)?){0,3})(?:\s{2,}(.*))?$/;
const MISSING_OPTION =
  /(?:required option|missing option|missing required \w+:?) ['"]?(?:-\w, )?(--[\w-]+)|(--[\w-]+) is required/gi;
/** A name with its aliases, its arguments and its description. */
const ENTRY =
  /^\s+([a-z][\w:-]*)(?:[|,] ?[\w-]+){0,4}((?: (?:[<[]\S*|[A-Z_]{2,}|--?\w\S*)){0,12})(?:\s{2,}(.*)| [-–—] .*)?$/;
const SUBCOMMAND_SLOT = /^(\[options\] )?[<[]?(sub)?(command|cmd|action)[>\]]?( |$)/i;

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

/** `name` is the script's file name. With `isSource`, the text is the script itself, whose comments may show its usage. */
export function parseHelp(text: string, name: string, isSource = false): Help {
  const help: Help = { synopses: [], examples: [], subcommands: [], parameters: [] };
  const lines = stripVTControlCharacters(text.slice(0, MAX_HELP_LENGTH))
    .split(/\r?\n/, MAX_LINES)
    .map((line) =>
      line
        .slice(0, MAX_LINE_LENGTH)
        .replace(/^╭─ (\w+) ─.*/, '$1:')
        .replaceAll('│', ' ')
        .trimEnd(),
    )
    .map((line) => (isSource ? stripCode(line) : line));
  const isProgram = (word: string) => word === '$0' || word === name || word.endsWith(`/${name}`);
  const positionals = new Set<string>();
  let [heading, entryIndent] = ['', 0];
  for (const [at, line] of lines.entries()) {
    const indent = line.search(/\S/);
    const [, title] = HEADING.exec(line) ?? [];
    if (title) [heading, entryIndent] = [title, 0];
    // In source, a section is followed by code.
    if (isSource && !title && indent <= 0) heading = '';
    if (title || indent < 0) continue;
    const isUsage = USAGE.test(line);
    let rest = line.replace(USAGE, '').trim().replace(/^\$ /, '');
    // argparse wraps a long usage line, and other examples continue with a backslash.
    for (const next of lines.slice(at + 1, at + 30)) {
      if (!rest.endsWith('\\') && !(isUsage && !isSource && /^ {7,}\S/.test(next) && !next.split(' ').some(isProgram)))
        break;
      rest = `${rest.replace(/\\$/, '')} ${next.trim()}`;
    }
    const words = rest.split(' ');
    const programAt = words.slice(0, 4).findIndex(isProgram);
    const isCall =
      programAt >= 0 &&
      words.slice(0, programAt).every((word) => /^(python3?|node|bash|sh|uv|run|npx|tsx|bun|\w+=.*)$/.test(word));
    if (isCall || (isUsage && !isSource)) {
      const start = isCall ? programAt : Number(/^(python3?|node|bash)$/.test(words[0] ?? ''));
      const [args = ''] = words
        .slice(start + 1)
        .join(' ')
        .split(/\s{3,}| #| [-–—] /);
      const isExample = !isUsage && !/usage|用法/i.test(heading);
      if (!/^[-–—:] |--help/.test(args.replace(/\[[^[\]]*\]/g, '')) && (args || !isExample))
        help[isExample ? 'examples' : 'synopses'].push(args);
      continue;
    }
    const option = parseOption(line, lines[at + 1] ?? '');
    if (option) help.parameters.push(option);
    const [, entry, synopsis = '', description = ''] = ENTRY.exec(line) ?? [];
    if (!entry || (entryIndent > 0 && indent > entryIndent)) continue;
    entryIndent = indent;
    if (COMMANDS_HEADING.test(heading) && entry !== 'help')
      help.subcommands.push({ name: entry, synopsis: dropOptions(synopsis) });
    else if (/arguments$/i.test(heading)) {
      positionals.add(entry);
      help.parameters.push({ flags: [], name: entry, help: description, isRequired: false });
    }
  }

  for (const [, ...flags] of isSource ? [] : lines.join('\n').matchAll(MISSING_OPTION).take(10)) {
    const flag = flags.find(Boolean) ?? '';
    help.parameters.push({ flags: [flag], name: flag.slice(2), help: '', isRequired: true });
  }
  const isArgparse = help.synopses[0]?.includes('[-h]');
  help.synopses = help.synopses.flatMap((written) => {
    const synopsis = dropOptions(written);
    const [, choices] = /\{([\w,:-]+)\} \.\.\.$/.exec(synopsis) ?? [];
    if (choices) help.subcommands = choices.split(',').map((each) => ({ name: each, synopsis: '' }));
    if (choices || (SUBCOMMAND_SLOT.test(synopsis) && help.subcommands.length > 0)) return [];
    // Without brackets, a word is a placeholder if it is in capitals or the help describes it as an argument.
    const afterOptions = written.slice(written.indexOf('[-h]'));
    const isPlaceholder = (word: string) =>
      /^[A-Z][A-Z\d_]*$/.test(word) || positionals.has(word) || (isArgparse && afterOptions.split(' ').includes(word));
    return synopsis.replace(/(?<=^| )[A-Za-z][\w.-]*?(?=(\.\.\.)?( |\)|$))/g, (word) =>
      isPlaceholder(word) ? `<${word}>` : word,
    );
  });
  return help;
}
