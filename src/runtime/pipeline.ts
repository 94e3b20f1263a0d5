/** One call, top to bottom: load, resolve the policy, check the input, approve, run, normalize. */
import type { Program } from '../backends/backend.ts';
import type { Backends } from '../backends/backends.ts';
import { checkInIsolate } from '../backends/isolate/isolate.ts';
import { openBroker } from '../broker/broker.ts';
import { bringIn } from '../broker/files/bring-in.ts';
import type { Journal } from '../broker/journal.ts';
import { resolvePolicy } from '../policy/effective.ts';
import { limitError } from '../policy/limits.ts';
import type { Policy } from '../policy/policy.ts';
import { forSimulation } from '../policy/simulated.ts';
import type { SkillLoader } from '../skill/loader.ts';
import { asCalledBy, forOtherThanEntry, scriptOf } from '../skill/skill.ts';
import { type Approver, approve, requireCallable, requireCommands, requireVisible } from './access.ts';
import { deliverFiles, requireWritable } from './deliver.ts';
import type { Meta } from './envelope.ts';
import { type Checker, checkOutput, prepareInvocation } from './input.ts';
import { normalize, type Result } from './normalize.ts';
import type { Call } from './options.ts';

/** What all calls of one sandbox share. */
export interface Host {
  policy: Policy;
  loader: SkillLoader;
  skillFolders: string[];
  backends: Backends;
  approver: Approver | undefined;
}

/** It is filled in along the way, so that an error at any step is reported with all that is known by then. */
export interface Execution {
  meta: Meta;
  journal: Journal;
  signal: AbortSignal;
  idempotent: boolean;
}

const NO_OUTPUT = 'The skill gave no output at all: it ran as a program, printed nothing and wrote no file.';
const NOT_CALLED = 'If it exports a function, leave out the arguments, and pass JSON with --input.';

export async function runCall(host: Host, call: Call, execution: Execution): Promise<Result> {
  const { meta, journal, signal } = execution;
  const skill = await host.loader.load(call.target, call.root);
  const granted = resolvePolicy(host.policy, asCalledBy(skill, call.target), call.grants);
  const policy = call.study?.simulation ? forSimulation(granted) : granted;
  const { digest } = skill;
  const manifest = call.command === undefined ? skill.manifest : forOtherThanEntry(skill.manifest);
  if (call.forAgent) requireVisible(policy, call);
  Object.assign(meta, { skill: skill.name, version: manifest.version, digest });
  execution.idempotent = policy.idempotent;
  for (const warning of [...skill.warnings, ...policy.warnings]) journal.warn(warning);
  requireCallable(skill, policy);
  if (call.forAgent) requireCommands(skill, policy, call);

  const program: Program = call.command === undefined ? { script: scriptOf(skill) } : { command: call.command };
  const prospect = { skill, script: program.script, policy, journal, signal };
  const choice = await host.backends.choose(prospect, call.backend);
  meta.backend = choice.backend;
  if (call.outDir) requireWritable(call.outDir);

  await using broker = openBroker(skill, policy, journal, call);
  const check: Checker = (what) => checkInIsolate(host.backends.workers, { ...what, digest, policy, signal });
  const invocation = await prepareInvocation(call, manifest, check);
  const brought = await bringIn(broker.files, call.files, journal, signal);
  const plan = await host.backends.plan(choice, prospect);
  await approve(
    { ...prospect, program, invocation, files: brought, downloads: plan.downloads },
    call.approve,
    host.approver,
  );
  if (plan.downloads.length > 0) await plan.download();

  journal.emit({ type: 'run.started', skill: skill.name, digest, backend: choice.backend });
  const { ending, usage } = await plan.run({ ...invocation, ...program, skill, policy, broker, signal });
  meta.usage = { ...usage, requests: broker.network.requests };
  meta.exitCode = ending.kind === 'exited' ? ending.exitCode : ending.kind === 'threw' && !ending.inFunction ? 1 : null;
  meta.logs = { stdout: broker.stdout.finish(), stderr: broker.stderr.finish() };

  const places = { outDir: call.outDir, defaultOutDir: call.defaultOutDir?.(meta.executionId) };
  const wasStopped = ending.kind === 'stopped';
  Object.assign(meta, await deliverFiles({ broker, brought, skill, host, wasStopped, ...places }));
  if (ending.kind === 'exited' && broker.stdout.isCut)
    throw limitError('output', policy.limits, "The skill's output is larger than");
  if (meta.exitCode === 0 && !meta.logs.stdout && !meta.logs.stderr && meta.files.length === 0) {
    journal.warn(invocation.args.length > 0 ? `${NO_OUTPUT} ${NOT_CALLED}` : NO_OUTPUT);
  }

  const result = normalize({
    ending,
    ...meta.logs,
    raw: manifest.rawResult,
    cause: journal.cause,
    redact: journal.redact,
  });
  // A program's answer to arguments such as --help is not what `returns` describes.
  if (result.error || !manifest.returns || invocation.args.length > 0) return result;
  return { ...result, error: await checkOutput(result.data, manifest.returns, check) };
}
