/** The commands that a review derives from a skill's instructions and from its scripts' help. */
import type { SampleRequest } from '../samples/samples.ts';

export interface FilledCommand {
  /** Shell text for a call's `command`, without placeholders. It repeats any `cd` or assignment that it depends on. */
  text: string;
  /** The skill's scripts that it runs or imports, as keys of the snapshot. */
  scripts: string[];
  /** The first argument of the script, if that is a plain word such as `list`. */
  subcommand?: string;
  /** The files and folders that it seems to read. An earlier command may have made one of them already. */
  inputs: SampleRequest[];
  /** The credentials and settings that it takes from the environment. */
  variables: string[];
}

export interface DocumentedCommand extends FilledCommand {
  /** The command as the instructions spell it. */
  written: string;
  file: string;
  line: number;
  /** An agent runs it unasked, as a hook or as it loads the file. */
  isAutomatic?: boolean;
}
