/** Derives commands from what a script prints as its help: argparse, click, commander, or a hand-written usage line. */
import { posix } from 'node:path';
import { quoteForShell } from '../../../display-text.ts';
import type { Skill } from '../../../skill/skill.ts';
import type { FilledCommand } from './command.ts';
import { fillCommand } from './fill.ts';
import { type Help, parseHelp } from './help-text.ts';
import { toPlaceholder } from './notation.ts';
import type { Parameter } from './parameters.ts';
import { type Documents, formatInvocation, SkillIndex } from './skill-index.ts';
import { splitStatements } from './statements.ts';
import { chooseValue, classifyUse } from './values.ts';

const MAX_COMMANDS = 12;
const MAX_SUBCOMMANDS = 30;
/** An option that gives a script something to work on. */
const MAIN_OPTION = /^(input|in|file|path|url|query|text|prompt|topic|source|dir|name)([-_](file|path|dir))?$/;

const formatParameter = ({ flags, name, isSwitch }: Parameter) =>
  [...flags.slice(-1), ...(isSwitch ? [] : [toPlaceholder(name)])].join(' ');

/** Returns the arguments of each call that the help describes, in the notation of a manual. */
function listSynopses(help: Help, parameters: Parameter[], subcommand: string[], leading: Parameter[]): string[] {
  const required = parameters.filter(({ isRequired }) => isRequired);
  const isMissing = (synopsis: string, { flags }: Parameter) =>
    flags.length > 0 && !flags.some((flag) => synopsis.split(/[\s=(|]/).includes(flag));
  // The script's own arguments go before its subcommand.
  const isLeading = (parameter: Parameter) => subcommand.length > 0 && leading.includes(parameter);
  const derived = [
    ...required.filter(isLeading).map(formatParameter),
    ...subcommand,
    ...required.filter((each) => !isLeading(each)).map(formatParameter),
  ];
  const synopses = help.synopses.length > 0 && !required.some(isLeading) ? help.synopses : [derived.join(' ')];
  const complete = synopses.map((synopsis) =>
    [synopsis, ...required.filter((parameter) => isMissing(synopsis, parameter)).map(formatParameter)].join(' '),
  );
  // A script whose arguments are all optional usually needs one of them all the same.
  const main = parameters.find(
    (parameter) =>
      !parameter.isSwitch &&
      !parameter.defaultValue &&
      (MAIN_OPTION.test(parameter.name) || (parameter.flags.length === 0 && classifyUse('', { parameter }))),
  );
  const [first = ''] = complete;
  return required.length === 0 && main && !/[<{]/.test(first)
    ? [`${first} ${formatParameter(main)}`, ...complete]
    : complete;
}

/**
 * `helpText` is what the script printed for `--help` after `subcommand`, or when it lacked an argument. If it shows no
 * usage, the script's source is read instead. Each of the returned `subcommands` may have help of its own.
 */
export function commandsFromHelp(
  skill: Skill,
  script: string,
  helpText: string,
  subcommand: string[] = [],
  documents?: Documents,
): { commands: FilledCommand[]; subcommands: string[][] } {
  const index = new SkillIndex(skill, documents);
  const source = index.read(script);
  const traits = index.getTraits(script);
  const name = posix.basename(script);
  const printed = parseHelp(helpText, name);
  const isDeclared = /add_argument|@click\./.test(source);
  const hasUsage = printed.synopses.length + printed.subcommands.length > 0;
  const found = hasUsage || isDeclared ? printed : parseHelp(source, name, true);
  const isOwn = (synopsis: string) => subcommand.every((word) => synopsis.split(' ').includes(word));
  const help = { ...found, synopses: found.synopses.filter(isOwn), examples: found.examples.filter(isOwn) };
  const declared = traits.parameters.filter((each) => [undefined, subcommand.at(-1)].includes(each.subcommand));

  // A script that ignores `--help` after a subcommand prints its main help again.
  const isMainHelp = subcommand.some((word) => help.subcommands.some((each) => each.name === word));
  const listed = isMainHelp ? [] : help.subcommands.map((each) => each.name);
  const names = listed.length === 0 && subcommand.length === 0 ? traits.subcommands : listed;
  const subcommands = [...new Set(names)].slice(0, MAX_SUBCOMMANDS).map((each) => [...subcommand, each]);
  const own = help.subcommands.filter((each) =>
    isMainHelp ? each.name === subcommand.at(-1) : each.synopsis || (help.leading && !isDeclared),
  );
  const prefix = isMainHelp ? subcommand.slice(0, -1) : subcommand;
  const fromList = own.map((each) => [help.leading || prefix.join(' '), each.name, each.synopsis].join(' '));
  const leading = /add_argument/.test(source) ? declared.filter((each) => each.subcommand === undefined) : [];
  const needsOwn = subcommands.length === 0 && fromList.length === 0;
  const synopses = needsOwn ? listSynopses(help, [...declared, ...printed.parameters], subcommand, leading) : fromList;

  const invocation = formatInvocation(skill, script);
  const texts = [...help.examples.slice(0, 3), ...synopses].flatMap(
    (args) => splitStatements(`${invocation} ${args}`)[0]?.variants ?? [],
  );
  const commands = [...new Set(texts)].slice(0, MAX_COMMANDS).map((text) => {
    const input = traits.readsStdin && !/[<{]/.test(text) && chooseValue('input', { script: traits }).value;
    return fillCommand(input ? `${text} < ${quoteForShell(input)}` : text, index, help.parameters);
  });
  // The review has run the script without arguments already.
  const byText = new Map(commands.filter(({ text }) => text !== invocation).map((command) => [command.text, command]));
  return { commands: [...byText.values()], subcommands };
}
