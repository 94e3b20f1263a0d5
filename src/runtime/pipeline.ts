/** One run of a skill that has been found, top to bottom: check the input, approve, run, check the result, deliver the files. */

import { approve, isSubjectToApproval } from '../approvals/call-approval.ts';
import { consumeAndStart } from '../approvals/queue.ts';
import { assertCallable, assertCommandAllowed, assertInputOnly, requiredApprovals } from '../approvals/request.ts';
import type { Program } from '../backends/backend.ts';
import type { Result } from '../broker/envelope.ts';
import { assertWritable, deliverFiles } from '../changes/deliver.ts';
import { omitEntryFields, requireScript } from '../skill/skill.ts';
import { createDelegate } from './child-calls.ts';
import { copyInputFiles, inspectInputFiles } from './input-files.ts';
import { assertNotRevoked } from './middleware/revocation.ts';
import { addCleanupHint, listPersistentDirs } from './persistent-dirs.ts';
import { limitToTimeLeft, type ResolvedCall, type RuntimeServices } from './services.ts';
import { type SchemaChecker, validateInput, validateOutput } from './validate.ts';

const NO_OUTPUT = 'The skill gave no output at all: it ran as a program, printed nothing and wrote no file.';
const NOT_CALLED = 'If it exports a function, leave out the arguments, and pass JSON with --input.';

export async function runPipeline(services: RuntimeServices, resolved: ResolvedCall): Promise<Result> {
  const { execution, skill, policy } = resolved;
  const { call, meta, eventLog, signal } = execution;
  const { caller } = call;
  const { digest } = skill;
  const manifest = call.command === undefined ? skill.manifest : omitEntryFields(skill.manifest);
  assertCallable(skill, policy);
  if (call.forAgent) assertCommandAllowed(skill, policy, call);
  if (skill.hostFunction) assertInputOnly(skill, call);

  const program: Program = call.command === undefined ? { script: requireScript(skill) } : { command: call.command };
  const spec = { ...program, skill, policy, signal, caller };
  const choice = await services.backends.choose(spec, call.backend);
  meta.backend = choice.backend;
  if (call.outDir) assertWritable(call.outDir);

  await using broker = services.runner.openBroker(skill, policy, eventLog, call, createDelegate(services, resolved));
  const check: SchemaChecker = (what) => services.backends.checkSchema({ ...what, digest, policy, signal, caller });
  const invocation = await validateInput(call, manifest, check);
  const kept = listPersistentDirs(services, resolved);
  await inspectInputFiles(services, resolved, 'sizes');
  const step = await services.runner.plan(choice, spec, eventLog);

  // An approval binds the files' contents. A person who is asked now approves a copy, which cannot change meanwhile.
  const question = { program, invocation, downloads: step.downloads };
  const kinds = requiredApprovals(policy, step.downloads);
  const mayAskNow = services.approver && kinds.some((kind) => !call.approve.includes(kind));
  let copied = mayAskNow ? await copyInputFiles(services, resolved, kept, broker.files) : undefined;
  if (isSubjectToApproval(services, resolved, step.downloads)) {
    const files = copied ?? (await inspectInputFiles(services, resolved, 'hashes', { kept }));
    await approve(services, resolved, { ...question, files });
  }
  if (step.downloads.length > 0) await step.download();

  const onScheduled = async () => {
    if (copied) return;
    copied = await copyInputFiles(services, resolved, kept, broker.files);
    // If a file has changed while the call waited, this is another call than the one that was approved.
    await approve(services, resolved, { ...question, files: copied });
  };
  const onStart = () => {
    assertNotRevoked(services, resolved);
    consumeAndStart(services, execution);
  };
  eventLog.emit({ type: 'run.started', skill: skill.name, digest, backend: choice.backend });
  const run = {
    spec: { ...spec, policy: limitToTimeLeft(resolved) },
    broker,
    invocation,
    onScheduled,
    onStart,
    rawResult: manifest.rawResult,
    isStreamed: !!call.tap,
  };
  let { result, isStopped, ...measured } = await step.run(run);
  Object.assign(meta, measured);

  // A program's answer to arguments such as --help is not what `returns` describes.
  if (!result.error && manifest.returns && invocation.args.length === 0)
    result = { ...result, error: await validateOutput(result.data, manifest.returns, check) };

  const delivery = { broker, kept, isStopped, result, question: { ...question, files: copied ?? [] } };
  const { error: unsaved, ...delivered } = await deliverFiles(services, resolved, delivery);
  Object.assign(meta, delivered);
  if (meta.exitCode === 0 && !meta.logs.stdout && !meta.logs.stderr && !meta.changes && meta.files.length === 0) {
    eventLog.warn(invocation.args.length > 0 ? `${NO_OUTPUT} ${NOT_CALLED}` : NO_OUTPUT);
  }
  return { ...result, error: result.error ? addCleanupHint(result.error, kept) : unsaved };
}
