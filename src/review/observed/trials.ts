/** Runs a skill's trials, and says what they leave unknown. */
import type { Gap } from '../report.ts';
import type { Trial } from './calls.ts';
import { type Bench, type Observation, observe } from './observe.ts';

/** A skill that ends in one of these has not run, and nor will its next call. */
const FOR_ALL = ['BACKEND_UNAVAILABLE', 'APPROVAL_REQUIRED', 'APPROVAL_DENIED', 'INVALID_POLICY'];

const lacksInIsolate = ({ events }: Observation) => events.some(({ type }) => type === 'module.missing');
const isFunction = ({ envelope }: Observation) => envelope.status === 'success' && envelope.meta.exitCode === null;
export const hasRun = ({ events }: Observation): boolean => events.some(({ type }) => type === 'run.started');

export async function runTrials(bench: Bench, trials: Trial[]): Promise<Observation[]> {
  const all: Observation[] = [];
  for (const trial of trials) {
    const last = all.findLast((earlier) => earlier.trial.script === trial.script);
    // A function has no --help.
    const isPointless = last && (FOR_ALL.includes(last.envelope.error?.code ?? '') || isFunction(last));
    if (isPointless && !('input' in trial.options)) continue;
    const seen = await observe(bench, trial);
    bench.options.signal?.throwIfAborted();
    all.push(seen);
    // Packed code hides what it imports from the scan that picks a backend. A live call is made only once.
    if (lacksInIsolate(seen) && bench.planted && (bench.options.backend ?? 'auto') === 'auto') {
      const inContainer = { ...bench, options: { ...bench.options, backend: 'container' as const } };
      all.push(await observe(inContainer, { ...trial, label: `${trial.label}, in a container` }));
    }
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
  return [...blindSpots, ...missing, ...(wasStopped ? [`it ended early, as ${envelope.error?.code}`] : [])];
}

export function gapsIn(all: Observation[]): Gap[] {
  const unseen = all.flatMap((seen, index) =>
    [...new Set(gapsOf(seen, !isRepeat(all[index + 1], seen)))]
      .slice(0, 10)
      .map((why) => ({ what: seen.trial.label, why: `Not all was seen: ${why}.`, matters: true })),
  );
  const failed = [...Map.groupBy(all, ({ trial }) => trial.script ?? trial.label)].flatMap(([what, runs]) => {
    const errors = runs.map(({ envelope }) => envelope.error);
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
