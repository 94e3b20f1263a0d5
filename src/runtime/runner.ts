/** The run step of a call. It is done on this machine, as here, or by a fleet's worker, which does just the same. */
import {
  execOnce,
  type Invocation,
  type PreparedRun,
  type RunHooks,
  type RunOutcome,
  type RunSpec,
} from '../backends/backend.ts';
import type { Backends } from '../backends/backends.ts';
import type { BackendChoice } from '../backends/choice.ts';
import { type Broker, openBroker } from '../broker/broker.ts';
import type { Meta, Result } from '../broker/envelope.ts';
import type { EventLog } from '../broker/event-log.ts';
import { redactionMarker } from '../broker/secrets.ts';
import { limitError } from '../policy/limits.ts';
import { normalize } from './normalize.ts';

/** `rawResult` is the manifest's word that a result is never an envelope. For `isStreamed`, see `Evidence`. */
export interface Assignment extends RunHooks {
  spec: RunSpec;
  broker: Broker;
  invocation: Invocation;
  rawResult: boolean;
  isStreamed?: boolean;
}

export interface Outcome extends Pick<Meta, 'usage' | 'exitCode' | 'logs'> {
  result: Result;
  /** The sandbox ended the run, so its files may be incomplete. */
  isStopped: boolean;
}

export interface Step extends Omit<PreparedRun, 'open'> {
  run(assignment: Assignment): Promise<Outcome>;
}

export interface Runner {
  openBroker: typeof openBroker;
  /** Throws if the call could not run. Nothing runs yet, and nothing is downloaded. */
  plan(choice: BackendChoice, spec: RunSpec, eventLog: EventLog): Promise<Step>;
}

async function collectOutcome(
  { spec: { policy }, broker, rawResult, isStreamed }: Assignment,
  { ending, usage, likelyCause }: RunOutcome,
): Promise<Outcome> {
  await broker.calls.close();
  const { redact } = broker.eventLog;
  const logs = { stdout: broker.stdout.finish(), stderr: broker.stderr.finish() };
  const resultText = ending.kind === 'returned' ? ending.json : ending.kind === 'exited' ? logs.stdout : '';
  for (const name of policy.secrets.keys()) {
    const marker = redactionMarker(name);
    if (redact(resultText).includes(marker))
      broker.eventLog.warn(`The result held the value of the secret ${name}, which was replaced by ${marker}.`);
  }
  const result: Result =
    ending.kind === 'exited' && broker.stdout.isTruncated
      ? { data: null, error: limitError('output', policy.limits, "The skill's output is larger than") }
      : normalize({
          ending,
          raw: rawResult,
          cause: broker.lastDenialError ?? likelyCause,
          redact,
          isStreamed,
          isStdoutBinary: broker.stdout.isBinary,
          ...logs,
        });
  const unsaved = await broker.withholdUnsafeFiles();
  return {
    result: { ...result, error: result.error ?? unsaved },
    isStopped: ending.kind === 'stopped',
    usage: { ...usage, requests: broker.network.requests },
    exitCode: ending.kind === 'exited' ? ending.exitCode : ending.kind === 'threw' && !ending.inFunction ? 1 : null,
    logs,
  };
}

export const createLocalRunner = (backends: Backends): Runner => ({
  openBroker,
  async plan(choice, plannedSpec, eventLog) {
    const prepared = await backends.prepare(choice, plannedSpec, eventLog);
    const run = async (assignment: Assignment) => {
      const { spec, broker, invocation } = assignment;
      return collectOutcome(assignment, await execOnce(prepared, spec, broker, invocation, assignment));
    };
    return { downloads: prepared.downloads, download: prepared.download, run };
  },
});
