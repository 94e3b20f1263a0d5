/** The isolate backend: runs JavaScript, and checks values against a manifest's schemas. */

import type { Broker } from '../../broker/broker.ts';
import { writeHomeFiles } from '../../broker/files/import-files.ts';
import { SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { parseJson } from '../../json.ts';
import { measureJson } from '../../json-depth.ts';
import type { Limits } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Invocation, RunEnding, RunHooks, RunOutcome, RunSpec } from '../backend.ts';
import { UNAWAITED_WARNINGS } from '../function-end.ts';
import type { CheckResult, SchemaCheck } from '../schema-check.ts';
import { faultError } from './faults.ts';
import { MAX_CHUNK_BYTES } from './file-requests.ts';
import { memoryError } from './limit-monitor.ts';
import type { WorkerPool } from './pool.ts';
import type { JobEnding, RunJob } from './protocol.ts';
import { openSession } from './session.ts';
import type { JobReport, Worker } from './worker.ts';

/** However much the policy allows, the host holds no larger request body than this. */
const MAX_UPLOAD_BYTES = 256 * MB;

export function protocolError(): SandboxError {
  return new SandboxError('INTERRUPTED', 'The worker process answered out of turn.', 'Call again if that is safe.');
}

function toRunEnding(report: JobReport, spec: RunSpec, broker: Broker): RunEnding {
  if (report.error) return { kind: 'stopped', error: report.error };
  const { ending, body } = report;
  switch (ending.kind) {
    case 'returned':
      if (ending.unawaited) broker.eventLog.warn(UNAWAITED_WARNINGS[ending.unawaited]);
      if (body.length <= spec.policy.limits.output) return { kind: 'returned', json: body.toString() };
      return { kind: 'stopped', error: faultError({ kind: 'fault', reason: 'oversize', message: '' }, spec) };
    case 'threw':
      // As Node would.
      if (!ending.inFunction) broker.stderr.write(Buffer.from(`${ending.stack ?? ending.message}\n`));
      return ending;
    case 'exited':
      return ending;
    case 'fault':
      return { kind: 'stopped', error: faultError(ending, spec) };
    default:
      return { kind: 'stopped', error: protocolError() };
  }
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
  const { executionId } = broker.eventLog;
  const job: RunJob = {
    type: 'run',
    files: worker.hasRun ? undefined : [...skill.snapshot.files.keys()],
    memoryMb: Math.ceil(limits.memory / MB),
    prepareNext: policy.isolate.reuse === 'skill' && pool.mayPrepareNow(worker),
    launch: {
      executionId,
      entry: `/skill/${script}`,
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
  // Only now: a worker that has run is taken to know the skill's files.
  worker.hasRun = true;
  const running = worker.runJob({
    job,
    body: input,
    limits,
    label: 'The skill',
    maxBodyBytes,
    signal,
    serve: (request, body, reply) => session.serve(request, body, reply),
    abortFunction: (cause) => session.abortFunction(cause),
  });
  // After the job is on its way, so that the worker need not wait for whatever these do.
  using session = openSession(spec, broker, stdin);
  const report = await running;
  return { ending: toRunEnding(report, spec, broker), usage: report.usage };
}

/** A first check or scan loads a library, which a skill with very low limits should not fail on. */
export function withMinimumLimits(limits: Limits): Limits {
  const { timeout, cpu, memory } = limits;
  return { ...limits, timeout: Math.max(timeout, 2000), cpu: Math.max(cpu, 1000), memory: Math.max(memory, 64 * MB) };
}

/** An input keeps to the ceiling on nesting, and so does each default that is put into it. */
function isValidInputWithDefaults(json: string): boolean {
  try {
    return measureJson(json).depth <= 2 * HARD_LIMITS.nesting && parseJson(json) !== undefined;
  } catch {
    return false;
  }
}

const describeCheck = ({ subject }: SchemaCheck) => `Checking the ${subject} against the manifest's schema`;

export interface CheckResponse {
  ending: JobEnding;
  body: Buffer;
}

export async function checkInIsolate(pool: WorkerPool, check: SchemaCheck): Promise<CheckResult> {
  const { subject, schema, json, digest, policy, signal } = check;
  const limits = withMinimumLimits(policy.limits);
  const label = describeCheck(check);
  const serve = () => {
    throw protocolError();
  };
  const work = async (worker: Worker) => {
    const job = { type: 'check', subject, schema, memoryMb: Math.ceil(limits.memory / MB) } as const;
    const maxBodyBytes = 2 * HARD_LIMITS.inputBytes;
    const result = await worker.runJob({ job, body: json, limits, label, maxBodyBytes, signal, serve });
    const addsDefaults =
      !result.error && subject === 'input' && result.ending.kind === 'checked' && result.ending.total === 0;
    if (!addsDefaults || result.body.equals(json) || isValidInputWithDefaults(result.body.toString())) return result;
    worker.kill();
    throw protocolError();
  };
  const report = await pool.use(digest, policy.isolate, signal, work, 0, check);
  if (report.error) throw report.error;
  return toCheckResult(report, check);
}

export function toCheckResult({ ending, body }: CheckResponse, check: SchemaCheck): CheckResult {
  if (ending.kind === 'checked') return { ...ending, filled: body };
  if (ending.kind === 'fault') throw memoryError(withMinimumLimits(check.policy.limits), describeCheck(check));
  if (ending.kind !== 'bad-schema') throw protocolError();
  const key = check.subject === 'input' ? 'parameters' : 'returns';
  throw new SandboxError(
    'INVALID_SKILL',
    `The manifest's "${key}" is not a usable JSON Schema: ${ending.message}`,
    'Correct the schema. Drafts 7 and 2020-12 are understood.',
  );
}
