/** Runs one script in a worker, and converts the worker's report to the outcome of the run. */
import type { Broker } from '../../broker/broker.ts';
import { writeHomeFiles } from '../../broker/files/import-files.ts';
import { SKILL_DIR } from '../../sandbox-paths.ts';
import { listPluginLinks } from '../../skill/folder-variables.ts';
import { MB } from '../../units.ts';
import type { Invocation, RunExit, RunHooks, RunOutcome, RunSpec } from '../backend.ts';
import { type DiscardedFile, listDiscardedFiles } from '../discarded-files.ts';
import { UNAWAITED_WARNINGS } from '../function-end.ts';
import { listTempDirs } from '../temp-dirs.ts';
import { toFailureError } from './failures.ts';
import { MAX_CHUNK_BYTES } from './file-requests.ts';
import type { WorkerPool } from './pool.ts';
import type { RunJob } from './protocol.ts';
import { openSession } from './session.ts';
import { type JobReport, protocolError, type Worker } from './worker.ts';

/** The host never buffers a larger request body, whatever the policy allows. */
const MAX_UPLOAD_BYTES = 256 * MB;

function toRunExit(report: JobReport, spec: RunSpec, broker: Broker): RunExit {
  if (report.error) return { kind: 'stopped', error: report.error };
  const { outcome, body } = report;
  switch (outcome.kind) {
    case 'returned':
      if (outcome.unawaited) broker.eventLog.warn(UNAWAITED_WARNINGS[outcome.unawaited]);
      if (body.length <= spec.policy.limits.output) return { kind: 'returned', json: body.toString() };
      return { kind: 'stopped', error: toFailureError({ kind: 'failed', reason: 'oversize', message: '' }, spec) };
    case 'threw':
      // Node prints a program's uncaught error to stderr.
      if (!outcome.inFunction) broker.stderr.write(Buffer.from(`${outcome.stack ?? outcome.message}\n`));
      return outcome;
    case 'exited':
      return outcome;
    case 'failed':
      return { kind: 'stopped', error: toFailureError(outcome, spec) };
    default:
      return { kind: 'stopped', error: protocolError() };
  }
}

function findDiscardedFiles(broker: Broker): DiscardedFile[] {
  return listDiscardedFiles(listTempDirs(broker), (dir) =>
    Array.from(broker.files.getDir(dir)?.children ?? [], ([name, { kind, mode }]) => ({ name, kind, mode })),
  );
}

export async function runInIsolate(
  pool: WorkerPool,
  worker: Worker,
  spec: RunSpec,
  broker: Broker,
  { form, input, inputAsArgument, args, stdin }: Invocation,
  onStart: RunHooks['onStart'],
): Promise<RunOutcome> {
  const { skill, script, policy, signal } = spec;
  const { limits } = policy;
  const bodyLimit = Math.min(limits.response, MAX_UPLOAD_BYTES);
  const job: RunJob = {
    type: 'run',
    files: worker.hasRun ? undefined : [...skill.snapshot.files.keys()],
    links: worker.hasRun ? undefined : listPluginLinks(skill),
    memoryMb: Math.ceil(limits.memory / MB),
    prepareNext: policy.isolate.reuse === 'skill' && pool.mayPrepareNow(worker),
    launch: {
      executionId: broker.eventLog.executionId,
      entry: `${SKILL_DIR}/${script}`,
      cwd: broker.files.cwd,
      form,
      args,
      inputAsArgument,
      env: broker.env,
      outputLimit: limits.output,
      bodyLimit,
      isObserved: broker.tracing,
    },
  };
  writeHomeFiles(broker.files, broker.homeFiles);
  // The guest measures a result in UTF-16 units, each of which is at most three bytes.
  const maxBodyBytes = Math.max(3 * limits.output, bodyLimit + 1, MAX_CHUNK_BYTES);
  signal.throwIfAborted();
  await onStart?.();
  // The call may have been canceled meanwhile.
  signal.throwIfAborted();
  // Set only now, because later jobs assume that a worker that has run was sent the list of the skill's files.
  worker.hasRun = true;
  const running = worker.runJob({
    job,
    body: input,
    limits,
    clock: broker.clock,
    label: 'The skill',
    maxBodyBytes,
    signal,
    serve: (request, body, reply) => session.serve(request, body, reply),
    abortFunction: (cause) => session.abortFunction(cause),
  });
  // Opened after the job is sent, so that the worker does not wait for it. No request is read before the `await`.
  using session = openSession(spec, broker, stdin);
  const report = await running;
  return { exit: toRunExit(report, spec, broker), usage: report.usage, discardedFiles: findDiscardedFiles(broker) };
}
