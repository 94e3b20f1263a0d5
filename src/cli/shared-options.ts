/** The flags that several commands share. */
import { type Command, Option } from 'commander';
import { SandboxError } from '../errors.ts';

export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** Two policies on one line could be meant to add up, and silently taking the last could drop a restriction. */
export function rejectSecondPolicy(value: string, earlier: string | undefined): string {
  if (earlier === undefined) return value;
  throw new SandboxError(
    'INVALID_POLICY',
    '--policy is given more than once.',
    'To combine policies, list them under "extends" in one file.',
  );
}

export const withState = (command: Command): Command =>
  command.option('--state <dir>', 'where history, approvals and added skills are kept (default: SANDBOX_STATE)');

export const withApprove = (command: Command): Command =>
  command.option(
    '--approve <kinds>',
    'say yes in advance: call, dangerous, network, install or files, with commas between',
    collect,
  );

export const withNoJail = (command: Command): Command =>
  command.option(
    '--no-jail',
    'run workers with no jail, unless the policy requires one; only for skills that you trust',
  );

export function withSetupFlags(command: Command): Command {
  return withNoJail(command)
    .option(
      '--policy <preset|file>',
      'strict (the default), standard, permissive, or a YAML or JSON file',
      rejectSecondPolicy,
    )
    .option(
      '--skills <dir>',
      'where the catalog finds skills (repeatable; default: ./skills and .agents/skills)',
      collect,
    );
}

export function withGrantFlags(command: Command): Command {
  return command
    .option('--allow-host <host>', 'allow a host, or host:port, for this call (repeatable)', collect)
    .option(
      '--secret <NAME@HOST>',
      'let the variable NAME be sent to HOST, without showing it to the skill (repeatable)',
      collect,
    )
    .option('--env <K=V>', "set one of the skill's environment variables (repeatable)", collect)
    .option('--limit <K=V>', 'set a limit, such as timeout=5s or memory=1GB (repeatable)', collect)
    .addOption(new Option('--backend <name>', 'where to run').choices(['auto', 'isolate', 'container']));
}

export function withPolicyFlags(command: Command): Command {
  return withGrantFlags(withState(withSetupFlags(command)))
    .option('--root <dir>', 'the folder that a script with no manifest imports from')
    .option('--command <shell text>', "run this in the skill's container, in place of a script");
}

export function withCallFlags(command: Command): Command {
  return withApprove(withPolicyFlags(command))
    .option('--input <JSON|@file|->', "the skill's input")
    .option('--stdin <file|->', "a program's standard input")
    .option('--file <path>', 'copy a file or folder into the working directory (repeatable)', collect)
    .option(
      '--out <dir>',
      'where to save the files that the skill writes (for exec, by default: sandbox-out/<executionId>)',
    )
    .option('--no-out', 'discard those files')
    .option('--events <file|->', 'write events as JSON Lines to a file, or to stderr')
    .option('--json', 'print JSON, even on a terminal');
}
