/** Helpers for declaring commands, arguments and options with commander. */
import { Argument, type Command, Option } from 'commander';
import { invalidInput } from '../errors.ts';
import { splitLists } from './flags.ts';

export type Parameter = Argument | Option;

interface CommandDefinition {
  description: string;
  parameters: Parameter[];
  /** Whether this subcommand runs when its parent is given none. */
  isDefault?: boolean;
  /** Gets the arguments, then the options, then the command, as a commander action does. Returns the exit code. */
  run(...args: Parameters<Parameters<Command['action']>[0]>): Promise<number>;
}

export function addCommand(parent: Command, name: string, definition: CommandDefinition): void {
  const command = parent.command(name, { isDefault: definition.isDefault }).description(definition.description);
  for (const parameter of definition.parameters) {
    if (parameter instanceof Argument) command.addArgument(parameter);
    else command.addOption(parameter);
  }
  command.action(async (...args) => {
    process.exitCode = await definition.run(...args);
  });
}

export const argument = (name: string, description: string) => new Argument(name, description);
export const option = (flags: string, description: string) => new Option(flags, description);
export const repeatable = (flags: string, description: string) =>
  option(flags, `${description} (repeatable)`).argParser((value, previous: string[] = []) => [...previous, value]);
/** An option of other commands that users will try on this one. It is left out of the help, and explains its refusal. */
export const refusedOption = (flags: string, message: string, hint: string) =>
  new Option(flags).hideHelp().argParser(() => {
    throw invalidInput(message, hint);
  });
/** A repeatable option whose values may also be separated by commas. */
export const listOption = (flags: string, description: string) =>
  repeatable(flags, description).argParser((value, previous: string[] = []) => [...previous, ...splitLists([value])]);
