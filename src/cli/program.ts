/** Declares every command and its options. A command's code is imported only when that command runs. */
import type { Command } from 'commander';
import { BACKEND_SETTINGS } from '../backend-names.ts';
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { declareInstall } from './declare-install.ts';
import { declareRun } from './declare-run.ts';
import { addCommand, argument, listOption, option, refusedOption, repeatable } from './define-command.ts';
import { declareExec } from './exec.ts';
import { declareManagementCommands } from './manage/declare.ts';
import {
  CALL_OPTIONS,
  JSON_OUTPUT,
  NO_JAIL,
  POLICY_OPTIONS,
  ROOT,
  rejectSecondPolicy,
  SETUP_OPTIONS,
  STATE,
} from './shared-options.ts';

const DRAIN = option('--drain <duration>', 'how long running calls may take to finish at shutdown').default('30s');
const MAX_TOOLS = option(
  '--max-tools <n>',
  'with more skills than this, offer a model only the tools that search, read and run skills (default: 30)',
);

const NO_REMOTE_WORKSPACE = refusedOption(
  '--workspace <dir>',
  'Calls over HTTP and on a fleet cannot have a workspace.',
  'For an agent on this machine, use `sandbox mcp --workspace DIR`. Remote callers upload their files.',
);

export function declareAll(program: Command, prestarted: JailedProcess | undefined): void {
  declareInstall(program);
  declareRun(program);
  declareExec(program, prestarted);

  addCommand(program, 'review', {
    description: "read a skill's code and run it against decoys, to report what it really does",
    parameters: [
      argument(
        '<skills...>',
        "scripts, skill directories, directories of skills, archives or git URLs; a program's arguments follow --",
      ),
      option('--path <folder>', 'review only this directory inside the source'),
      option('--ref <name>', 'the git branch, tag or commit to fetch'),
      option('--static', 'only read the code, and run nothing').conflicts(['live', 'draftPolicy']),
      option('--live', 'observe one ordinary call, with the real network, secrets and approvals instead of decoys'),
      option(
        '--judge <url>',
        "also send the skill's instructions to a model at this OpenAI-compatible API; the key is $SANDBOX_MODEL_KEY",
      ),
      option('--judge-model <name>', 'the model that --judge asks'),
      option('--format <name>', "the report's format: text (the default), json, sarif or html"),
      option(
        '--fail-on <severity>',
        'exit with 1 on a finding of at least this severity: low, medium, high, critical or none; ' +
          'add ",incomplete" to also fail if part of the skill could not be reviewed',
      ).default('high'),
      option('--draft-policy <file>', 'write a policy under which the reviewed commands work to this file'),
      option(
        '--against <old>',
        'show what changed since an older version: a directory, an archive, a git URL with #ref, or a report saved as JSON',
      ),
      option('--accepted <file>', 'a file of accepted findings, which do not count; it must be outside the skill'),
      repeatable('--accept <id>', 'add the finding with this id to the --accepted file'),
      option('--reason <text>', 'the reason to record with --accept'),
      repeatable(
        '--command <shell text>',
        'run this shell command instead of the documented ones; several run in order',
      ),
      option(
        '--policy <preset|file>',
        'the policy to run under: a preset, or a YAML or JSON file (default: standard, or strict with --live)',
      ).argParser(rejectSecondPolicy),
      ...CALL_OPTIONS.filter(({ long }) => long !== '--command' && long !== '--policy'),
      refusedOption(
        '--workspace <dir>',
        'A review cannot have a workspace: it runs a skill that you do not trust yet.',
        'Give it sample files with --file. To see what a skill would do to a project, use `sandbox exec --workspace DIR --dry-run`.',
      ),
    ],
    async run(words: string[], flags, command: Command) {
      // commander does not say where `--` was, so the program's arguments are counted in argv.
      const args = process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [];
      const paths = words.slice(0, words.length - args.length);
      if (paths.length === 0) command.error('error: name a skill before --');
      return (await import('./review.ts')).reviewCommand(paths, args, flags, prestarted);
    },
  });

  addCommand(program, 'serve', {
    description: "serve the catalog's skills over HTTP and MCP, with a web console",
    parameters: [
      option('--host <address>', 'the address to listen on').default('127.0.0.1'),
      option('--port <n>', 'the port to listen on, or 0 for any free port').default('7878'),
      listOption('--server-name <name>', "a host name that clients use to reach the server, such as a proxy's"),
      listOption('--only <glob>', 'serve only the skills whose names match'),
      MAX_TOOLS,
      option('--workers <n>', 'how many calls run at once (default: twice the number of cores, at least 8)'),
      option('--queue <n>', 'how many more calls may wait before new ones are rejected (default: 1000)'),
      option('--redis <url>', 'run calls on `sandbox worker` processes, through this Redis; needs $SANDBOX_FLEET_KEY'),
      DRAIN,
      NO_REMOTE_WORKSPACE,
      option('--json', "print the server's URL as JSON"),
      ...SETUP_OPTIONS,
      STATE,
    ],
    run: async (flags) => (await import('./serve.ts')).serveCommand(flags),
  });

  addCommand(program, 'worker', {
    description: 'run calls for a server that was started with `sandbox serve --redis`',
    parameters: [
      option('--redis <url>', "the server's Redis; needs the server's $SANDBOX_FLEET_KEY").makeOptionMandatory(),
      option('--backend <name>', 'take calls only for this backend; auto means every backend that works here')
        .choices(BACKEND_SETTINGS)
        .default('auto'),
      option('--workers <n>', 'how many calls run at once on each backend (default: twice the cores, at least 8)'),
      option('--name <name>', "the worker's name in events (default: HOSTNAME:PID)"),
      option('--state <dir>', 'the directory for installed packages (default: $SANDBOX_STATE, or a per-user one)'),
      DRAIN,
      NO_REMOTE_WORKSPACE,
      option('--json', "print the worker's name and backends as JSON"),
      NO_JAIL,
    ],
    run: async (flags) => (await import('./worker.ts')).workerCommand(flags),
  });

  declareManagementCommands(program);

  addCommand(program, 'mcp', {
    description: "serve the catalog's skills to an AI agent, as an MCP server on stdin and stdout",
    parameters: [
      listOption('--only <glob>', 'let the agent see and call only the skills whose names match'),
      option('--workspace <dir>', "make this project every skill's working directory, and save their changes there"),
      option('--files <dir>', "the directory for calls' input and output files, outside any workspace (default: none)"),
      MAX_TOOLS,
      option('--caller <name>', "the caller name under which the agent's calls are recorded").default('mcp'),
      repeatable('--require-env <name>', 'refuse to start if this environment variable is unset or empty'),
      option(
        '--print-config [client]',
        'print the configuration that starts this server in claude-code, codex, cursor, gemini-cli or vscode, and exit (default: a plain mcpServers entry)',
      ),
      ...SETUP_OPTIONS,
      STATE,
    ],
    run: async (flags) => (await import('./mcp.ts')).mcpCommand(flags),
  });

  addCommand(program, 'eval', {
    description: 'measure how often the built-in search, or a model, picks the right skill for a request',
    parameters: [
      argument('<cases>', 'a YAML or JSON file of requests, each with the skill that should be picked'),
      listOption('--only <glob>', 'offer only the skills whose names match'),
      option('--endpoint <url>', 'let a model at this OpenAI-compatible API pick; the key is $SANDBOX_MODEL_KEY'),
      option('--model <name>', 'the model to use with --endpoint'),
      MAX_TOOLS,
      option('--run', 'also run the picked skills, subject to the policy and its approvals'),
      option('--files <dir>', "the directory for the skills' input and output files"),
      repeatable(
        '--min <[rate=]percent>',
        'exit with 1 if a rate is below this; the rates are right-skill (the default), call, success and completion',
      ),
      JSON_OUTPUT,
      ...SETUP_OPTIONS,
      STATE,
    ],
    run: async (file, flags) => (await import('./eval.ts')).evalCommand(file, flags),
  });

  addCommand(program, 'prepare', {
    description: "install a skill's dependencies in advance, so that it can run under a policy that forbids installs",
    parameters: [
      argument('<skill>', 'a script, a skill directory, or a name in the catalog'),
      ROOT,
      option('--command <shell text>', "install the packages of this command, instead of those of the skill's scripts"),
      option('--backend <name>', 'the kind of sandbox that the calls will ask for').choices(BACKEND_SETTINGS),
      JSON_OUTPUT,
      ...SETUP_OPTIONS,
      STATE,
    ],
    run: async (skill, flags) => (await import('./prepare.ts')).prepareCommand(skill, flags),
  });

  addCommand(program.command('image').description('manage the image of the container backend'), 'build', {
    description: 'build the Docker image in which containers run skills',
    parameters: [
      option('--base <image>', 'the base image, which must have apt and Node 24 (default: node:24-slim)'),
      option('--tag <name>', 'the tag of the new image (default: skill-sandbox:1)'),
    ],
    run: async (flags) => (await import('./prepare.ts')).imageBuildCommand(flags),
  });

  addCommand(program, 'init', {
    description: 'create a commented policy.yaml and an example skill, without overwriting anything',
    parameters: [argument('[dir]', 'the directory to create them in').default('.')],
    run: async (dir) => (await import('./init.ts')).initCommand(dir),
  });

  addCommand(program, 'doctor', {
    description: 'check which protections work on this machine, and explain how to enable the rest',
    parameters: [
      option(
        '--policy <preset|file>',
        'run the test skills with the jail, mounts, image and runtime of this policy',
      ).argParser(rejectSecondPolicy),
      JSON_OUTPUT,
      STATE,
    ],
    run: async (flags) => (await import('./doctor.ts')).doctorCommand(flags),
  });

  const policy = program.command('policy').description('validate a policy, or see how it applies to a skill');
  addCommand(policy, 'check', {
    description: 'report the errors in a policy, and warn about entries that have no effect',
    parameters: [
      argument('[policy]', "a preset's name or a policy file"),
      option('--policy <preset|file>', 'another way to name the policy').argParser(rejectSecondPolicy),
      JSON_OUTPUT,
    ],
    run: async (source, flags) => (await import('./policy-check.ts')).policyCheckCommand(source ?? flags.policy, flags),
  });
  addCommand(policy, 'explain', {
    description: "show a skill's effective policy, and which rule allows or denies a URL, without running anything",
    parameters: [
      argument('[skill]', 'a script, a skill directory or a catalog name (default: a skill that no rule matches)'),
      argument('[urls...]', 'URLs to check against the network rules'),
      repeatable('--url <url>', 'another way to give a URL to check'),
      option('--method <method>', 'the HTTP method to check the URLs for').default('GET'),
      option('--workspace <dir>', 'show the backend for a call that has this workspace'),
      JSON_OUTPUT,
      ...POLICY_OPTIONS,
    ],
    run: async (skill, urls, flags) => (await import('./policy-explain.ts')).policyExplainCommand(skill, urls, flags),
  });
}
