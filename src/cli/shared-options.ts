/** The options that several commands share. */
import { BACKEND_SETTINGS } from '../backend-names.ts';
import { SandboxError } from '../errors.ts';
import { option, repeatable } from './define-command.ts';

/** A user who passes two policies may expect both to apply, so silently using the last could drop a restriction. */
export function rejectSecondPolicy(value: string, previous: string | undefined): string {
  if (previous === undefined) return value;
  const hint = 'To combine policies, list them under "extends" in one file.';
  throw new SandboxError('INVALID_POLICY', '--policy is given more than once.', hint);
}

export const JSON_OUTPUT = option('--json', 'print the result as JSON');
export const ROOT = option('--root <dir>', 'the directory from which a script without a manifest may import files');
export const NO_JAIL = option(
  '--no-jail',
  'run JavaScript workers without seccomp or bubblewrap, unless the policy requires them; only for skills you trust',
);
export const STATE = option(
  '--state <dir>',
  'the directory for history, approvals and added skills (default: $SANDBOX_STATE, or a per-user directory)',
);
export const APPROVE = repeatable(
  '--approve <kinds>',
  'give approvals in advance, as a comma-separated list of call, dangerous, network, install and files',
);

/** The options that configure a runtime. */
export const SETUP_OPTIONS = [
  option(
    '--policy <preset|file>',
    'the policy to enforce: strict (the default), standard, interactive, permissive, or a YAML or JSON file',
  ).argParser(rejectSecondPolicy),
  repeatable('--skills <dir>', 'a directory of skills for the catalog, instead of ./skills and .agents/skills'),
  NO_JAIL,
];

/** The options that extend or override the policy for one command. */
export const GRANT_OPTIONS = [
  repeatable('--allow-host <host>', 'allow network requests to this host or host:port'),
  repeatable('--secret <NAME@HOST>', 'let the skill send your variable NAME to HOST, without seeing its value'),
  repeatable('--env <K=V>', 'set an environment variable for the skill'),
  repeatable('--limit <K=V>', 'set a resource limit, such as timeout=5s or memory=1GB'),
  option('--backend <name>', 'the kind of sandbox to run the skill in').choices(BACKEND_SETTINGS),
];

/** The options that decide how a skill runs, and with what access. */
export const POLICY_OPTIONS = [
  ...SETUP_OPTIONS,
  STATE,
  ...GRANT_OPTIONS,
  ROOT,
  option('--command <shell text>', "run this shell command in the skill's sandbox, instead of a script"),
];

/** The options of the commands that call a skill. */
export const CALL_OPTIONS = [
  option('--input <JSON|@file|->', "the skill's input: JSON text, @ and the path of a JSON file, or - for stdin"),
  option('--stdin <file|->', "the file to use as the program's standard input, or - for this command's stdin"),
  repeatable('--file <path>', "copy this file or directory into the skill's working directory"),
  option('--out <dir>', "the directory for the skill's output files (default for exec: sandbox-out/<executionId>)"),
  option('--no-out', "discard the skill's output files"),
  option('--events <file|->', "append the call's events to this file as JSON Lines, or with - write them to stderr"),
  option('--json', 'print JSON, even on a terminal'),
  ...POLICY_OPTIONS,
  APPROVE,
];
