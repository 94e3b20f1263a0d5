/** The commands that work on the catalog and the state, and their flags. Their code loads only when one is asked for. */
import { type Command, Option } from 'commander';
import { CHANGE_SET_STATES } from '../../broker/envelope.ts';
import { APPROVAL_STATES } from '../../store/approvals.ts';
import { EXECUTION_STATES } from '../../store/history.ts';
import { ROLES } from '../../store/tokens.ts';
import { collect, withApprove, withGrantFlags, withSetupFlags, withState } from '../shared-options.ts';
import type { ACTIONS } from './run.ts';

const choice = (flags: string, description: string, words: readonly string[]) =>
  new Option(flags, `${description}: ${words.join(', ')}`).argParser((word) => word.trim().toLowerCase());

function declare(
  parent: Command,
  usage: string,
  description: string,
  action: keyof typeof ACTIONS,
  isDefault = false,
): Command {
  const command = parent.command(usage, { isDefault }).description(description).option('--json', 'print JSON');
  return withState(command).action(async () => {
    process.exitCode = await (await import('./run.ts')).runAction(action, command.args, command.opts());
  });
}

const signed = (command: Command) =>
  command.option('--by <name>', 'who does it, for the record (default: your user name)');
const withReason = (command: Command) => signed(command).option('--reason <text>', 'why');

function declareCatalog(program: Command): void {
  const catalog = (usage: string, description: string, action: keyof typeof ACTIONS) =>
    withSetupFlags(declare(program, usage, description, action));
  const viewing = (command: Command) =>
    command
      .option('--namespace <name>', 'only the skills below it: orders covers orders.status')
      .option('--only <glob>', 'only the names that match (repeatable)', collect)
      .option('--all', 'also those that are hidden, disabled or unhealthy');
  viewing(catalog('list', 'list the skills of the catalog', 'list'));
  viewing(catalog('search [words...]', 'find skills by name, description and triggers', 'search')).option(
    '--limit <n>',
    'how many (default: 10)',
  );
  signed(
    catalog('add <source>', 'store a folder, a script, an archive or a git URL as a version, and review it', 'add'),
  )
    .option('--path <folder>', "the skill's folder inside the source")
    .option('--ref <name>', 'a git branch, tag or commit')
    .option('--replace', 'let it take a name that is known from another source');
  catalog('versions <name>', 'show the versions of a skill, and who changed what when', 'versions');
  withApprove(
    withGrantFlags(
      signed(catalog('promote <name> [version]', 'make a version the active one, if its examples pass', 'promote')),
    ),
  ).option('--canary <percent>', 'give it only this share of the calls');
  signed(catalog('rollback <name> [version]', 'end a canary, or go back to the version before', 'rollback'));
  withReason(catalog('enable <name>', 'let a skill be called again, and close its breaker', 'enable'));
  withReason(catalog('disable <name>', 'refuse all calls of a skill', 'disable'));
  signed(catalog('remove <name> [version]', 'remove an added skill, or one of its versions', 'remove')).option(
    '--home',
    'remove only its kept HOME',
  );
  catalog('probe', "run the policy's health probes now", 'probe');
  withApprove(
    withGrantFlags(catalog('test [skills...]', "run skills' examples as regression cases", 'test')),
  ).addOption(choice('--format <name>', 'how to report', ['text', 'tap', 'junit', 'json']));
  catalog(
    'lint [skills...]',
    'check manifests against the Agent Skills format, and for what an agent needs',
    'lint',
  ).option('--strict', 'fail on a warning too');
}

function declareApprovals(approvals: Command): void {
  declare(approvals, 'list', 'show what is waiting for a person', 'approvals list', true)
    .addOption(choice('--status <name>', 'in place of pending', [...APPROVAL_STATES.slice(1), 'all']))
    .option('--caller <name>', "only this caller's")
    .option('--limit <n>', 'how many (default: 100)');
  declare(approvals, 'show <id>', 'show exactly what would run, and with what access', 'approvals show');
  withReason(declare(approvals, 'approve <id>', 'let that call run once', 'approvals approve'));
  withReason(declare(approvals, 'deny <id>', 'refuse it, or take back a yes that is unused', 'approvals deny'));
  declare(approvals, 'remembered', 'show the yeses to hosts and packages that stand', 'approvals remembered');
  declare(approvals, 'forget <skill|digest>', 'forget those of a skill', 'approvals forget');
}

function declareChanges(changes: Command): void {
  declare(changes, 'list', 'list change sets, newest first', 'changes list', true)
    .addOption(choice('--status <name>', 'only those that are', CHANGE_SET_STATES))
    .option('--limit <n>', 'how many (default: 50)');
  declare(changes, 'show <id>', "show a call's changes as a diff", 'changes show');
  signed(
    withSetupFlags(declare(changes, 'apply <id>', 'save changes that are held or undone', 'changes apply')),
  ).option('--remember', 'let this version of the skill write its own dot-folder from now on');
  declare(changes, 'undo <id>', 'restore the files as they were before the call', 'changes undo');
  declare(changes, 'discard <id>', 'delete changes that are held or undone', 'changes discard');
  declare(changes, 'export <id> <folder>', "copy the call's files to a new folder", 'changes export').option(
    '--original',
    'copy the files that it replaced or deleted instead',
  );
}

const filtered = (command: Command) =>
  command
    .option('--skill <name>', "only this skill's")
    .option('--task <id>', "only this task's")
    .option('--caller <name>', "only this caller's")
    .option('--since <time>', 'only from then on: 15min, 7d, or a time in ISO 8601');

function declareExecutions(executions: Command): void {
  const paged = (command: Command) =>
    filtered(command)
      .addOption(choice('--status <name>', 'only those that are', EXECUTION_STATES))
      .option('--parent <id>', 'only those that this call led to')
      .option('--before <id>', 'only those older than this call')
      .option('--limit <n>', 'how many');
  paged(declare(executions, 'list', 'list the last 50 calls, newest first', 'executions list', true));
  declare(executions, 'show <id>', "show a call's input, events and result", 'executions show');
  signed(
    declare(executions, 'cancel [id]', "cancel a call, a task, or a caller's or a skill's calls", 'executions cancel'),
  )
    .option('--task <id>', 'cancel its calls, and refuse any more')
    .option('--caller <name>', "cancel this caller's waiting and running calls; with --task, whose task")
    .option('--skill <name>', "cancel this skill's waiting and running calls");
  paged(declare(executions, 'export', 'print whole records as JSON Lines, newest first', 'executions export'));
  declare(executions, 'read <reference>', 'print a page of a result that came back as a preview', 'executions read')
    .option('--offset <n>', 'in bytes (default: 0)')
    .option('--length <n>', 'in bytes (default: 16384)');
  declare(executions, 'retention', 'show or set how much is kept', 'executions retention')
    .option('--age <duration>', 'such as 90d')
    .option('--calls <n>', 'the most calls')
    .option('--size <size>', 'such as 5GB');
}

function declareTasks(tasks: Command): void {
  const whose = (command: Command) => command.option('--caller <name>', "only this caller's");
  whose(declare(tasks, 'list', 'list tasks, the most recently used first', 'tasks list', true))
    .option('--handed-over', 'only those that need a person')
    .option('--limit <n>', 'how many (default: 50)');
  whose(declare(tasks, 'show <id>', 'show a task, and its hand-over', 'tasks show'));
  signed(whose(declare(tasks, 'cancel <id>', 'cancel its calls, and refuse any more', 'tasks cancel')));
  whose(declare(tasks, 'reset <id>', 'start it afresh, with an empty shared working directory', 'tasks reset'));
}

function declareTokens(token: Command): void {
  signed(declare(token, 'create <name>', 'make a token, and print it once', 'token create'))
    .addOption(choice('--role <name>', 'what it may do (default: caller)', ROLES))
    .option('--only <glob>', 'the only skills that it covers (repeatable)', collect)
    .option(
      '--secret <NAME=SOURCE>',
      "its own value of a policy's secret, from env:VARIABLE or file:PATH (repeatable)",
      collect,
    )
    .option('--expires <duration>', 'such as 90d (default: never)');
  declare(token, 'list', 'list the tokens that work', 'token list', true).option(
    '--all',
    'also those that are revoked or expired',
  );
  signed(declare(token, 'revoke <id|name>', 'end a token, or all those of a name', 'token revoke'));
}

export function declareManagementCommands(program: Command): void {
  declareTokens(program.command('token').description("manage the server's tokens"));
  declareCatalog(program);
  declareApprovals(program.command('approvals').description('answer the calls that wait for a person'));
  declareChanges(program.command('changes').description('review, apply and undo the file changes of calls'));
  declareExecutions(program.command('executions').description('see, cancel and export calls'));
  filtered(declare(program, 'stats', 'show calls, success, latency and denials for each skill and version', 'stats'));
  declareTasks(program.command('tasks').description("see and reset agents' tasks"));
}
