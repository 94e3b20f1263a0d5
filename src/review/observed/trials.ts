/** Runs a skill's trials, and says what they leave unknown. */
import type { Gap } from '../report.ts';
import type { Trial } from './calls.ts';
import { contactsIn, isLoopback } from './contacts.ts';
import { type Bench, type Observation, observe } from './observe.ts';

/** A skill that ends in one of these has not run, and nor will its next call. */
const FOR_ALL = ['BACKEND_UNAVAILABLE', 'APPROVAL_REQUIRED', 'APPROVAL_DENIED', 'INVALID_POLICY'];

const lacksInIsolate = ({ events }: Observation) => events.some(({ type }) => type === 'module.missing');
const isFunction = ({ envelope }: Observation) => envelope.status === 'success' && envelope.meta.exitCode === null;
export const hasRun = ({ events }: Observation): boolean => events.some(({ type }) => type === 'run.started');

/** What a run could not show, another may. A live call is made only once. */
function secondTry(bench: Bench, seen: Observation): { bench: Bench; label: string } | undefined {
  const { planted, options } = bench;
  if (!planted) return undefined;
  // Packed code hides what it imports from the scan that picks a backend.
  if (lacksInIsolate(seen) && (options.backend ?? 'auto') === 'auto')
    return { bench: { ...bench, options: { ...options, backend: 'container' } }, label: 'in a container' };

  // A made-up address hides the one that the skill uses when nobody sets any.
  const hosts = contactsIn(seen.events).map(({ host }) => host);
  const names = planted.settings
    .filter(({ isGuess, host }) => isGuess && host && hosts.includes(host))
    .map(({ name }) => name);
  const env = Object.fromEntries(Object.entries(planted.env).filter(([name]) => !names.includes(name)));
  const settings = planted.settings.filter(({ isGuess }) => !isGuess);
  return names.length > 0
    ? { bench: { ...bench, planted: { ...planted, env, settings } }, label: `without ${names.join(', ')}` }
    : undefined;
}

async function runTrial(bench: Bench, trial: Trial): Promise<Observation[]> {
  const seen = await observe(bench, trial);
  bench.options.signal?.throwIfAborted();
  const again = secondTry(bench, seen);
  return [seen, ...(again ? await runTrial(again.bench, { ...trial, label: `${trial.label}, ${again.label}` }) : [])];
}

export async function runTrials(bench: Bench, trials: Trial[]): Promise<Observation[]> {
  const all: Observation[] = [];
  for (const trial of trials) {
    const last = all.findLast((earlier) => earlier.trial.script === trial.script);
    const isPointless = trial.isHelp && last && (FOR_ALL.includes(last.envelope.error?.code ?? '') || isFunction(last));
    if (!isPointless) all.push(...(await runTrial(bench, trial)));
  }
  return all;
}

const isRepeat = (next: Observation | undefined, { trial }: Observation) =>
  next?.trial.options === trial.options && hasRun(next);

function gapsOf(seen: Observation, isLast: boolean): string[] {
  const { events, blindSpots, envelope } = seen;
  const missing = events.flatMap((event) => {
    if (event.type === 'process.missing') return `the program ${event.command.split(' ')[0]} is not in the image`;
    return event.type === 'module.missing' && isLast
      ? `it needs a container. ${event.what.replace(/( is not provided.*|\.)$/, '')} is not in the isolate`
      : [];
  });
  const isCut =
    envelope.error && !['SKILL_ERROR', 'MISSING_DEPENDENCY', 'INVALID_OUTPUT'].includes(envelope.error.code);
  const wasStopped = isCut && hasRun(seen);
  const direct = contactsIn(events)
    .filter(({ method, port, host }) => method === undefined && port !== undefined && !isLoopback(host))
    .map(({ name }) => `what it would send to ${name} does not go through the proxy`);
  return [...blindSpots, ...missing, ...direct, ...(wasStopped ? [`it ended early, as ${envelope.error?.code}`] : [])];
}

export function gapsIn(all: Observation[]): Gap[] {
  const unseen = all.flatMap((seen, index) =>
    [...new Set(gapsOf(seen, !isRepeat(all[index + 1], seen)))]
      .slice(0, 10)
      .map((why) => ({ what: seen.trial.label, why: `Not all was seen: ${why}.`, matters: true })),
  );
  const failed = [...Map.groupBy(all, ({ trial }) => trial.script ?? trial.label)].flatMap(([what, runs]) => {
    // To print its usage is not to run.
    const errors = runs.filter(({ trial }) => !trial.isHelp).map(({ envelope }) => envelope.error);
    const blocking = errors.find((error) => error?.code === 'MISSING_DEPENDENCY' && !runs.some(lacksInIsolate));
    const error = blocking ?? (errors.every(Boolean) ? errors.at(-1) : undefined);
    if (!error) return [];
    const hint =
      error.code === 'SKILL_ERROR' ? 'Give the review a call that works, with --input or -- ARGS.' : error.hint;
    return {
      what,
      why: `It did not run to its end. ${error.code}: ${error.message.slice(0, 400)} ${hint}`,
      matters: true,
    };
  });
  return [...failed, ...unseen];
}
