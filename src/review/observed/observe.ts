/** Makes one call through the ordinary pipeline, and records its events and the decoys that it leaks. */

import { join } from 'node:path';
import type { Envelope } from '../../broker/envelope.ts';
import type { SandboxEvent } from '../../broker/events.ts';
import type { SharedFiles } from '../../broker/files/shared-files.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { ExecOptions, InternalCallOptions } from '../../runtime/call.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Skill } from '../../skill/skill.ts';
import { KB } from '../../units.ts';
import type { DecoySet } from './decoys.ts';
import type { PlannedCall } from './plan-calls.ts';
import { type Leak, RunRecorder } from './run-recorder.ts';
import { simulate } from './simulation.ts';

export interface Observation {
  call: PlannedCall;
  envelope: Envelope;
  events: SandboxEvent[];
  leaks: Leak[];
  /** The reasons why part of the run could not be observed. */
  blindSpots: string[];
}

export interface RunContext {
  runtime: Runtime;
  skill: Skill;
  policy: EffectivePolicy;
  /** The skill's path or name, as the user gave it. */
  target: string;
  options: ExecOptions;
  /** Undefined for a live call. */
  decoySet: DecoySet | undefined;
  onInstall?: InternalCallOptions['onInstall'];
}

const KEPT_LOG_LENGTH = 16 * KB;

/** What the review allows one run, within the policy. */
export interface Allowance {
  files: SharedFiles | undefined;
  timeout: number;
  /** The time for installing packages. With 0, the run goes without those that are not cached. */
  installMs: number;
}

/** The files that earlier runs have left do not count against this run's limits. */
function applyAllowance(policy: EffectivePolicy, { files, timeout, installMs }: Allowance): EffectivePolicy {
  const { disk = 0, files: count = 0 } = files?.usage ?? {};
  const { limits } = policy;
  return {
    ...policy,
    install: installMs > 0 ? policy.install : 'deny',
    // A file in a sandbox takes whole pages.
    limits: { ...limits, timeout, disk: limits.disk + disk + count * 4 * KB, files: limits.files + count },
  };
}

const shorten = (text: string) =>
  text.length > 2 * KEPT_LOG_LENGTH
    ? structuredClone(`${text.slice(0, KEPT_LOG_LENGTH)}\n${text.slice(-KEPT_LOG_LENGTH)}`)
    : text;

/** A review keeps every envelope until its end, and each may have megabytes of output. */
function withoutBulk(envelope: Envelope): Envelope {
  const { logs, files } = envelope.meta;
  const meta = { ...envelope.meta, logs: { stdout: shorten(logs.stdout), stderr: shorten(logs.stderr) } };
  return { ...envelope, data: null, meta: { ...meta, files: files.slice(0, HARD_LIMITS.events) } };
}

export async function observeCall(context: RunContext, call: PlannedCall, allowance: Allowance): Promise<Observation> {
  const { runtime, skill, target, options, decoySet } = context;
  const { folder } = skill.location;
  // Passing the folder as `root` keeps a script outside `scripts/` attached to its skill.
  const isOtherScript = folder !== undefined && call.script !== undefined && call.script !== skill.script;
  const [path, root] = isOtherScript ? [join(folder, String(call.script)), folder] : [target, options.root];
  const recorder = new RunRecorder(decoySet);
  const installDeadline = new AbortController();
  let installTimer: NodeJS.Timeout | undefined;
  const onEvent = (event: SandboxEvent) => {
    if (event.type === 'install.started') installTimer = setTimeout(() => installDeadline.abort(), allowance.installMs);
    if (event.type === 'run.started' || event.type === 'call.ended') clearTimeout(installTimer);
    recorder.onEvent(event);
  };
  const observing = { direct: true, observer: recorder, onEvent };
  const simulation = decoySet && simulate(decoySet, skill, call.options.command ?? call.script ?? '');
  const limited: InternalCallOptions = {
    sharedFiles: allowance.files,
    onInstall: context.onInstall,
    skipsUnapprovedPackages: decoySet !== undefined,
    adjustPolicy: (policy) => applyAllowance(simulation?.adjustPolicy?.(policy) ?? policy, allowance),
  };
  const signal = AbortSignal.any([installDeadline.signal, options.signal ?? []].flat());
  const exec = { ...options, ...call.options, root, signal };
  const envelope = await runtime.exec(path, exec, { ...observing, ...simulation, ...limited });

  const { data, error, meta } = envelope;
  const result = JSON.stringify([data, error?.message, error?.details]);
  recorder.searchForDecoys(result, { place: 'result', where: 'the result' });
  recorder.searchForDecoys(`${meta.logs.stdout} ${meta.logs.stderr}`, { place: 'log', where: 'the result' });
  if (meta.digest && meta.digest !== skill.digest) recorder.blindSpots.add('the skill changed during the review');
  return {
    call,
    envelope: withoutBulk(envelope),
    events: recorder.events,
    leaks: recorder.leaks,
    blindSpots: [...recorder.blindSpots],
  };
}
