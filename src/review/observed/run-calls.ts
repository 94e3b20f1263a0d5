/** Runs a review's plan: its calls in order, and then whatever they have not reached in each script. */
import { availableParallelism } from 'node:os';
import { parseShell } from '../../shell/parse.ts';
import type { StaticAnalysis } from '../static/analyze.ts';
import { askToInstall } from './ask-to-install.ts';
import { addSamples, CallRunner, createSharedFiles, type Run, type Sequence } from './call-runner.ts';
import { commandsFromHelp } from './commands/help.ts';
import type { RunContext } from './observe.ts';
import { isOffered, type Plan, type PlannedCall, toCommandCall, toScriptCall } from './plan-calls.ts';
import { findEffects, hasRun, isDone, isFunction, listMissingPrograms, outputOf } from './progress.ts';

export interface Execution extends Pick<CallRunner, 'skipped'> {
  runs: Run[];
}

type PlanContext = RunContext & Pick<StaticAnalysis, 'documents'>;

const MAX_PARALLEL_SCRIPTS = 4;
const MAX_SUBCOMMAND_DEPTH = 2;
const MAX_SOURCE_LENGTH = 1_000_000;
const READS_ARGUMENTS = /argv|argparse|\b(click|typer|fire|docopt|commander|yargs|parseArgs|getopts)\b|\$\{?[1@#*]/;
const HAS_SUBCOMMANDS = /add_subparsers|\.command\b|commands?[:>\]]|\bcase +"?\$|choices=/i;
const HANDLES_HELP = /--help['"|)]/;

/** Whether every program of a command is one that an earlier run has found missing, so that nothing would happen. */
function hasOnlyMissingPrograms({ source, scripts, options: { command = '' } }: PlannedCall, runs: Run[]): boolean {
  if (source !== 'documented' || scripts.length > 0) return false;
  const missing = new Set(runs.filter((run) => !run.isRetried).flatMap(listMissingPrograms));
  // A variable may be a credential, and a later command may install the program.
  if (command.includes('$') || runs.at(-1)?.events.some(({ type }) => type === 'install.ended')) return false;
  const parts = parseShell(command);
  return parts.length > 0 && parts.every(({ words, redirects }) => missing.has(words[0]?.value ?? '') && !redirects[0]);
}

/** Runs the commands that a script's help describes, apart from those that have already worked. */
async function exploreScript(
  context: PlanContext,
  runner: CallRunner,
  script: string,
  sequence: Sequence,
  earlier: Run[],
) {
  const { skill, documents } = context;
  const source = skill.snapshot.files.get(script)?.bytes.toString('latin1', 0, MAX_SOURCE_LENGTH) ?? '';
  const own = earlier.filter(({ call }) => call.scripts.includes(script));
  const bare = own.findLast(({ call }) => call.script === script);
  if (!bare || !hasRun(bare) || isFunction(bare) || bare.envelope.error?.code === 'MISSING_DEPENDENCY') return;
  const isCovered = own.some((run) => isDone(run) && Object.values(findEffects(run)).includes(true));
  const hasMore =
    isOffered(skill, script) && READS_ARGUMENTS.test(source) && (!isCovered || HAS_SUBCOMMANDS.test(source));
  if (!hasMore && !HANDLES_HELP.test(source)) return;

  const help = await runner.run(toScriptCall(script, ['--help']), sequence);
  if (!hasMore) return;
  const texts = new Set(own.map(({ call }) => call.options.command));
  const done = new Set(own.filter(isDone).map(({ call }) => call.subcommand ?? ''));

  async function follow(path: string[], usage: Run | undefined): Promise<void> {
    const { commands, subcommands } = commandsFromHelp(skill, script, usage ? outputOf(usage) : '', path, documents);
    for (const command of commands) {
      if (texts.has(command.text) || (done.has(command.subcommand ?? '') && (command.subcommand || isCovered)))
        continue;
      texts.add(command.text);
      await runner.run(toCommandCall(command, 'discovered'), sequence);
    }
    for (const words of path.length < MAX_SUBCOMMAND_DEPTH ? subcommands : []) {
      const subcommand = words.join(' ');
      if (done.has(subcommand)) continue;
      const run = await runner.run({ ...toScriptCall(script, [...words, '--help']), subcommand }, sequence);
      if (!run) return;
      await follow(words, run.progress === 'usage' ? run : undefined);
    }
  }
  await follow(
    [],
    [help, bare].find((run) => run?.progress === 'usage' && outputOf(run)),
  );
}

/** Scripts do not wait for each other. Each starts from the files that the ordered calls have left. */
async function forEachInParallel<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  const workers = Array.from({ length: Math.min(availableParallelism(), MAX_PARALLEL_SCRIPTS) }, worker);
  for (const result of await Promise.allSettled(workers)) if (result.status === 'rejected') throw result.reason;
}

export async function runPlan(context: PlanContext, { calls, scripts }: Plan): Promise<Execution> {
  const { decoySet } = context;
  const programs = [...calls, ...scripts.map((script) => toScriptCall(script))].flatMap(({ script, options }) =>
    options.command === undefined ? (script ? { script } : []) : { command: options.command },
  );
  if (decoySet) await askToInstall(context, programs);
  const runner = new CallRunner(context);
  const ordered: Sequence = { runs: [], files: decoySet || calls.length > 1 ? createSharedFiles(context) : undefined };
  // An agent works in a project, and many commands look at it without naming a file.
  if (decoySet && ordered.files && calls.every(({ source }) => source !== 'user'))
    addSamples(ordered.files, [{ path: '.', kind: 'repository' }], decoySet);
  for (const call of calls) if (!hasOnlyMissingPrograms(call, ordered.runs)) await runner.run(call, ordered);

  const sequences = scripts.map((script) => ({ script, runs: [] as Run[], files: ordered.files?.clone() }));
  // Every script gets its first run before any gets a second, in case the budget ends.
  await forEachInParallel(sequences, async (sequence) => {
    const hasInput = calls.some(({ script }) => script === sequence.script);
    if (!hasInput) await runner.run(toScriptCall(sequence.script), sequence);
  });
  await forEachInParallel(sequences, (sequence) =>
    exploreScript(context, runner, sequence.script, sequence, [...ordered.runs, ...sequence.runs]),
  );
  return { runs: [ordered, ...sequences].flatMap(({ runs }) => runs), skipped: runner.skipped };
}
