/** The commands and their flags. Each command's code loads only when it is the one that was asked for. */
import { type Command, Option } from 'commander';
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { declareServers } from './declare-servers.ts';
import { declareEval } from './eval/declare.ts';
import { declareExec } from './exec.ts';
import { declareManagementCommands } from './manage/declare.ts';
import { declareMcp } from './mcp.ts';
import {
  collect,
  rejectSecondPolicy,
  withCallFlags,
  withPolicyFlags,
  withSetupFlags,
  withState,
} from './shared-options.ts';

export function declareAll(program: Command, prestarted: JailedProcess | undefined): void {
  const finish = (exitCode: number) => {
    process.exitCode = exitCode;
  };

  declareExec(program, prestarted);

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
      finish(await (await import('./review/command.ts')).reviewCommand(paths, args, flags, prestarted));
    });

  declareServers(program);
  declareManagementCommands(program);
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
    .action(async (flags) => finish(await (await import('./prepare.ts')).imageBuildCommand(flags)));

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
    .option('--policy <preset|file>', 'the same', rejectSecondPolicy)
    .option('--json', 'print JSON')
    .action(async (source, flags) =>
      finish((await import('./policy-check.ts')).policyCheckCommand(source ?? flags.policy, flags)),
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
      finish(await (await import('./policy-explain.ts')).policyExplainCommand(skill, urls, flags)),
    );
}
