/** The pipeline's run step: runs a skill in a sandbox on this machine. A fleet's worker uses the same code. */
import { setImmediate } from 'node:timers/promises';
import {
  execOnce,
  type Invocation,
  type PreparedRun,
  type RemoteWorkers,
  type RunHooks,
  type RunOutcome,
  type RunSpec,
} from '../backends/backend.ts';
import type { Backends } from '../backends/backends.ts';
import type { BackendChoice } from '../backends/choice.ts';
import { MAX_DISCARDED_PATH_LENGTH } from '../backends/discarded-files.ts';
import { type Broker, openBroker } from '../broker/broker.ts';
import type { Meta, Result } from '../broker/envelope.ts';
import type { EventLog } from '../broker/event-log.ts';
import { redactionMarker } from '../broker/secrets.ts';
import { MAX_UNSLICED_LENGTH } from '../concurrency.ts';
import { limitError } from '../policy/limits.ts';
import { explainFailure } from './failure/explain.ts';
import { normalize, type RawOutput } from './normalize.ts';

/** Decides where skills run: on this machine (`createLocalRunner`), or on a fleet's workers. */
export interface Runner {
  /** Present if skills run on other machines, which have their own backends and installed packages. */
  workers?: RemoteWorkers;
  openBroker: typeof openBroker;
  /** Throws if the call could not run. Nothing is downloaded or run yet. */
  prepare(
    choice: BackendChoice,
    spec: RunSpec,
    eventLog: EventLog,
  ): Promise<Omit<PreparedRun, 'open'> & { run(request: RunRequest): Promise<RunReport> }>;
}

export interface RunRequest extends RunHooks, Pick<RawOutput, 'isStreamed'> {
  spec: RunSpec;
  broker: Broker;
  invocation: Invocation;
  /** The manifest says that the result is never an envelope. */
  rawResult: boolean;
}

export interface RunReport extends Pick<Meta, 'usage' | 'exitCode' | 'logs'>, Pick<RunOutcome, 'discardedFiles'> {
  result: Result;
  /** The sandbox ended the run, so its files may be incomplete. */
  isStopped: boolean;
}

/** Combines how the run ended with what the broker captured. */
async function createReport(request: RunRequest, outcome: RunOutcome): Promise<RunReport> {
  const { exit, usage } = outcome;
  const { spec, broker, rawResult, isStreamed } = request;
  const { policy } = spec;
  const { eventLog, stdout, stderr } = broker;
  const { redact } = eventLog;
  await broker.endRequests();
  const logs = { stdout: stdout.finish(), stderr: stderr.finish() };
  const resultText = exit.kind === 'returned' ? exit.json : exit.kind === 'exited' ? logs.stdout : '';
  for (const name of policy.secrets.keys()) {
    const marker = redactionMarker(name);
    if (redact(resultText).includes(marker))
      eventLog.warn(`The result held the value of the secret ${name}, which was replaced by ${marker}.`);
  }
  const result: Result =
    exit.kind === 'exited' && stdout.isTruncated
      ? { data: null, error: limitError('output', policy.limits) }
      : normalize({ exit, ...logs, isStdoutBinary: stdout.isBinary, isStreamed, raw: rawResult, redact });
  if (resultText.length > MAX_UNSLICED_LENGTH) await setImmediate();
  if (result.error?.code === 'SKILL_ERROR' && exit.kind !== 'stopped') {
    result.error = explainFailure(result.error, { ...request, ...outcome, logs });
    if (result.error.code !== 'SKILL_ERROR') result.skillCode = undefined;
  }
  const withheldError = await broker.withholdUnsafeFiles();
  return {
    result: { ...result, error: result.error ?? withheldError },
    isStopped: exit.kind === 'stopped',
    usage: { ...usage, requests: broker.network.requests },
    exitCode: exit.kind === 'exited' ? exit.exitCode : exit.kind === 'threw' && !exit.inFunction ? 1 : null,
    logs,
    // Redacted here, because a fleet's server may not know the secrets, and before any quoting could disguise one.
    discardedFiles: redact(outcome.discardedFiles)?.filter(({ path }) => path.length <= MAX_DISCARDED_PATH_LENGTH),
  };
}

export const createLocalRunner = (backends: Backends): Runner => ({
  openBroker,
  async prepare(choice, plannedSpec, eventLog) {
    const prepared = await backends.prepare(choice, plannedSpec, eventLog);
    const run = async (request: RunRequest) =>
      createReport(request, await execOnce(prepared, request.spec, request.broker, request.invocation, request));
    return { downloads: prepared.downloads, download: prepared.download, run };
  },
});
