/** The worker's side of one link: claims a ticket, takes in what the server sends, and runs it at the word. */
import { addAbortListener } from 'node:events';
import { toSandboxError } from '../../errors.ts';
import type { Runner } from '../../runtime/runner.ts';
import type { SnapshotFile } from '../../skill/snapshot.ts';
import type { Link } from '../link.ts';
import { lostWorkerError } from '../lost.ts';
import {
  collectWarningsAndDenials,
  deserializeError,
  type ServerMessage,
  serializeError,
  type WorkerMessage,
} from '../messages.ts';
import type { SnapshotReservation } from './snapshot-cache.ts';
import { WorkerRun } from './worker-run.ts';

export interface WorkerContext {
  name: string;
  runner: Runner;
  /** Fires when the worker has no more time for its runs. */
  stopping: AbortSignal;
}

export interface SessionResult {
  executionId: string | undefined;
  finalMessage: WorkerMessage;
}

/** Resolves once nothing of the run is left. Undefined if the server never gave the word. */
export async function runSession(
  link: Link,
  reservation: SnapshotReservation,
  context: WorkerContext,
): Promise<SessionResult | undefined> {
  const { name, runner, stopping } = context;
  const [stop, done] = [new AbortController(), Promise.withResolvers<WorkerMessage | undefined>()];
  await using resources = new AsyncDisposableStack();
  resources.use(addAbortListener(stopping, () => stop.abort(lostWorkerError(name, 'was stopped during the run'))));
  resources.use(
    addAbortListener(link.closed, () => stop.abort(lostWorkerError(name, 'lost its server during the run'))),
  );
  const files = new Map<string, SnapshotFile>();
  let [executionId, run, isRunning]: [string?, WorkerRun?, boolean?] = [];

  const handleMessage = (message: ServerMessage, body: Buffer) => {
    if (message.type === 'skill') files.set(message.path, { bytes: Buffer.from(body), executable: message.executable });
    else if (message.type === 'job') {
      executionId = message.executionId;
      run = resources.use(new WorkerRun(link, runner, message, reservation.snapshot ?? reservation.fill(files)));
    } else if (message.type === 'cancel') stop.abort(deserializeError(message.error));
    else if (!run) throw new Error('The server has sent no job.');
    else if (message.type === 'answer') run.nestedCalls.handleAnswer(message);
    else if (message.type === 'start') run.startPermitted.resolve();
    else if (message.type === 'go') {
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
  const finalMessage = await done.promise.catch((thrown): WorkerMessage => {
    const redact = run?.journal.redact ?? ((value) => value);
    return {
      type: 'failed',
      error: serializeError(toSandboxError(thrown), redact),
      ...collectWarningsAndDenials(run?.journal),
    };
  });
  if (finalMessage) link.send(finalMessage);
  return finalMessage && { executionId, finalMessage };
}
