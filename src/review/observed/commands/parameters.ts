/** Reads from a script's source which arguments it takes: argparse, click, commander, or plain use of `argv`. */

export interface Parameter {
  /** Such as `-o` and `--output`. Empty for a positional argument. */
  flags: string[];
  name: string;
  help: string;
  isRequired: boolean;
  /** The flag takes no value. */
  isSwitch?: boolean;
  isNumber?: boolean;
  choices?: string[];
  defaultValue?: string;
  /** Undefined if it belongs to the script as a whole. */
  subcommand?: string;
}

export interface Signature {
  parameters: Parameter[];
  subcommands: string[];
}

const MAX_DECLARATIONS = 500;
const MAX_DECLARATION_LENGTH = 1000;
const DECLARATION =
  /(?:\b(\w{1,60}) ?= ?)?\b(\w{1,60})?\.(add_argument|add_parser|option|requiredOption|argument|command)\(/g;
const STRING = /(["'`])((?:\\.|(?!\1)[^\\\n]){0,300})\1/g;
/** `path = sys.argv[1]`, `const path = process.argv[2]` and `FILE="${1:-}"`, or a call that opens the argument. */
const ARGV_READS: [pattern: RegExp, first: number][] = [
  [
    /(?:\b(open|\w{0,20}(?:Reader|Document|Presentation|workbook|read_\w{1,9}))\(|\b(\w{1,40}) ?= ?(?:Path\(|int\()?)sys\.argv\[(\d)\]/g,
    1,
  ],
  [/(?:\b(readFile\w{0,4})\(|\b(\w{1,40}) ?= ?(?:path\.resolve\()?)process\.argv\[(\d)\]/g, 2],
  [/^()(\w{1,40})="?\$\{?(\d)/gm, 1],
];

const FIRST_ARGUMENT = String.raw`(?:\b(?:sub)?(?:cmd|command|action)|sys\.argv\[1\]|argv\[2\]|args\[0\]|\$\{?1(?::-\w{0,20})?)\}?"?`;
const COMPARISON = new RegExp(
  String.raw`${FIRST_ARGUMENT} (?:={1,3}|in) (?<!\w = )([[(][^\])\n]{1,200}|["'][\w:-]{1,40}["'])`,
  'gi',
);
const SWITCH = new RegExp(
  String.raw`switch ?\((?:process\.)?${FIRST_ARGUMENT}\)|^case "?(?:\$\{?)?${FIRST_ARGUMENT} in`,
  'im',
);
const TAKES_FIRST_ARGUMENT =
  /\b(sub)?(cmd|command|action)\b[^\n=]{0,40}=[^\n=]{0,60}(argv|args|\$\{?1)|(argv\[[12]\]|args\[0\]|\$\{?1(:-\w{0,20})?)[}")]{0,2} (==|in\b|\{)/i;
const CASE_LABEL = /^[ \t]{0,8}(?:case ["']([\w:-]{1,40})["']:|([\w-]{1,40})(?:\|[\w|-]{1,80})?\))/gm;

const listStrings = (text: string): string[] => Array.from(text.matchAll(STRING), (match) => match[2] ?? '');

/** Returns the text from `start` to the bracket that closes the call. */
function readArguments(source: string, start: number): string {
  const text = source.slice(start, start + MAX_DECLARATION_LENGTH);
  let depth = 1;
  for (const { index, 0: bracket } of text.replace(STRING, (string) => ' '.repeat(string.length)).matchAll(/[()]/g)) {
    depth += bracket === '(' ? 1 : -1;
    if (depth === 0) return text.slice(0, index);
  }
  return text;
}

function readChoices(args: string, source: string): string[] | undefined {
  const [, list, constant] = /(?:choices ?= ?|Choice\()(?:[[({]([^\])}]*)|(?:list\(|sorted\()?(\w+))/.exec(args) ?? [];
  if (list) return /["']/.test(list) ? listStrings(list) : (list.match(/\d+/g) ?? undefined);
  if (!constant) return undefined;
  const [, definition = ''] =
    new RegExp(`^${constant}\\b[^=\\n]{0,80}= ?([[({][^\\])}]{0,600})`, 'm').exec(source) ?? [];
  const values = listStrings(definition);
  // In a dictionary, only the first string is certainly a key.
  return values.length > 0 ? values.slice(0, definition.includes(':') ? 1 : undefined) : undefined;
}

function readParameter(method: string, args: string, source: string): Parameter | undefined {
  const keyword = (name: string) => new RegExp(`\\b${name} ?= ?(?:f?["']([^"'\\n]*)|([\\w.]+))`).exec(args)?.slice(1);
  const [spelling = '', ...others] = listStrings(args.split(/\b\w+ ?=/, 1)[0] ?? '');
  const flags = [spelling, ...others].flatMap(
    (text) => (text.startsWith('-') && text.match(/(?<![\w<])-[\w-]+/g)) || [],
  );
  const name = (flags.at(-1) ?? spelling).replace(/^-+|[<>[\]]|\.\.\./g, '');
  if (!name || (flags.length === 0 && /option/i.test(method))) return undefined;
  const isCommander = /[<[]/.test(spelling) || (others.length > 0 && !args.includes('='));
  const isOptionalPositional =
    /nargs ?= ?["'][?*]|required ?= ?False|default ?=/.test(args) || spelling.startsWith('[');
  return {
    flags,
    name,
    help: `${keyword('metavar')?.[0] ?? ''} ${keyword('help')?.[0] ?? others.find((text) => !text.startsWith('-')) ?? ''}`,
    isRequired:
      flags.length > 0 ? method === 'requiredOption' || /required ?= ?True/.test(args) : !isOptionalPositional,
    isSwitch:
      /store_(true|false|const)|["'](count|version)["']|is_flag|BooleanOptional/.test(args) ||
      (isCommander && method === 'option' && !/[<[]/.test(spelling)),
    isNumber: /\btype ?= ?(int|float)\b/.test(args),
    choices: readChoices(args, source),
    defaultValue: keyword('default')?.[0] || /\bdefault ?= ?([\d.]+)/.exec(args)?.[1],
  };
}

function readArgvUses(source: string): Parameter[] {
  const parameters: Parameter[] = [];
  const create = (name = 'argument', isNumber = false) => ({ flags: [], name, help: '', isRequired: true, isNumber });
  for (const [pattern, first] of ARGV_READS)
    for (const [read, reader, name, position] of source.matchAll(pattern).take(50))
      parameters[Number(position) - first] ??= create(reader ? 'input_file' : name, read.includes('int('));
  return Array.from(parameters, (parameter = create()) => parameter);
}

/** Finds the words that a script compares its first argument with, which its help may not even mention. */
function readDispatch(source: string): string[] {
  // A variable of such a name may also hold a field of the script's input.
  if (!TAKES_FIRST_ARGUMENT.test(source)) return [];
  const compared = source
    .matchAll(COMPARISON)
    .take(100)
    .flatMap(([, values = '']) => listStrings(values));
  const start = source.search(SWITCH);
  const [body = ''] = start < 0 ? [] : source.slice(start).split(/^(?:esac|\})/m, 1);
  const labels = Array.from(body.matchAll(CASE_LABEL).take(100), ([, quoted, bare]) => quoted ?? bare ?? '');
  return [...new Set([...compared, ...labels])].filter((word) => /^(?!(help|unknown)$)[a-z][\w:-]*$/.test(word));
}

export function readSignature(source: string): Signature {
  const signature: Signature = { parameters: [], subcommands: [] };
  const subcommandByVariable = new Map<string | undefined, string>();
  for (const { index, 0: call, 1: variable, 2: receiver, 3: method = '' } of source
    .matchAll(DECLARATION)
    .take(MAX_DECLARATIONS)) {
    const args = readArguments(source, index + call.length);
    if (method === 'add_parser' || method === 'command') {
      const decorated = /\bdef (\w+)/.exec(source.slice(index, index + 2 * MAX_DECLARATION_LENGTH))?.[1];
      const subcommand = /^\s*(?:name=)?["']([\w:-]+)/.exec(args)?.[1] ?? decorated?.replaceAll('_', '-');
      if (!subcommand) continue;
      signature.subcommands.push(subcommand);
      if (variable) subcommandByVariable.set(variable, subcommand);
      continue;
    }
    const parameter = readParameter(method, args, source);
    const subcommand = method === 'add_argument' ? subcommandByVariable.get(receiver) : signature.subcommands.at(-1);
    if (parameter) signature.parameters.push({ ...parameter, subcommand });
  }
  if (signature.parameters.length + signature.subcommands.length > 0) return signature;
  const subcommands = readDispatch(source);
  return { subcommands, parameters: readArgvUses(source).slice(subcommands.length > 0 ? 1 : 0) };
}
