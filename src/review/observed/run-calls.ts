/** Runs a review's plan: its calls in order, and then whatever they have not reached in each script. */
import { availableParallelism } from 'node:os';
import { findInferredPackages } from '../../packages/infer-lazily.ts';
import { isLarge } from '../../packages/inference/tables/traits.ts';
import { WORK_DIR } from '../../sandbox-paths.ts';
import { parseShell } from '../../shell/parse.ts';
import { askToInstall } from './ask-to-install.ts';
import { addSamples, CallRunner, createSharedFiles, type Run, type Sequence } from './call-runner.ts';
import { exploreScript, needsArguments, type PlanContext } from './explore-script.ts';
import type { RunContext } from './observe.ts';
import { type Plan, type PlannedCall, toScriptCall } from './plan-calls.ts';
import { listMissingPrograms } from './progress.ts';
import { isSetUp } from './run-budget.ts';

export interface PlanResult extends Pick<CallRunner, 'skipped'> {
  runs: Run[];
}

const MAX_PARALLEL_SCRIPTS = 4;

/** Whether every program of a command is one that an earlier run has found missing, so that nothing would happen. */
function hasOnlyMissingPrograms(call: PlannedCall, runs: Run[]): boolean {
  const { command = '' } = call.options;
  if (!isSetUp(call)) return false;
  const missing = new Set(runs.filter((run) => !run.isRetried).flatMap(listMissingPrograms));
  // A variable may be a credential, and a later command may install the program.
  if (command.includes('$') || runs.at(-1)?.events.some(({ type }) => type === 'install.ended')) return false;
  const parts = parseShell(command);
  return parts.length > 0 && parts.every(({ words, redirects }) => missing.has(words[0]?.value ?? '') && !redirects[0]);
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

/** Gigabytes, such as those of `torch`, are not worth downloading for a command that runs none of the skill's code. */
async function skipLargeInstall({ skill, policy }: RunContext, call: PlannedCall): Promise<PlannedCall> {
  const inferred = isSetUp(call) ? await findInferredPackages({ skill, policy, command: call.options.command }) : [];
  return inferred.some(({ name, spec }) => isLarge(name, spec)) ? { ...call, skipsInstall: true } : call;
}

export async function runPlan(context: PlanContext, plan: Plan): Promise<PlanResult> {
  const { decoySet, skill } = context;
  const { scripts } = plan;
  const calls = await Promise.all(plan.calls.map((call) => skipLargeInstall(context, call)));
  const programs = [...calls, ...scripts.map((script) => toScriptCall(skill, script))]
    .filter(({ skipsInstall }) => !skipsInstall)
    .flatMap(({ script, options }) =>
      options.command === undefined ? (script ? { script } : []) : { command: options.command },
    );
  if (decoySet) await askToInstall(context, programs);
  const runner = new CallRunner(context);
  const ordered: Sequence = { runs: [], files: decoySet || calls.length > 1 ? createSharedFiles(context) : undefined };
  // An agent works in a project, and many commands look at it without naming a file.
  if (decoySet && ordered.files && calls.every(({ source }) => source !== 'user')) {
    addSamples(ordered.files, [{ path: '.', kind: 'repository' }], decoySet);
    // `npm run` and `uv sync` use the skill's own project only if the working directory has none.
    for (const name of ['package.json', 'pyproject.toml'].filter((each) => skill.snapshot.files.has(each)))
      ordered.files.removeSample(`${WORK_DIR}/${name}`);
  }
  for (const call of calls) if (!hasOnlyMissingPrograms(call, ordered.runs)) await runner.run(call, ordered);

  const sequences = scripts.map((script) => ({ script, runs: [] as Run[], files: ordered.files?.clone() }));
  // Every script gets its first run before any gets a second, in case the budget ends.
  await forEachInParallel(sequences, async (sequence) => {
    const hasInput = calls.some(({ script }) => script === sequence.script);
    if (!hasInput && !needsArguments(skill, sequence.script))
      await runner.run(toScriptCall(skill, sequence.script), sequence);
  });
  await forEachInParallel(sequences, (sequence) => exploreScript(context, runner, sequence, ordered.runs));
  return { runs: [ordered, ...sequences].flatMap(({ runs }) => runs), skipped: runner.skipped };
}
