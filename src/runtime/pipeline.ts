/** One run of a skill that has been found, top to bottom: check the input, approve, run, check the result, deliver the files. */
import type { Program } from '../backends/backend.ts';
import type { Result } from '../broker/envelope.ts';
import { forOtherThanEntry, scriptOf } from '../skill/skill.ts';
import { approvalsNeeded, requireCallable, requireCommands, requireOnlyInput } from './access.ts';
import { spendAndStart } from './approval-queue.ts';
import { approve, isSubjectToApproval } from './approve.ts';
import { deliverFiles, requireWritable } from './deliver.ts';
import { type Host, inTimeLeft, type Job } from './execution.ts';
import { type Checker, checkOutput, prepareInvocation } from './input.ts';
import { copyInputFiles, examineInputFiles } from './input-files.ts';
import { keptFolders, withWayOut } from './kept.ts';
import { requireNotRevoked } from './layers/revocation.ts';
import { delegateFor } from './nested.ts';

const NO_OUTPUT = 'The skill gave no output at all: it ran as a program, printed nothing and wrote no file.';
const NOT_CALLED = 'If it exports a function, leave out the arguments, and pass JSON with --input.';

export async function runCall(host: Host, job: Job): Promise<Result> {
  const { execution, skill, policy } = job;
  const { call, meta, journal, signal } = execution;
  const { caller } = call;
  const { digest } = skill;
  const manifest = call.command === undefined ? skill.manifest : forOtherThanEntry(skill.manifest);
  requireCallable(skill, policy);
  if (call.forAgent) requireCommands(skill, policy, call);
  if (skill.trusted) requireOnlyInput(skill, call);

  const program: Program = call.command === undefined ? { script: scriptOf(skill) } : { command: call.command };
  const prospect = { skill, script: program.script, policy, journal, signal, caller };
  const choice = await host.backends.choose(prospect, call.backend);
  meta.backend = choice.backend;
  if (call.outDir) requireWritable(call.outDir);

  await using broker = host.runner.openBroker(skill, policy, journal, call, delegateFor(host, job));
  const check: Checker = (what) => host.backends.check({ ...what, digest, policy, signal, caller });
  const invocation = await prepareInvocation(call, manifest, check);
  const kept = keptFolders(host, job);
  await examineInputFiles(host, job, 'sizes');
  const step = await host.runner.plan(choice, prospect);

  // An approval binds the files' contents. A person who is asked now approves a copy, which cannot change meanwhile.
  const question = { program, invocation, downloads: step.downloads };
  const kinds = approvalsNeeded(policy, step.downloads);
  const mayAskNow = host.approver && kinds.some((kind) => !call.approve.includes(kind));
  let copied = mayAskNow ? await copyInputFiles(host, job, kept, broker.files) : undefined;
  if (isSubjectToApproval(host, job, step.downloads)) {
    const files = copied ?? (await examineInputFiles(host, job, 'hashes', { kept }));
    await approve(host, job, { ...question, files });
  }
  if (step.downloads.length > 0) await step.download();

  const onScheduled = async () => {
    if (copied) return;
    copied = await copyInputFiles(host, job, kept, broker.files);
    // If a file has changed while the call waited, this is another call than the one that was approved.
    await approve(host, job, { ...question, files: copied });
  };
  const onStart = () => {
    requireNotRevoked(host, job);
    spendAndStart(host, execution);
  };
  journal.emit({ type: 'run.started', skill: skill.name, digest, backend: choice.backend });
  const run = {
    skill,
    policy: inTimeLeft(job),
    broker,
    signal,
    caller,
    onScheduled,
    onStart,
    rawResult: manifest.rawResult,
    isStreamed: !!call.tap,
  };
  let { result, isStopped, ...measured } = await step.run({ ...run, ...program, ...invocation });
  Object.assign(meta, measured);

  // A program's answer to arguments such as --help is not what `returns` describes.
  if (!result.error && manifest.returns && invocation.args.length === 0)
    result = { ...result, error: await checkOutput(result.data, manifest.returns, check) };

  const delivery = { broker, kept, isStopped, result, question: { ...question, files: copied ?? [] } };
  const { error: unsaved, ...delivered } = await deliverFiles(host, job, delivery);
  Object.assign(meta, delivered);
  if (meta.exitCode === 0 && !meta.logs.stdout && !meta.logs.stderr && !meta.changes && meta.files.length === 0) {
    journal.warn(invocation.args.length > 0 ? `${NO_OUTPUT} ${NOT_CALLED}` : NO_OUTPUT);
  }
  return { ...result, error: result.error ? withWayOut(result.error, kept) : unsaved };
}
