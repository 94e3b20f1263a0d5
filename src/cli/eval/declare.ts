/** The flags of `sandbox eval`. Its code loads only when it is asked for. */
import type { Command } from 'commander';
import { collect, withSetupFlags, withState } from '../shared-options.ts';

export function declareEval(program: Command): void {
  withState(withSetupFlags(program.command('eval')))
    .description('score whether requests reach the right skill')
    .argument('<cases>', 'a YAML file of requests, each with the skill that it should reach')
    .option('--only <glob>', 'only the skills whose names match (repeatable)', collect)
    .option('--endpoint <url>', 'let a model at this OpenAI-compatible API choose, with the key in SANDBOX_MODEL_KEY')
    .option('--model <name>', 'which model')
    .option('--max-tools <n>', 'past this many skills, the model has to search (default: 30)')
    .option('--run', 'really run the skills, under the policy and its approvals')
    .option('--files <dir>', 'the folder that their files come from and go to')
    .option(
      '--min <[rate=]percent>',
      'exit with 1 below it: right-skill (the default), call, success or completion (repeatable)',
      collect,
    )
    .option('--json', 'print JSON')
    .action(async (file, flags) => {
      process.exitCode = await (await import('./command.ts')).evalCommand(file, flags);
    });
}
