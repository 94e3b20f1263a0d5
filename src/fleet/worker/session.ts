/** The worker's side of the connection (`Link`) for one run. messages.ts describes the order of the messages. */
import { addAbortListener } from 'node:events';
import { toSandboxError } from '../../errors.ts';
import type { Runner } from '../../runtime/runner.ts';
import type { SnapshotFile } from '../../skill/snapshot.ts';
import { lostWorkerError } from '../errors.ts';
import type { Link } from '../link.ts';
import {
  collectWarningsAndDenials,
  deserializeError,
  type FinalMessage,
  type ServerMessage,
  serializeError,
  type WorkerMessage,
} from '../messages.ts';
import type { SnapshotReservation } from './snapshot-cache.ts';
import { WorkerRun } from './worker-run.ts';

export interface WorkerContext {
  name: string;
  runner: Runner;
  /** Aborted when the worker is shutting down and must stop its runs. */
  stopping: AbortSignal;
}

export interface SessionResult {
  executionId: string | undefined;
  finalMessage: FinalMessage;
}

/** Resolves after the run is cleaned up, or with undefined if the link closed before the server sent `prepare`. */
export async function runSession(
  link: Link,
  reservation: SnapshotReservation,
  context: WorkerContext,
): Promise<SessionResult | undefined> {
  const { name, runner, stopping } = context;
  const [stop, done] = [new AbortController(), Promise.withResolvers<FinalMessage | undefined>()];
  await using resources = new AsyncDisposableStack();
  const stopOn = (signal: AbortSignal, whatHappened: string) =>
    resources.use(addAbortListener(signal, () => stop.abort(lostWorkerError(name, whatHappened))));
  stopOn(stopping, 'was stopped during the run');
  stopOn(link.closed, 'lost its server during the run');
  const files = new Map<string, SnapshotFile>();
  let [executionId, run, isRunning]: [string?, WorkerRun?, boolean?] = [];

  const handleMessage = (message: ServerMessage, body: Buffer) => {
    if (message.type === 'skill-file')
      files.set(message.path, { bytes: Buffer.from(body), executable: message.executable });
    else if (message.type === 'job') {
      executionId = message.executionId;
      run = resources.use(new WorkerRun(link, runner, message, reservation.snapshot ?? reservation.fill(files)));
    } else if (message.type === 'cancel') stop.abort(deserializeError(message.error));
    else if (!run) throw new Error('The server has sent no job.');
    else if (message.type === 'call-result') run.nestedCalls.handleResult(message);
    else if (message.type === 'host-answer') run.hosts.handleAnswer(message.id, message.answer);
    else if (message.type === 'clock') run.setPaused(message.isPaused);
    else if (message.type === 'start') run.startPermitted.resolve();
    else if (message.type === 'prepare') {
      isRunning = true;
      run.execute(stop.signal).then(done.resolve, done.reject);
    } else if (message.type === 'input' || message.type === 'stdin') run.inputs[message.type] = body;
    else run.receiver.receive(message, body);
  };
  const readMessages = async () => {
    for await (const [message, body] of link.messages) {
      if (!isRunning) stop.signal.throwIfAborted();
      handleMessage(message as ServerMessage, body);
    }
    if (!isRunning) done.resolve(undefined);
  };

  link.send({ type: 'claim', worker: name, hasSkill: reservation.snapshot !== undefined } satisfies WorkerMessage);
  readMessages().catch((error) => (isRunning ? stop.abort(toSandboxError(error)) : done.reject(error)));
  const finalMessage = await done.promise.catch((thrown): FinalMessage => {
    const error = serializeError(toSandboxError(thrown), run?.eventLog.redact);
    return { type: 'failed', error, ...collectWarningsAndDenials(run?.eventLog) };
  });
  if (finalMessage) link.send(finalMessage);
  return finalMessage && { executionId, finalMessage };
}
