/** The commands and their flags. Each command's code loads only when it is the one that was asked for. */
import { Command, CommanderError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import type { Spawned } from '../backends/isolate/spawn.ts';
import { SandboxError } from '../errors.ts';
import { declareEval } from './eval/declare.ts';
import { execCommand } from './exec.ts';
import { declareMcp } from './mcp.ts';
import { collect, once, withCallFlags, withPolicyFlags, withSetupFlags, withState } from './option-sets.ts';
import { declareStateCommands } from './state/declare.ts';
import { describeError, USAGE_ERROR } from './terminal.ts';

function build(head: Spawned | undefined): Command {
  const program = new Command('sandbox').description(manifest.description).version(manifest.version).exitOverride();
  const finish = (exitCode: number) => {
    process.exitCode = exitCode;
  };

  withCallFlags(program.command('exec').description('run a skill in a sandbox, and print its envelope'))
    .argument('<skill>', "a script, a skill's folder, or a name in the catalog: NAME, NAME@VERSION or NAME/SCRIPT")
    .argument('[args...]', 'arguments for a program; put -- before them')
    .option('--by-name', 'take it for a name, even where there is such a path')
    .option('--only <glob>', 'the only skills that the call, and all that it leads to, may reach (repeatable)', collect)
    .option('--caller <name>', 'whose call it is (default: local)')
    .option('--approval <id>', 'spend this approval')
    .option('--task <id>', "count the call as a step of this task, under the policy's guard rails")
    .option('--idempotency-key <key>', 'run at most once, and give a repeat the first result')
    .option('--preview <size>', 'give only the start of a larger result, and a reference to the whole')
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

  declareStateCommands(program);
  declareMcp(program);
  declareEval(program);

  withState(withSetupFlags(program.command('prepare')))
    .description("install a skill's dependencies ahead of time, so that it runs under strict")
    .argument('<skill>', "a script, a skill's folder, or a name in the catalog")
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

  withState(program.command('doctor'))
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
