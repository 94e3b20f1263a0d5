/** Generates the command-line reference from the commander definitions. */
import { Command } from 'commander';
import { declareAll } from '../../src/cli/program.ts';
import { code, escapeText, page, table, toSentence } from './markdown.ts';

const fullName = (command: Command): string =>
  command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();

/** Returns the commands that can be run, without the groups (such as `sandbox token`) that only contain others. */
const listRunnable = (command: Command): Command[] =>
  command.commands.length > 0 ? command.commands.flatMap(listRunnable) : [command];

function describeCommand(command: Command): string[] {
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments.map((one) => [code(one.name()), escapeText(help.argumentDescription(one))]),
    ...command.options.map((one) => [code(one.flags), escapeText(help.optionDescription(one))]),
  ];
  return [
    `## ${fullName(command)}`,
    toSentence(command.description()),
    `\`\`\`text\n${help.commandUsage(command)}\n\`\`\``,
    table(['Argument or flag', 'Meaning'], rows),
  ];
}

export function generateCliPage(): string {
  const program = new Command('sandbox');
  declareAll(program, undefined);
  const commands = listRunnable(program);
  const index = commands.map((command) => [
    `[${code(fullName(command))}](#${fullName(command).replaceAll(' ', '-')})`,
    toSentence(command.description()),
  ]);
  return page('Command line', 'the command definitions in src/cli/', [
    'Every command also takes `--help`. For the output and exit codes of `sandbox exec`, see\n' +
      '[the envelope](envelope.md#on-the-command-line).',
    table(['Command', 'Purpose'], index),
    ...commands.flatMap(describeCommand),
  ]);
}
