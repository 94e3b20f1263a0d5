/** Runs one call of a review: supplies its samples, keeps to the budget, and tries again with what a failure asks for. */
import type { SandboxBackendName } from '../../backend-names.ts';
import { SHARED_ROOTS, SharedFiles } from '../../broker/files/shared-files.ts';
import { HOME_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import type { Progress } from '../report.ts';
import { createDecoys, type DecoySet } from './decoys.ts';
import { findNetworkContacts } from './network-contacts.ts';
import { type Observation, observeCall, type RunContext } from './observe.ts';
import type { PlannedCall } from './plan-calls.ts';
import { hasRun, isDone, judgeProgress } from './progress.ts';
import { planRetry, toSandboxPath } from './retries.ts';
import { RunBudget } from './run-budget.ts';
import { createSamples, type SampleRequest } from './samples/samples.ts';

export interface Run extends Observation {
  progress: Progress;
  /** Whether a later attempt at the same call replaces this one. */
  isRetried: boolean;
}

/** Runs that follow each other, and the files that they have left. */
export interface Sequence {
  runs: Run[];
  files: SharedFiles | undefined;
}

interface Attempt {
  context: RunContext;
  call: PlannedCall;
  /** How it differs from the attempt before it. */
  change?: string;
}

const MAX_ATTEMPTS = 5;
const MAX_SAME_RETRIES = 4;
/** Each sample and each variable may add a decoy, for which all that a run sends is searched. */
const MAX_DECOYS = 400;

export const hasMissingModule = ({ events }: Observation): boolean =>
  events.some(({ type }) => type === 'module.missing');

/** Obfuscated code hides its imports from the scan that chooses a backend, and then misses a module in the isolate. */
export async function findNeededBackend(
  { runtime, policy }: Pick<RunContext, 'runtime' | 'policy'>,
  observations: Observation[],
): Promise<SandboxBackendName | undefined> {
  return observations.some(hasMissingModule) ? runtime.services.backends.chooseProcessBackend(policy) : undefined;
}

export const createSharedFiles = ({ decoySet }: RunContext): SharedFiles =>
  new SharedFiles(Object.keys(decoySet?.homeFiles ?? {}).map((path) => `${HOME_DIR}/${path}`));

/**
 * Makes up each file that is not there yet, and returns the new paths. An example from the documents also replaces an
 * earlier sample.
 */
export function addSamples(files: SharedFiles, requests: SampleRequest[], decoySet: DecoySet): string[] {
  const added: string[] = [];
  for (const request of requests) {
    const path = toSandboxPath(request.path);
    const root = SHARED_ROOTS.find((each) => path.startsWith(`${each}/`) || (path === each && each === WORK_DIR));
    const isExample = request.text !== undefined;
    if (!root || (files.hasContentAt(path) && !isExample) || decoySet.decoys.length >= MAX_DECOYS) continue;
    const samples = createSamples([{ ...request, path: path.slice(root.length + 1) || '.' }], decoySet);
    for (const [name, content] of samples) {
      if (!files.readSample(`${root}/${name}`)) added.push(`${root}/${name}`);
      files.addSample(`${root}/${name}`, content);
    }
  }
  return added;
}

function addVariables(decoySet: DecoySet, names: string[]): void {
  const { env, decoys, settings } = createDecoys(names.map((name) => ({ name, isRequired: true })));
  for (const name of decoySet.decoys.length < MAX_DECOYS ? names : []) {
    if (env[name] !== undefined) decoySet.env[name] = env[name];
    decoySet.decoys.push(...decoys.filter((decoy) => decoy.name === name));
    decoySet.settings.push(...settings.filter((setting) => setting.name === name));
  }
}

export class CallRunner {
  /** The calls that the budget refused, each with the reason. */
  readonly skipped: { call: PlannedCall; why: string }[] = [];
  readonly #context: RunContext;
  readonly #budget: RunBudget;
  /** How often each change has been tried for a script, which may have many commands. */
  readonly #tried = new Map<string, number>();

  constructor(context: RunContext) {
    this.#context = context;
    this.#budget = new RunBudget(context.policy.limits.timeout, context.options.limits?.timeout !== undefined);
  }

  /** Appends each attempt to `sequence`, and returns the one that counts. A live call is never repeated. */
  async run(planned: PlannedCall, sequence: Sequence): Promise<Run | undefined> {
    const { decoySet } = this.#context;
    const { files } = sequence;
    let attempt: Attempt | undefined = { context: this.#context, call: planned };
    let last: Run | undefined;
    const samples: string[] = [];
    for (let count = 1; attempt; count++) {
      const why = this.#budget.findRefusal(planned);
      if (why && !last) this.skipped.push({ call: planned, why });
      if (why) break;
      if (files && decoySet) samples.push(...addSamples(files, attempt.call.inputs ?? [], decoySet));
      // What a failed attempt has half written could make the next one fail too.
      const left = files?.clone();
      const run = await this.#attempt(attempt, left);
      sequence.runs.push(run);
      // A run without a made-up setting may fail where the one with it has worked.
      if (!last || !isDone(last) || isDone(run)) {
        if (last) last.isRetried = hasRun(run);
        [last, sequence.files] = [run, left];
      }
      attempt = decoySet && count < MAX_ATTEMPTS ? await this.#planNext(attempt, run, decoySet, files) : undefined;
    }
    // A made-up settings file that a script rejects would make its other commands fail too.
    for (const path of last?.progress === 'work' ? [] : samples) sequence.files?.removeSample(path);
    return last;
  }

  async #attempt({ context, call }: Attempt, files: SharedFiles | undefined): Promise<Run> {
    const observation = await observeCall(context, call, { files, ...this.#budget.start(call) });
    context.options.signal?.throwIfAborted();
    this.#budget.record(observation);
    if (files?.hasOverflowed) observation.blindSpots.push('it left more files than a review passes to the next run');
    return { ...observation, progress: judgeProgress(observation), isRetried: false };
  }

  #mayTry({ scripts }: PlannedCall, change: string, max: number): boolean {
    const key = `${scripts.join()} ${change}`;
    const count = this.#tried.get(key) ?? 0;
    this.#tried.set(key, count + 1);
    return count < max;
  }

  async #planNext(
    { context, call, change }: Attempt,
    run: Run,
    decoySet: DecoySet,
    files: SharedFiles | undefined,
  ): Promise<Attempt | undefined> {
    const again = (label: string, changes: Partial<PlannedCall> = {}, nextContext = context): Attempt => ({
      context: nextContext,
      call: { ...call, inputs: [], ...changes, label: `${call.label}, ${label}` },
      change: label,
    });
    const { options, policy, skill } = context;
    const backend = (options.backend ?? 'auto') === 'auto' && (await findNeededBackend(context, [run]));
    if (backend) return again('with all of Node', {}, { ...context, options: { ...options, backend } });
    if (!hasRun(run)) {
      const hasInstallFailed = run.events.some(({ type }) => type === 'install.started');
      return hasInstallFailed ? again('without its packages') : undefined;
    }

    if (!call.isHelp && !isDone(run)) {
      const retry = planRetry(run, {
        skill,
        hasFile: (path) => files?.hasContentAt(path) ?? true,
        readSample: (path) => files?.readSample(path),
        hasVariable: (name) => Object.hasOwn(decoySet.env, name) || Object.hasOwn(policy.env, name),
      });
      if (retry?.variables) addVariables(decoySet, retry.variables);
      if (retry && retry.label !== change && this.#mayTry(call, retry.label, MAX_SAME_RETRIES))
        return again(retry.label, { inputs: retry.inputs, options: retry.options ?? call.options });
    }

    // A fake address in a setting hides the default that the skill uses when the setting is absent.
    const hosts = findNetworkContacts(run.events).map(({ host }) => host);
    const { settings, env } = context.decoySet ?? decoySet;
    const names = settings
      .filter(({ isGuess, host }) => isGuess && host && hosts.includes(host))
      .map(({ name }) => name);
    const label = `without ${names.join(', ')}`;
    if (names.length === 0 || call.scripts.length === 0 || !this.#mayTry(call, label, 1)) return undefined;
    const withoutSettings = {
      ...decoySet,
      env: Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name))),
      settings: settings.filter(({ isGuess }) => !isGuess),
    };
    return again(label, {}, { ...context, decoySet: withoutSettings });
  }
}
