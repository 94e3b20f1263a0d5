/** Finds and runs what a script offers beyond the documented commands, from its help and its source. */
import type { Skill } from '../../skill/skill.ts';
import type { StaticAnalysis } from '../static/analyze.ts';
import type { CallRunner, Run, Sequence } from './call-runner.ts';
import { commandsFromHelp } from './commands/help.ts';
import { formatInvocation } from './commands/skill-index.ts';
import type { RunContext } from './observe.ts';
import { isOffered, toCommandCall, toScriptCall } from './plan-calls.ts';
import { findEffects, hasRun, isDone, isFunction, outputOf } from './progress.ts';

const MAX_SUBCOMMAND_DEPTH = 2;
const MAX_SOURCE_LENGTH = 1_000_000;
const READS_ARGUMENTS = /argv|argparse|\b(click|typer|fire|docopt|commander|yargs|parseArgs|getopts)\b|\$\{?[1@#*]/;
const HAS_SUBCOMMANDS =
  /add_subparsers|\.command\b|commands?[:>\]]|\bcase +"?\$|add_argument\(\s{0,40}['"]\w[^)]{0,400}choices=/i;
const USES_PARSER = /argparse|\b(click|typer|fire|docopt|commander|yargs)\b/;
const REQUIRED_ARGUMENT = /add_argument\(\s{0,40}(['"]\w{1,80}['"](?![^)]{0,400}nargs)|[^)]{0,400}required=True)/;
const REQUIRED_SUBCOMMAND = /add_subparsers\([^)]{0,400}required=True/;
const HANDLES_HELP = /--help['"|)]/;

export type PlanContext = RunContext & Pick<StaticAnalysis, 'documents'>;

const readSource = ({ snapshot }: Skill, script: string) =>
  snapshot.files.get(script)?.bytes.toString('latin1', 0, MAX_SOURCE_LENGTH) ?? '';

/** Whether argparse would only print an error without arguments. The script's other runs then show all that this one would. */
export function needsArguments(skill: Skill, script: string): boolean {
  const source = readSource(skill, script);
  const isRequired = source.includes('add_subparsers') ? REQUIRED_SUBCOMMAND : REQUIRED_ARGUMENT;
  return isOffered(skill, script) && source.includes('argparse') && !source.includes('argv') && isRequired.test(source);
}

/** Whether a script's last runs all failed with the same words, which says that its arguments are not the cause. */
function isStuck(runs: Run[], subcommand: string | undefined): boolean {
  const last = runs
    .filter(({ call, isRetried }) => call.subcommand === subcommand && !call.isHelp && !isRetried)
    .slice(-2);
  return (
    last.length === 2 && !last.some(isDone) && new Set(last.map(outputOf)).size === 1 && last[0]?.progress !== 'usage'
  );
}

/** Runs the commands that a script's help describes, apart from those that have already worked. */
export async function exploreScript(
  { skill, documents }: PlanContext,
  runner: CallRunner,
  sequence: Sequence & { script: string },
  earlier: Run[],
): Promise<void> {
  const { script } = sequence;
  const source = readSource(skill, script);
  const listOwn = () => [...earlier.filter(({ call }) => call.scripts.includes(script)), ...sequence.runs];
  const bare = listOwn().findLast(({ call }) => call.script === script);
  if (bare && (!hasRun(bare) || isFunction(bare))) return;
  const done = listOwn().filter(isDone);
  const isCovered =
    new Set(done.map(outputOf)).size > 1 || done.some((run) => Object.values(findEffects(run)).includes(true));
  const hasMore =
    isOffered(skill, script) && READS_ARGUMENTS.test(source) && (!isCovered || HAS_SUBCOMMANDS.test(source));
  // A parser's help has more than the usage in its error. Help also shows whether a printed result depends on anything.
  const needsHelp = HANDLES_HELP.test(source) || (hasMore && (USES_PARSER.test(source) || !bare || isDone(bare)));
  const help = needsHelp ? await runner.run(toScriptCall(skill, script, ['--help']), sequence) : undefined;
  if (!hasMore) return;
  const isResultPrinted = help !== undefined && done.some((run) => run !== bare && outputOf(run) !== outputOf(help));
  const hasWorked = (name: string | undefined) => listOwn().some((run) => run.call.subcommand === name && isDone(run));
  const documented = new Set(
    earlier
      .filter(({ call }) => call.scripts.includes(script))
      .filter(isDone)
      .map(({ call }) => call.subcommand),
  );
  const texts = new Set([formatInvocation(skill, script), ...listOwn().map(({ call }) => call.options.command)]);

  async function follow(path: string[], usage: Run | undefined): Promise<void> {
    const { commands, subcommands } = commandsFromHelp(skill, script, usage ? outputOf(usage) : '', path, documents);
    for (const command of commands) {
      const { text } = command;
      const subcommand = path.length > 1 ? path.join(' ') : command.subcommand;
      const isKnown = texts.has(text) || (documented.has(subcommand) && (subcommand || isCovered || isResultPrinted));
      texts.add(text);
      if (!isKnown && !isStuck(listOwn(), subcommand))
        await runner.run(toCommandCall({ ...command, subcommand }, 'discovered'), sequence);
    }
    for (const words of path.length < MAX_SUBCOMMAND_DEPTH ? subcommands : []) {
      const subcommand = words.join(' ');
      // The source often says what a subcommand takes, which saves a run.
      const mayBeGroup = words.length === 1 && source.split(/add_subparsers|\.group\(|add_typer/).length > 2;
      if (!hasWorked(subcommand) && !mayBeGroup) await follow(words, undefined);
      const last = listOwn().findLast(({ call }) => call.subcommand === subcommand);
      if (!mayBeGroup && (hasWorked(subcommand) || (last && last.progress !== 'usage'))) continue;
      const run = await runner.run({ ...toScriptCall(skill, script, [...words, '--help']), subcommand }, sequence);
      if (!run) return;
      if (run.progress === 'usage') await follow(words, run);
    }
  }
  await follow(
    [],
    [help, bare].find((run) => run?.progress === 'usage' && outputOf(run)),
  );
}
