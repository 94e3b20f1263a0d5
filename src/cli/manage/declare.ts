/** Declares the commands that manage the catalog, tokens, approvals, change sets, history and tasks. */
import type { Command } from 'commander';
import { CHANGE_SET_STATES } from '../../broker/envelope.ts';
import { APPROVAL_STATES } from '../../store/approvals.ts';
import { STATE_FILTERS } from '../../store/history.ts';
import { ROLES } from '../../store/tokens.ts';
import {
  addCommand,
  argument,
  listOption,
  option,
  type Parameter,
  refusedOption,
  repeatable,
} from '../define-command.ts';
import { APPROVE, GRANT_OPTIONS, JSON_OUTPUT, SETUP_OPTIONS, STATE } from '../shared-options.ts';
import type { ActionName } from './run.ts';

/** Accepts any letter case. The action checks the value (see `parseChoice`), so that `--json` applies to the error. */
const choice = (flags: string, description: string, values: readonly string[]) =>
  option(flags, description)
    .choices(values)
    .argParser((value) => value.trim().toLowerCase());
const limit = (fallback: number | string) => option('--limit <n>', `show at most this many (default: ${fallback})`);

const NAME = argument('<name>', "the skill's name in the catalog");
const SKILLS = argument('[skills...]', 'scripts, skill directories or catalog names (default: the whole catalog)');
const APPROVAL_ID = argument('<id>', "the approval's id, or at least its first 6 characters");
const EXECUTION_ID = argument('<id>', "the call's execution id, or at least its first 6 characters");
const version = (fallback: string) => argument('[version]', `a version or a digest prefix (default: ${fallback})`);
const BY = option('--by <name>', 'the name to record as having done this (default: your user name)');
const REASON = option('--reason <text>', 'a reason to record');
const CALLER = option('--caller <name>', 'show only those of this caller');
const TASK = [
  argument('<id>', 'the id of the task'),
  option('--caller <name>', "the task's caller, required if several callers use the same id"),
];
const SKILL_FILTERS = [
  option('--namespace <name>', 'show only the skills in this namespace: orders includes orders.status'),
  listOption('--only <glob>', 'show only the skills whose names match'),
  option('--all', 'include hidden, disabled and unhealthy skills'),
  ...SETUP_OPTIONS,
];
const CALL_FILTERS = [
  option('--skill <name>', 'include only the calls of this skill'),
  option('--task <id>', 'include only the calls of this task'),
  option('--caller <name>', 'include only the calls of this caller'),
  option('--since <time>', 'include only the calls since an ISO 8601 time, or in the last 15min, 7d and so on'),
];
const RECORD_FILTERS = [
  ...CALL_FILTERS,
  choice('--status <name>', 'include only the calls in this state', STATE_FILTERS),
  option('--parent <id>', 'include only the nested calls that this execution made'),
  option('--before <id>', 'include only the calls older than this execution, to get the next page'),
];

const GROUPS: Record<string, string> = {
  cache: 'manage the cache of installed packages',
  token: 'manage the bearer tokens of `sandbox serve`',
  approvals: 'approve or deny the calls that are waiting for approval',
  changes: 'inspect, apply and undo the file changes that calls made',
  executions: 'inspect, cancel and export the calls in the history',
  tasks: "inspect, cancel and reset tasks, which group an agent's calls",
};

/** Every command also takes `--json` and `--state`. In a group, `list` is the default. */
const COMMANDS: Record<ActionName, [description: string, ...parameters: Parameter[]]> = {
  list: ["list the skills in the catalog, and those in agents' folders", ...SKILL_FILTERS],
  search: [
    "search the catalog by skills' names, descriptions and triggers",
    argument('[words...]', 'the words to search for'),
    limit(10),
    ...SKILL_FILTERS,
  ],
  add: [
    'copy a skill into the catalog as a new version, and review it without running it',
    argument('<source>', 'a directory, a script, an archive or a git URL'),
    option('--all', 'add every skill in the source, or none if one cannot be added'),
    option('--path <folder>', "the skill's directory inside the source"),
    option('--ref <name>', 'the git branch, tag or commit to fetch'),
    option('--qualifier <word>', 'store the skill as WORD:NAME, beside one of the same name from another source'),
    option('--replace', 'allow the skill to take over a name that the catalog has from another source'),
    BY,
    ...SETUP_OPTIONS,
  ],
  versions: ["list a skill's stored versions, and the log of changes to them", NAME, ...SETUP_OPTIONS],
  promote: [
    "run a stored version's examples and, if they pass, make it the active version",
    NAME,
    version('the canary, or else the newest'),
    option('--canary <percent>', 'send only this percentage of the calls to the version'),
    BY,
    ...SETUP_OPTIONS,
    ...GRANT_OPTIONS,
    APPROVE,
  ],
  rollback: ['end a canary, or reactivate an earlier version', NAME, version('the previous one'), BY, ...SETUP_OPTIONS],
  enable: ['allow calls of a disabled skill again, and reset its circuit breaker', NAME, BY, REASON, ...SETUP_OPTIONS],
  disable: ['reject all calls of a skill until it is enabled again', NAME, BY, REASON, ...SETUP_OPTIONS],
  remove: [
    'remove a skill that `add` stored, or one of its versions',
    NAME,
    version('all versions'),
    option('--home', "remove only the skill's persistent HOME directory"),
    BY,
    ...SETUP_OPTIONS,
  ],
  probe: ['run the health probes that the policy configures', ...SETUP_OPTIONS],
  test: [
    "run skills' examples as tests, and exit with 1 if any fails",
    SKILLS,
    choice('--format <name>', "the report's format, text by default", ['text', 'tap', 'junit', 'json']),
    refusedOption(
      '--workspace <dir>',
      "A skill's examples cannot have a workspace: they must give the same result on every machine.",
      'To try a skill on a project, use `sandbox exec --workspace DIR --dry-run`.',
    ),
    ...SETUP_OPTIONS,
    ...GRANT_OPTIONS,
    APPROVE,
  ],
  lint: [
    "check skills' manifests against the Agent Skills format, and for what an agent needs to use them",
    SKILLS,
    option('--strict', 'exit with 1 on warnings as well as errors'),
    ...SETUP_OPTIONS,
  ],

  'token create': [
    'create a token and print it; it cannot be shown again',
    argument('<name>', 'the caller name that the token acts as'),
    choice('--role <name>', 'caller (the default) calls skills, approver answers approvals, admin does both', ROLES),
    listOption('--only <glob>', 'limit the token to the skills whose names match'),
    repeatable('--secret <NAME=SOURCE>', 'give the token its own value of a secret, from env:VARIABLE or file:PATH'),
    option('--expires <duration>', "the token's lifetime, such as 90d (default: unlimited)"),
    BY,
  ],
  'token list': ['list the valid tokens', option('--all', 'include revoked and expired tokens')],
  'token revoke': [
    'revoke tokens, and cancel their running calls',
    argument('<id|name>', 'the id of one token, or a name to revoke all of its tokens'),
    BY,
  ],

  'approvals list': [
    'list the approval requests that are pending',
    choice('--status <name>', 'show the requests in this state instead', [...APPROVAL_STATES, 'all']),
    CALLER,
    limit(100),
  ],
  'approvals show': ['show in full what a request would run, and with what access', APPROVAL_ID],
  'approvals approve': [
    'approve a request, so that the caller can repeat the call once',
    APPROVAL_ID,
    option('--always', 'for a question about a host: allow it in all later calls of this version too'),
    BY,
    REASON,
  ],
  'approvals deny': ['deny a request, or revoke an approval that has not been used', APPROVAL_ID, BY, REASON],
  'approvals remembered': ['list the approvals of hosts, packages and folders that also apply to later calls'],
  'approvals forget': [
    "remove a skill's remembered approvals",
    argument('<skill|digest>', "a skill's name or digest"),
    option('--host <host>', 'remove only the approval of this host'),
  ],

  'changes list': [
    'list change sets, newest first',
    choice('--status <name>', 'show only the change sets in this state', CHANGE_SET_STATES),
    limit(50),
  ],
  'changes show': ["show a call's file changes as a diff", EXECUTION_ID],
  'changes apply': [
    'write a held or undone change set to its directory',
    EXECUTION_ID,
    option('--remember', 'let this version of the skill write its own dot-folder in later calls too'),
    BY,
    ...SETUP_OPTIONS,
  ],
  'changes undo': ['restore the files to what they were before the call', EXECUTION_ID],
  'changes discard': ['delete a held or undone change set', EXECUTION_ID],
  'changes export': [
    "copy a change set's files to another directory",
    EXECUTION_ID,
    argument('<folder>', 'a new or empty directory'),
    option('--original', 'copy the files that the call replaced or deleted, instead of those that it wrote'),
  ],

  'executions list': ['list calls, newest first', ...RECORD_FILTERS, limit(50)],
  'executions show': ["show a call's input, events and result", EXECUTION_ID],
  'executions cancel': [
    'cancel one call, or all waiting and running calls of a task, caller or skill',
    argument('[id]', 'the id of an execution or a task'),
    option('--task <id>', "cancel this task's calls, and reject new ones until the task is reset"),
    option('--caller <name>', "cancel this caller's calls; with --task, the task's caller"),
    option('--skill <name>', "cancel this skill's calls"),
    BY,
  ],
  'executions export': ['print complete call records as JSON Lines, newest first', ...RECORD_FILTERS, limit('all')],
  'executions read': [
    'print a page of a large result that was returned as a preview',
    argument('<reference>', 'the value of meta.reference in the result'),
    option('--offset <n>', 'the byte at which the page starts (default: 0)'),
    option('--length <n>', 'the size of the page in bytes (default: 16384)'),
  ],
  'executions retention': [
    "show or set the history's limits; records beyond new limits are deleted immediately",
    option('--age <duration>', 'the maximum age of a record, such as 90d'),
    option('--calls <n>', 'the maximum number of records'),
    option('--size <size>', 'the maximum size of the history, such as 5GB'),
  ],
  stats: ['show call counts, success rate, latency and denials for each skill and version', ...CALL_FILTERS],

  'cache limit': [
    'show how much space installed packages take, or set their limit; packages beyond a new limit are removed immediately',
    argument('[size]', 'the new limit, such as 20GB'),
  ],
  'cache clear': ['remove all installed packages that no running call uses'],

  'tasks list': [
    'list tasks, most recently used first',
    option('--handed-over', 'show only the tasks that need a person, after repeated failures or too many steps'),
    CALLER,
    limit(50),
  ],
  'tasks show': ["show a task's state and, if it needs a person, why", ...TASK],
  'tasks cancel': ["cancel a task's calls, and reject new ones until the task is reset", ...TASK, BY],
  'tasks reset': ["clear a task's step count and shared working directory, so that it can continue", ...TASK],
};

export function declareManagementCommands(program: Command): void {
  const groupCommand = (name: string) =>
    program.commands.find((command) => command.name() === name) ?? program.command(name).description(`${GROUPS[name]}`);
  for (const [action, [description, ...parameters]] of Object.entries(COMMANDS)) {
    const [first = '', subcommand] = action.split(' ');
    addCommand(subcommand ? groupCommand(first) : program, subcommand ?? first, {
      description,
      parameters: [...parameters, JSON_OUTPUT, STATE],
      isDefault: subcommand === 'list',
      async run(...args) {
        const command: Command = args.at(-1);
        return (await import('./run.ts')).runAction(action as ActionName, command.args, command.opts());
      },
    });
  }
}
