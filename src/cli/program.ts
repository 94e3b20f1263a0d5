/** The commands and their flags. Each command's code loads only when it is the one that was asked for. */
import { Command, CommanderError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import type { Spawned } from '../backends/isolate/spawn.ts';
import { SandboxError } from '../errors.ts';
import { execCommand } from './exec.ts';
import { describeError, USAGE_ERROR } from './terminal.ts';

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** Two policies on one line could be meant to add up, and silently taking the last could drop a restriction. */
function once(value: string, earlier: string | undefined): string {
  if (earlier === undefined) return value;
  throw new SandboxError(
    'INVALID_POLICY',
    '--policy is given more than once.',
    'To combine policies, list them under "extends" in one file.',
  );
}

function withPolicyFlags(command: Command): Command {
  return command
    .option('--policy <preset|file>', 'strict (the default), standard, permissive, or a YAML or JSON file', once)
    .option('--allow-host <host>', 'allow a host, or host:port, for this call (repeatable)', collect)
    .option(
      '--secret <NAME@HOST>',
      'let the variable NAME be sent to HOST, without showing it to the skill (repeatable)',
      collect,
    )
    .option('--env <K=V>', "set one of the skill's environment variables (repeatable)", collect)
    .option('--limit <K=V>', 'set a limit, such as timeout=5s or memory=1GB (repeatable)', collect)
    .option('--root <dir>', 'the folder that a script with no manifest imports from')
    .option('--command <shell text>', "run this in the skill's container, in place of a script")
    .addOption(new Option('--backend <name>', 'where to run').choices(['auto', 'isolate', 'container']));
}

function withCallFlags(command: Command): Command {
  return withPolicyFlags(command)
    .option('--input <JSON|@file|->', "the skill's input")
    .option('--stdin <file|->', "a program's standard input")
    .option('--file <path>', 'copy a file or folder into the working directory (repeatable)', collect)
    .option(
      '--out <dir>',
      'where to save the files that the skill writes (for exec, by default: sandbox-out/<executionId>)',
    )
    .option('--no-out', 'discard those files')
    .option(
      '--approve <kinds>',
      'say yes in advance: call, dangerous, network or install, with commas between',
      collect,
    )
    .option('--events <file|->', 'write events as JSON Lines to a file, or to stderr')
    .option('--json', 'print JSON, even on a terminal');
}

function build(head: Spawned | undefined): Command {
  const program = new Command('sandbox').description(manifest.description).version(manifest.version).exitOverride();
  const finish = (exitCode: number) => {
    process.exitCode = exitCode;
  };

  withCallFlags(program.command('exec').description('run a skill in a sandbox, and print its envelope'))
    .argument('<skill>', "a script, or a skill's folder")
    .argument('[args...]', 'arguments for a program; put -- before them')
    .addOption(
      new Option('--raw', "pass a program's stdin, stdout, stderr and exit code straight through").conflicts('json'),
    )
    .action(async (skill, args, flags) => finish(await execCommand(skill, args, flags, head)));

  withCallFlags(
    program.command('review').description('show what a skill really does, and draft the least policy that it needs'),
  )
    .argument('<skills...>', "scripts, skills' folders, or folders of skills; a program's arguments follow --")
    .addOption(new Option('--static', 'only read, and run nothing').conflicts(['live', 'draftPolicy']))
    .option('--live', 'watch one ordinary call, with its real network, secrets and approvals')
    .option('--format <name>', 'text (the default), json, sarif or html')
    .option(
      '--fail-on <severity>',
      'exit with 1 from low, medium, high or critical on; also none, or add ",incomplete"',
      'high',
    )
    .option('--draft-policy <file>', 'write the narrowest policy under which the observed runs work')
    .option('--against <old>', 'show what is new since an older version, or since a report saved as JSON')
    .option('--accepted <file>', 'findings that do not count, in a file outside the skill')
    .option('--accept <id>', 'add a finding to that file (repeatable)', collect)
    .option('--reason <text>', 'why it is accepted')
    .action(async (words: string[], flags, command: Command) => {
      const args = process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [];
      const paths = words.slice(0, words.length - args.length);
      if (paths.length === 0) command.error('error: name a skill before --');
      finish(await (await import('./review/command.ts')).reviewCommand(paths, args, flags, head));
    });

  program
    .command('prepare')
    .description("install a skill's dependencies ahead of time, so that it runs under strict")
    .argument('<skill>', "a script, or a skill's folder")
    .option('--policy <preset|file>', 'the policy that its calls will have', once)
    .option('--root <dir>', 'as for exec')
    .option('--json', 'print JSON')
    .action(async (skill, flags) => finish(await (await import('./prepare.ts')).prepareCommand(skill, flags)));

  program
    .command('image')
    .description('manage the image that containers run')
    .command('build')
    .description('build the image')
    .option('--base <image>', 'what to build on: it needs apt and Node 24 (default: node:24-slim)')
    .option('--tag <name>', 'what to call it (default: skill-sandbox:1)')
    .action(async (flags) => finish(await (await import('./prepare.ts')).buildCommand(flags)));

  program
    .command('init')
    .description('write a commented policy and a first skill')
    .argument('[dir]', 'where to write them', '.')
    .action(async (folder) => finish((await import('./init.ts')).initCommand(folder)));

  program
    .command('doctor')
    .description('show which protection is in force here, and how to get the rest')
    .option('--json', 'print JSON')
    .action(async (flags) => finish(await (await import('./doctor.ts')).doctorCommand(flags)));

  const policy = program.command('policy').description('check a policy, or see what it means for a skill');
  policy
    .command('check')
    .description('find the errors in a policy, and its useless entries')
    .argument('[policy]', 'a preset or a file')
    .option('--policy <preset|file>', 'the same', once)
    .option('--json', 'print JSON')
    .action(async (source, flags) =>
      finish((await import('./policy-check.ts')).checkCommand(source ?? flags.policy, flags)),
    );
  withPolicyFlags(
    policy.command('explain').description('show the effective policy for a skill, and which rule decides a URL'),
  )
    .argument('[skill]', "a script or a skill's folder; without one, the policy for a skill that no rule matches")
    .argument('[urls...]', 'URLs to decide')
    .option('--url <url>', 'the same (repeatable)', collect)
    .option('--method <method>', 'the method to decide them for', 'GET')
    .option('--json', 'print JSON')
    .action(async (skill, urls, flags) =>
      finish(await (await import('./policy-explain.ts')).explainCommand(skill, urls, flags)),
    );
  return program;
}

export async function runProgram(head: Spawned | undefined): Promise<void> {
  // A reader such as `head` may stop early. The call still ends in good order.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    await build(head).parseAsync();
  } catch (error) {
    if (error instanceof SandboxError) process.stderr.write(describeError(error));
    else if (!(error instanceof CommanderError)) throw error;
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : USAGE_ERROR;
    else process.exitCode = /^INVALID_|^NOT_FOUND/.test(error.code) ? USAGE_ERROR : 1;
  } finally {
    // A worker that nothing used is still waiting for its first job, and leaves when its socket closes.
    head?.socket.destroy();
  }
}
