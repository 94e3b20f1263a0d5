/** Runs the planned calls of a review, and reports what they could not show as coverage gaps. */
import type { SandboxBackendName } from '../../backend-names.ts';
import type { CoverageGap } from '../report.ts';
import { findNetworkContacts, isLoopback } from './network-contacts.ts';
import { type Observation, observeCall, type RunContext } from './observe.ts';
import type { PlannedCall } from './plan-calls.ts';

/** After one of these errors the skill has not run, and another call of it would fail in the same way. */
const BLOCKING_ERRORS = ['BACKEND_UNAVAILABLE', 'APPROVAL_REQUIRED', 'APPROVAL_DENIED', 'INVALID_POLICY'];

const hasMissingModule = ({ events }: Observation) => events.some(({ type }) => type === 'module.missing');
const isFunction = ({ envelope }: Observation) => envelope.status === 'success' && envelope.meta.exitCode === null;
export const hasRun = ({ events }: Observation): boolean => events.some(({ type }) => type === 'run.started');

/** Obfuscated code hides its imports from the scan that chooses a backend, and then misses a module in the isolate. */
export async function findNeededBackend(
  { runtime, policy }: Pick<RunContext, 'runtime' | 'policy'>,
  observations: Observation[],
): Promise<SandboxBackendName | undefined> {
  return observations.some(hasMissingModule) ? runtime.services.backends.chooseProcessBackend(policy) : undefined;
}

/** Returns a changed context in which a second run may show what this one could not. A live call is never repeated. */
async function planRerun(
  context: RunContext,
  observation: Observation,
): Promise<{ context: RunContext; label: string } | undefined> {
  const { decoySet, options } = context;
  if (!decoySet) return undefined;
  const backend = (options.backend ?? 'auto') === 'auto' && (await findNeededBackend(context, [observation]));
  if (backend) return { context: { ...context, options: { ...options, backend } }, label: 'with all of Node' };

  // A fake address in a setting hides the default that the skill uses when the setting is absent.
  const hosts = findNetworkContacts(observation.events).map(({ host }) => host);
  const names = decoySet.settings
    .filter(({ isGuess, host }) => isGuess && host && hosts.includes(host))
    .map(({ name }) => name);
  const env = Object.fromEntries(Object.entries(decoySet.env).filter(([name]) => !names.includes(name)));
  const settings = decoySet.settings.filter(({ isGuess }) => !isGuess);
  if (names.length === 0) return undefined;
  return { context: { ...context, decoySet: { ...decoySet, env, settings } }, label: `without ${names.join(', ')}` };
}

async function runCall(context: RunContext, call: PlannedCall): Promise<Observation[]> {
  const observation = await observeCall(context, call);
  context.options.signal?.throwIfAborted();
  const rerun = await planRerun(context, observation);
  if (!rerun) return [observation];
  return [observation, ...(await runCall(rerun.context, { ...call, label: `${call.label}, ${rerun.label}` }))];
}

export async function runCalls(context: RunContext, calls: PlannedCall[]): Promise<Observation[]> {
  const observations: Observation[] = [];
  for (const call of calls) {
    const last = observations.findLast((earlier) => earlier.call.script === call.script);
    const skipHelp =
      call.isHelp && last && (BLOCKING_ERRORS.includes(last.envelope.error?.code ?? '') || isFunction(last));
    if (!skipHelp) observations.push(...(await runCall(context, call)));
  }
  return observations;
}

const isRerunOf = (next: Observation | undefined, { call }: Observation) =>
  next?.call.options === call.options && hasRun(next);

function listBlindSpots(observation: Observation, isFinalRun: boolean): string[] {
  const { events, blindSpots, envelope } = observation;
  const missing = events.flatMap((event) => {
    if (event.type === 'process.missing') return `the program ${event.command.split(' ')[0]} is not in the sandbox`;
    return event.type === 'module.missing' && isFinalRun
      ? `it needs all of Node. ${event.what.replace(/( is not provided.*|\.)$/, '')} is not in the isolate`
      : [];
  });
  const isSandboxError =
    envelope.error && !['SKILL_ERROR', 'MISSING_DEPENDENCY', 'INVALID_OUTPUT'].includes(envelope.error.code);
  const wasStopped = isSandboxError && hasRun(observation);
  const direct = findNetworkContacts(events)
    .filter(({ method, port, host }) => method === undefined && port !== undefined && !isLoopback(host))
    .map(({ name }) => `what it would send to ${name} does not go through the proxy`);
  return [...blindSpots, ...missing, ...direct, ...(wasStopped ? [`it ended early, as ${envelope.error?.code}`] : [])];
}

export function findCoverageGaps(observations: Observation[]): CoverageGap[] {
  const unseen = observations.flatMap((observation, index) =>
    [...new Set(listBlindSpots(observation, !isRerunOf(observations[index + 1], observation)))]
      .slice(0, 10)
      .map((why) => ({ what: observation.call.label, why: `Not everything was observed: ${why}.`, matters: true })),
  );
  const failed = [...Map.groupBy(observations, ({ call }) => call.script ?? call.label)].flatMap(([what, runs]) => {
    // A successful `--help` does not count as a successful run.
    const errors = runs.filter(({ call }) => !call.isHelp).map(({ envelope }) => envelope.error);
    const blocking = errors.find((error) => error?.code === 'MISSING_DEPENDENCY' && !runs.some(hasMissingModule));
    const error = blocking ?? (errors.every(Boolean) ? errors.at(-1) : undefined);
    if (!error) return [];
    const hint =
      error.code === 'SKILL_ERROR' ? 'Give the review a call that works, with --input or -- ARGS.' : error.hint;
    const why = `It did not run to completion. ${error.code}: ${error.message.slice(0, 400)} ${hint}`;
    return { what, why, matters: true };
  });
  return [...failed, ...unseen];
}
